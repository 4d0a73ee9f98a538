"""What softacl's Python packages share."""

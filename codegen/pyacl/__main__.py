"""python3 -m pyacl INCLUDE_FOLDER PACKAGE_FOLDER"""

import sys
from pathlib import Path

from .headers import Interface
from .modules import package_files

include, package = map(Path, sys.argv[1:])
for name, text in package_files(Interface.read(include / "acl")).items():
    (package / name).write_text(text, encoding="utf-8")

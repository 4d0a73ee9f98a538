//! softacl: a software AscendCL device. docs/architecture.md maps the modules.

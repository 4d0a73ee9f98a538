//! Links the shared library as C programs expect it, and generates include/ and docs/reference/support.md from
//! the exports.

#[path = "codegen/headers.rs"]
mod headers;
#[path = "codegen/source.rs"]
mod source;
#[path = "codegen/support.rs"]
mod support;

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const EXPORTING_FOLDERS: &[&str] = &[
    "crates/error/src",
    "src",
    "crates/compiler/src",
    "crates/models/src",
    "crates/runtime/src/tile",
    "crates/sys/src/kernel",
];
const C_SHIM: &str = "src/app_log.c";
/// When set, a generated file that differs from the checked-in one fails the build instead of being rewritten.
const FROZEN: &str = "SOFTACL_FROZEN";

fn main() -> Result<()> {
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libascendcl.so");
    // Workers and thread-local destructors still need the code after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    // The cache of compiled models is keyed by it.
    println!("cargo::rustc-cdylib-link-arg=-Wl,--build-id");
    println!("cargo::rerun-if-env-changed={FROZEN}");
    cc::Build::new().file(C_SHIM).warnings_into_errors(true).compile("shims");

    let mut sources = Vec::new();
    for &folder in EXPORTING_FOLDERS {
        println!("cargo::rerun-if-changed={folder}");
        source::collect(Path::new(folder), &mut sources)?;
    }
    let scratch = PathBuf::from(env::var("OUT_DIR")?);
    for name in headers::names(&sources) {
        update(&Path::new("include").join(name), &headers::generate(name, &sources, &scratch)?)?;
    }
    update(Path::new("docs/reference/support.md"), &support::page(&sources))
}

/// Leaves an unchanged file alone, which spares C clients a rebuild.
fn update(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|present| present == text) {
        return Ok(());
    }
    if env::var_os(FROZEN).is_some() {
        return Err(format!("{} is out of date; run `make generate` and commit it", path.display()).into());
    }
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, text)?)
}

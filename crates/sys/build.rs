//! Compiles the C half of `callback.rs`.

fn main() {
    println!("cargo::rerun-if-changed=src/callback.c");
    cc::Build::new().file("src/callback.c").warnings_into_errors(true).compile("callback");
}

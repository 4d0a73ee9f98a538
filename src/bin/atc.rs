//! The model compiler.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::launch(c"softaclAtcMain")
}

//! The toolkit's own commands.

mod launcher;

fn main() -> std::process::ExitCode {
    launcher::launch(c"softaclMain")
}

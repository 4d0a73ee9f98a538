//! `atc`: the vendor's command line, messages and exit status around our compiler.

mod build;
mod inspect;
mod json;
mod python;
mod soc;

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::time::Duration;

use indicatif::ProgressBar;

use super::say;
use compiler::compile::{Code, Event, Flags, Refusal, Result, Source};
use graph::passes::Counts;
use sys::inputs::protecting_inputs;
use sys::signals::BlockedSignals;

const FAILURE: i32 = 255;

/// What a mode tells the user: progress at once, and the rest when the work is done.
struct Console {
    /// Drawn only if stderr is a terminal.
    spinner: ProgressBar,
    results: Vec<String>,
    warnings: Vec<String>,
    pass_counts: Option<BTreeMap<String, Counts>>,
}

impl Console {
    fn report(&mut self, event: Event) {
        match event {
            Event::Stage(stage) => self.spinner.set_message(stage),
            Event::Warning(warning) => self.warnings.push(warning),
            Event::PassCounts(counts) => self.pass_counts = Some(counts),
        }
    }
}

type Mode = fn(&Flags, &mut Console) -> Result<()>;

const MODES: [(&str, Mode); 5] = [
    ("0", build::compile_to_file),
    ("1", inspect::model_to_json),
    ("3", inspect::check),
    ("5", inspect::dump_to_json),
    ("6", inspect::display),
];

/// Takes the program's name and arguments, and gives its exit status.
pub fn main(words: Vec<OsString>) -> i32 {
    match python::is_needed(&words).then(|| python::run_atc(&words)) {
        None => main_with_passes(words, || Ok(())),
        Some(Ok(status)) => status,
        Some(Err(refusal)) => main_with_passes(words, || Err(refusal)),
    }
}

/// For a host that registers passes of its own, in `load`.
pub fn main_with_passes(words: Vec<OsString>, load: impl FnOnce() -> Result<()>) -> i32 {
    let flags = Flags::parse(words.into_iter().skip(1));
    if flags.as_ref().is_ok_and(|flags| flags.wants_help) {
        say(include_str!("help.txt").trim_end());
        return 0;
    }
    say("ATC start working now, please wait for a moment.");
    let mut console =
        Console { spinner: ProgressBar::new_spinner(), results: Vec::new(), warnings: Vec::new(), pass_counts: None };
    if !console.spinner.is_hidden() {
        // The thread that draws it must not take a signal that the writer of files has delayed.
        let _blocked = BlockedSignals::terminating();
        console.spinner.enable_steady_tick(Duration::from_millis(100));
    }
    let run = || {
        let flags = flags?;
        python::note_pass_files();
        load()?;
        // A compile checks them later, after it has said whether it takes the framework.
        if flags.text("mode").is_some_and(|mode| mode != "0") {
            flags.require_files()?;
        }
        flags.choice("mode", Code::BadValue, &MODES)?.unwrap_or(build::compile_to_file)(&flags, &mut console)
    };
    let outcome = protecting_inputs(|| catch_unwind(AssertUnwindSafe(run)))
        .unwrap_or_else(|_| Err(Code::Internal.because("softacl has a bug; please report it with the message above")));
    console.spinner.finish_and_clear();

    say("...");
    console.results.iter().for_each(|result| say(result));
    match &outcome {
        Ok(()) => say("ATC run success, welcome to the next use."),
        Err(refusal) => {
            say("ATC run failed, Please check the detail log, Try 'atc --help' for more information");
            say(&refusal.to_string());
        }
    }
    console.warnings.iter().for_each(|warning| say(&format!("Warning: {warning}")));
    outcome.map_or(FAILURE, |()| 0)
}

fn required_path(flags: &Flags, name: &str) -> Result<PathBuf> {
    flags.path(name).ok_or_else(|| Code::EmptyFlag.because(format!("--{name} is required")))
}

/// Opens the file that a flag names, if `--framework` says that it is ONNX.
fn open_source(flags: &Flags, flag: &str) -> Result<Source> {
    let frameworks = [
        ("0", Some("Caffe models are not supported; convert the .prototxt and .caffemodel with caffe2onnx")),
        ("1", Some("MindSpore models are not supported; export with mindspore.export(..., file_format=\"ONNX\")")),
        ("3", Some("TensorFlow models are not supported; convert with python -m tf2onnx.convert --graphdef FILE")),
        ("5", None),
    ];
    let path = required_path(flags, flag)?;
    match flags.choice("framework", Code::BadValue, &frameworks)? {
        None => Err(Code::NoFramework.because("--framework is required; it is 5 for ONNX")),
        Some(Some(advice)) => {
            Err(Code::UnsupportedFeature.because(format!("{advice}, then compile the ONNX file with --framework=5")))
        }
        Some(None) => Source::open(&path),
    }
}

fn unwritable(path: &Path, error: &io::Error) -> Refusal {
    Code::Unwritable.because(format!("cannot write {}: {error}", path.display()))
}

//! atc's output to the user.

use std::collections::BTreeMap;

use indicatif::ProgressBar;

use compiler::compile::Event;
use graph::passes::Counts;

pub const FAILURE: i32 = 255;

/// A mode's output. Progress is shown at once, and the rest when the work is done.
pub struct Console {
    /// Drawn only if stderr is a terminal.
    pub spinner: ProgressBar,
    pub results: Vec<String>,
    pub warnings: Vec<String>,
    pub pass_counts: Option<BTreeMap<String, Counts>>,
}

impl Console {
    pub fn report(&mut self, event: Event) {
        match event {
            Event::Stage(stage) => self.spinner.set_message(stage),
            Event::Warning(warning) => self.warnings.push(warning),
            Event::PassCounts(counts) => self.pass_counts = Some(counts),
        }
    }
}

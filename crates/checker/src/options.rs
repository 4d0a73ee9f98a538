//! The checker's settings, from `softacl check` and from the environment.

use std::path::PathBuf;

use crate::journal::Settings;
use crate::rules::{self, Rule};
use sys::env;

const CHECK: &str = "SOFTACL_CHECK";
const SKIP: &str = "SOFTACL_CHECK_SKIP";
const STRICT: &str = "SOFTACL_CHECK_STRICT";
const LOG: &str = "SOFTACL_CHECK_LOG";

pub struct Options {
    pub skipped: Vec<&'static Rule>,
    /// Whether warnings are errors.
    pub strict: bool,
    /// The file to which findings are appended, as a line of JSON each. Its reader sets the exit status, so the process can go on
    /// after an error. Without it or a journal, only ending at once makes sure of the status.
    pub log: Option<PathBuf>,
}

impl Options {
    /// `None` if checking is off. The environment adds to the settings of `softacl check`, and cannot switch it off.
    pub fn from_environment(command: Option<&Settings>) -> Result<Option<Self>, String> {
        let Some(Settings { skipped, strict, .. }) = command else {
            return env::switch(CHECK)?.then(|| Self::from_environment_and(Vec::new(), false)).transpose();
        };
        let skipped = skipped.iter().map(|id| rules::named(id)).collect::<Result<_, _>>()?;
        Self::from_environment_and(skipped, *strict).map(Some)
    }

    pub fn from_environment_and(mut skipped: Vec<&'static Rule>, strict: bool) -> Result<Self, String> {
        for id in env::text(SKIP).split(',').filter(|id| !id.trim().is_empty()) {
            skipped.push(rules::named(id).map_err(|cause| format!("{SKIP}: {cause}"))?);
        }
        Ok(Self { skipped, strict: env::switch(STRICT)? || strict, log: env::path(LOG) })
    }

    /// The settings for the processes of `softacl check`, whose environment may be filtered.
    pub fn to_settings(&self, faults: Vec<String>) -> Settings {
        Settings { skipped: self.skipped.iter().map(|rule| rule.id.to_owned()).collect(), strict: self.strict, faults }
    }
}

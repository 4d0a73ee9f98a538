//! The checker's settings, which reach the checked process through its environment.

use std::path::PathBuf;
use std::process::Command;

use super::rules::{self, Rule};
use crate::sys::env;

const CHECK: &str = "SOFTACL_CHECK";
const SKIP: &str = "SOFTACL_CHECK_SKIP";
const STRICT: &str = "SOFTACL_CHECK_STRICT";
const LOG: &str = "SOFTACL_CHECK_LOG";

pub struct Options {
    pub skipped: Vec<&'static Rule>,
    /// Whether warnings are errors.
    pub strict: bool,
    /// Where findings are appended, as a line of JSON each. Its reader sets the exit status, so the process can go on
    /// after an error. Without one, only ending at once makes sure of the status.
    pub log: Option<PathBuf>,
}

impl Options {
    /// `None` if checking is off.
    pub fn from_environment() -> Result<Option<Self>, String> {
        if !switch(CHECK)? {
            return Ok(None);
        }
        let list = env::text(SKIP);
        let ids = list.split(',').filter(|id| !id.trim().is_empty());
        let skipped = ids.map(rules::named).collect::<Result<_, _>>().map_err(|cause| format!("{SKIP}: {cause}"))?;
        let log = env::path(LOG);
        Ok(Some(Self { skipped, strict: switch(STRICT)?, log }))
    }

    /// Adds them to what the child inherits.
    pub fn pass_to(&self, child: &mut Command) {
        let skipped: Vec<_> = self.skipped.iter().map(|rule| rule.id.to_owned()).chain([env::text(SKIP)]).collect();
        child.env(CHECK, "1").env(SKIP, skipped.join(",")).env(LOG, self.log.clone().unwrap_or_default());
        if self.strict {
            child.env(STRICT, "1");
        }
    }
}

fn switch(variable: &str) -> Result<bool, String> {
    match &*env::text(variable) {
        "" | "0" => Ok(false),
        "1" => Ok(true),
        other => Err(format!("{variable} is {other:?}, and must be 0 or 1")),
    }
}

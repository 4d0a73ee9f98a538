//! `softacl check`: runs a program under the checker, and outlives it to give the verdict.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs;
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;

use super::{Outcome, child, say};
use crate::inspect::check::rules::{self, Rule, Severity};
use crate::inspect::check::{FAILURE_STATUS, Finding, Options};
use crate::inspect::fault::{self, Faults};
use crate::sys::file;
use crate::sys::inputs::{note_input, refuse_input};
use crate::sys::text::tell;

#[derive(clap::Args)]
pub struct Arguments {
    /// Treat warnings as errors
    #[arg(long)]
    strict: bool,
    /// Switch these rules off
    #[arg(long, value_name = "RULES", value_delimiter = ',', value_parser = rules::named)]
    skip: Vec<&'static Rule>,
    /// Also write the findings to this file
    #[arg(long, value_name = "FILE")]
    json: Option<PathBuf>,
    /// Make a call or task fail, such as aclrtMalloc:3=out-of-memory or compute:2=core-exception
    #[arg(long, value_name = "TARGET:N=CODE", value_parser = valid_faults)]
    fault: Vec<String>,
    /// List the rules, and run nothing
    #[arg(long, exclusive = true)]
    list_rules: bool,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required_unless_present = "list_rules", trailing_var_arg = true)]
    command: Vec<OsString>,
}

fn valid_faults(list: &str) -> Result<String, String> {
    list.parse::<Faults>().map(|_| list.to_owned())
}

pub fn run(arguments: Arguments) -> Outcome {
    let Arguments { strict, skip, json, fault, command, .. } = arguments;
    let Some((program, words)) = command.split_first() else {
        rules::ALL.iter().for_each(|rule| say(&format!("{:22}{:9}{}", rule.id, rule.severity, rule.fix)));
        return Ok(0);
    };
    if let Some(path) = &json {
        command.iter().for_each(|word| note_input(word.as_ref()));
        refuse_input(path).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    let log = tempfile::Builder::new().prefix("softacl-check-").tempfile()?;
    let mut checked = Command::new(program);
    Options { skipped: skip, strict, log: Some(log.path().to_owned()) }.pass_to(checked.args(words));
    if !fault.is_empty() {
        checked.env(fault::VARIABLE, fault.join(","));
    }
    let ending = child::run(&mut checked)?;
    let status = child::status(ending);

    let findings = read_log(log.path())?;
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count();
    let warnings = findings.len() - errors;
    let killed = ending.signal().map(|signal| format!("; signal {signal} ended the program")).unwrap_or_default();
    tell(format_args!("softacl check: {}, {}{killed}", count(errors, "error"), count(warnings, "warning")));
    if let Some(path) = json {
        let report = json!({ "errors": errors, "warnings": warnings, "program_status": status, "findings": findings });
        file::write_whole(&path, |out| writeln!(out, "{report:#}"))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(if errors > 0 { FAILURE_STATUS } else { status })
}

/// A finding is logged again as its count grows. A process that is killed may leave half a line.
fn read_log(path: &Path) -> io::Result<Vec<Finding>> {
    let log = fs::read(path)?;
    let lines = log.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Finding>(line).ok());
    let latest: BTreeMap<_, _> = lines.map(|finding| ((finding.process, finding.number), finding)).collect();
    Ok(latest.into_values().collect())
}

fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

//! `softacl check`: runs a program under the checker, and outlives it to give the verdict.

use std::ffi::OsString;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::Command;

use serde_json::json;

use super::child;
use crate::outcome::Outcome;
use checker::fault::{self, Faults};
use checker::rules::{self, Rule, Severity};
use checker::session::{Session, Verdict};
use checker::{FAILURE_STATUS, Options};
use sys::env;
use sys::file;
use sys::inputs::{note_input, refuse_input};
use sys::text::{counted, one_line, print_notice, say};

const TORCH_TASK_QUEUE: &str = "TASK_QUEUE_ENABLE";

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
    let mut checked = Command::new(program);
    checked.args(words);
    // A download that still waits in torch_npu's own queue is invisible, so an early read would be found only by chance.
    if env::value(TORCH_TASK_QUEUE).is_none() {
        checked.env(TORCH_TASK_QUEUE, "0");
    }
    let faults = if fault.is_empty() { env::text(fault::VARIABLE) } else { fault.join(",") };
    checked.env(fault::VARIABLE, &faults);
    let faults = faults.parse::<Faults>().map_err(|cause| format!("{}: {cause}", fault::VARIABLE))?;
    let options = Options::from_environment_and(skip, strict)?;
    let session = Session::open(&options.to_settings(faults.texts().collect()), &mut checked)
        .map_err(|error| format!("cannot start the check: {error}"))?;
    let ending = child::run(&mut checked)?;
    let status = child::status(ending);

    let Verdict { processes, calls, findings, incomplete } = session.close().unwrap_or_else(|error| {
        let incomplete = vec![format!("the reports cannot be read: {error}")];
        Verdict { processes: 0, calls: 0, findings: Vec::new(), incomplete }
    });
    let errors = findings.iter().filter(|finding| finding.severity == Severity::Error).count() as u64;
    let warnings = findings.len() as u64 - errors;
    incomplete.iter().for_each(|cause| print_notice(format_args!("softacl check: incomplete: {}", one_line(cause))));
    let killed = ending.signal().map(|signal| format!("; signal {signal} ended the program")).unwrap_or_default();
    let (found, scope) = (
        format!("{}, {}", counted(errors, "error"), counted(warnings, "warning")),
        format!("{} of {}", counted(calls, "call"), counted(processes, "process")),
    );
    let caveat = if incomplete.is_empty() { "" } else { "; the check is incomplete" };
    print_notice(format_args!("softacl check: {found} in {scope}{killed}{caveat}"));
    if let Some(path) = json {
        let report = json!({
            "errors": errors, "warnings": warnings, "program_status": status, "findings": findings,
            "processes": processes, "calls": calls, "incomplete": incomplete,
        });
        file::write_whole(&path, |out| writeln!(out, "{report:#}"))
            .map_err(|error| format!("cannot write {}: {error}", path.display()))?;
    }
    Ok(if errors > 0 || !incomplete.is_empty() { FAILURE_STATUS } else { status })
}

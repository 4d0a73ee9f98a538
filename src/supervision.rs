//! Starts the checker and fault injection at the first call, if the environment asks for them, and shows them each call.

use once_cell::sync::Lazy;

use checker::Options;
use checker::fault::{self, Faults};
use checker::journal::{self, Record};
use cli::environment;
use error::{Error, Result};
use runtime::observer::FAULT_INJECTOR;

struct Supervision {
    checks: bool,
    faults: Option<&'static Faults>,
}

static SUPERVISION: Lazy<Result<Supervision>> = Lazy::new(|| {
    start().map_err(|cause| {
        // A program that ignores result codes must not seem to have been checked.
        sys::text::print_notice(format_args!("softacl: {cause}"));
        journal::joined().map(|journal| journal.append(&Record::LostCoverage(cause.clone())));
        Error::rt_invalid_param(cause)
    })
});

fn start() -> std::result::Result<Supervision, String> {
    let command = journal::join().map(|journal| &journal.settings);
    environment::validate()?;
    let list = sys::env::value(fault::VARIABLE).map(|list| list.to_string_lossy().into_owned());
    let list = list.or_else(|| Some(command?.faults.join(","))).filter(|list| !list.is_empty());
    let faults = list.map(|list| list.parse::<Faults>()).transpose();
    let faults = faults.map_err(|cause| format!("{}: {cause}", fault::VARIABLE))?;
    let faults = faults.map(|faults| &*Box::leak(Box::new(faults)));
    faults.inspect(|faults| _ = FAULT_INJECTOR.set(*faults));
    let checks = Options::from_environment(command)?.map(checker::start).is_some();
    Ok(Supervision { checks, faults })
}

/// Runs the body of the C function `call`.
pub fn supervise<T>(call: &str, body: impl FnOnce() -> Result<T>) -> Result<T> {
    let Supervision { checks, faults } = SUPERVISION.as_ref().map_err(Error::clone)?;
    let watched = checks.then(|| checker::Call::enter(call));
    faults.map_or(Ok(()), |faults| faults.admit(call))?;
    let outcome = body();
    watched.inspect(|watched| watched.returns(outcome.as_ref().err()));
    outcome
}

//! What the program leaves behind: leaks, waits, errors that nobody saw, and a skipped teardown.

use crate::report::{PendingFinding, Provenance};
use crate::site::{NOWHERE, Site};
use crate::{State, backlog, rules, with_state};
use runtime::lifecycle;
use runtime::machine::machine;

/// An object of which a device has only so many.
pub struct Object {
    pub kind: &'static str,
    pub site: &'static Site,
}

/// Whether the program asked for the object, and so should destroy it. Calls also make streams on the side.
pub fn is_owned(kind: &str, call: &str) -> bool {
    match kind {
        "stream" => call.starts_with("aclrtCreateStream"),
        "event" => call.starts_with("aclrtCreateEvent"),
        "notify" => call.starts_with("aclrtCreateNotify"),
        _ => matches!(call, "aclmdlRICaptureBegin" | "aclmdlRIBuildBegin"),
    }
}

/// Whether the call destroys objects that the program has not named.
pub fn sweeps_up(call: &str) -> bool {
    call.starts_with("aclrtResetDevice") || call == "aclrtDestroyContext"
}

impl State {
    pub(crate) fn leak(&mut self, block: Provenance) {
        self.reporter.report(PendingFinding::new(rules::LEAK, "a block is never freed").about(block));
    }

    fn skip_teardown(&mut self, opening: &str, message: String) {
        let site = self.openings.get(opening).copied().unwrap_or(&NOWHERE);
        self.reporter.report(PendingFinding::new(rules::TEARDOWN, message).at("opened", site));
    }
}

pub fn report_at_exit() {
    if sys::fork::is_inherited() {
        return;
    }
    backlog::let_all_start();
    let devices = machine().map_or(&[][..], |machine| &machine.devices);
    let streams = devices.iter().flat_map(runtime::stream::on_device);
    let failures: Vec<_> = streams.filter_map(|stream| Some((stream.id, stream.unreported_failure()?))).collect();
    let open_device = devices.iter().find(|device| device.is_set());
    let is_initialized = lifecycle::config().is_some();
    with_state(|state| {
        state.reporter.begin_ending();
        state.report_suspects();
        failures.iter().for_each(|(stream, failure)| state.lose_failure(*stream, failure));
        std::mem::take(&mut state.waits).values().for_each(|wait| state.abandon(wait, "the program ended"));
        let blocks: Vec<_> = state.blocks.live().map(|shadow| shadow.provenance).collect();
        blocks.into_iter().for_each(|block| state.leak(block));
        for Object { kind, site } in std::mem::take(&mut state.objects).into_values() {
            let pending = PendingFinding::new(rules::LEAK, format!("this {kind} is never destroyed"));
            state.reporter.report(pending.at("created", site));
        }
        if let Some(device) = open_device {
            state.skip_teardown("aclrtSetDevice", format!("the program ends with device {} still set", device.id));
        }
        if is_initialized {
            state.skip_teardown("aclInit", "the program ends without aclFinalize".to_owned());
        }
        state.reporter.conclude();
    });
}

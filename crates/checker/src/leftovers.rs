//! Findings at the end of the program: leaks, waits, errors that nobody saw, and a skipped teardown.

use crate::report::{PendingFinding, Provenance};
use crate::site::{Site, UNKNOWN_SITE};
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
        "physical memory" => true,
        _ => matches!(call, "aclmdlRICaptureBegin" | "aclmdlRIBuildBegin"),
    }
}

/// Whether the call destroys objects that the program has not named.
pub fn destroys_implicitly(call: &str) -> bool {
    call.starts_with("aclrtResetDevice") || call == "aclrtDestroyContext"
}

impl State {
    pub(crate) fn report_leak(&mut self, block: Provenance) {
        self.reporter.report(PendingFinding::new(rules::LEAK, "a block is never freed").about(block));
    }

    fn report_skipped_teardown(&mut self, setup_call: &str, message: String) {
        let site = self.setup_sites.get(setup_call).copied().unwrap_or(&UNKNOWN_SITE);
        self.reporter.report(PendingFinding::new(rules::TEARDOWN, message).at("opened", site));
    }
}

pub fn report_at_exit() {
    if sys::fork::is_inherited() {
        return;
    }
    backlog::wait_for_all_starts();
    let devices = machine().map_or(&[][..], |machine| &machine.devices);
    let streams = devices.iter().flat_map(runtime::stream::on_device);
    let failures: Vec<_> = streams.filter_map(|stream| Some((stream.id, stream.unreported_failure()?))).collect();
    let open_device = devices.iter().find(|device| device.is_set());
    let is_initialized = lifecycle::config().is_some();
    with_state(|state| {
        state.reporter.begin_ending();
        state.report_deferred();
        failures.iter().for_each(|(stream, failure)| state.report_unseen_failure(*stream, failure));
        std::mem::take(&mut state.waits).values().for_each(|wait| state.abandon(wait, "the program ended"));
        let blocks: Vec<_> = state.blocks.live().map(|shadow| shadow.provenance).collect();
        blocks.into_iter().for_each(|block| state.report_leak(block));
        for Object { kind, site } in std::mem::take(&mut state.objects).into_values() {
            let pending = PendingFinding::new(rules::LEAK, format!("this {kind} is never destroyed"));
            state.reporter.report(pending.at("created", site));
        }
        if let Some(device) = open_device {
            state.report_skipped_teardown(
                "aclrtSetDevice",
                format!("the program ends with device {} still set", device.id),
            );
        }
        if is_initialized {
            state.report_skipped_teardown("aclInit", "the program ends without aclFinalize".to_owned());
        }
        state.reporter.conclude();
    });
}

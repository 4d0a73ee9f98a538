//! Starts and ends dumps and profiles with `aclInit` and `aclFinalize`.

use std::sync::{Arc, Once};

use error::{ACL_SUCCESS, Result};
use inspect::{dump, profile};
use runtime::lifecycle::{self, Moment};
use runtime::messages;

/// No program's callback has this category and address.
const OWN: (i32, usize) = (-1, 0);

/// Must come before the first init.
pub fn follow_lifecycle() {
    static HOOKS: Once = Once::new();
    HOOKS.call_once(|| {
        let at_init = |_: &[u8]| {
            let Err(error) = start() else { return ACL_SUCCESS };
            shut_down();
            let code = error.code;
            messages::record("aclInit", error);
            code
        };
        let at_finalize = |_: &[u8]| {
            shut_down();
            ACL_SUCCESS
        };
        // Adding fails only where it calls the hook, which is after an init.
        let _ = lifecycle::add_hook((Moment::Init, OWN.0, OWN.1), Arc::new(at_init));
        let _ = lifecycle::add_hook((Moment::Finalize, OWN.0, OWN.1), Arc::new(at_finalize));
    });
}

fn start() -> Result<()> {
    let Some(config) = lifecycle::config() else { return Ok(()) };
    config.dump.iter().try_for_each(dump::start_from_config)?;
    config.profiler.iter().try_for_each(profile::start_from_config)
}

fn shut_down() {
    dump::shut_down();
    profile::shut_down();
}

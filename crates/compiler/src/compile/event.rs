//! Progress reports, which a compile sends to its caller.

use std::collections::BTreeMap;

use graph::passes::Counts;

pub enum Event {
    /// What the compiler has begun to do.
    Stage(&'static str),
    Warning(String),
    /// By pass. Sent only if a user's pass or a switch is in play.
    PassCounts(BTreeMap<String, Counts>),
}

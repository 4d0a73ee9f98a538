//! Progress reports, which a compile sends to its caller.

use std::collections::BTreeMap;

use graph::passes::Counts;

pub enum Event {
    /// The stage that the compiler has begun.
    Stage(&'static str),
    Warning(String),
    /// The counts of each pass. They are sent only if there is a user's pass or a switch.
    PassCounts(BTreeMap<String, Counts>),
}

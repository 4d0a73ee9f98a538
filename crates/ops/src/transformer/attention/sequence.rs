//! Which keys each query attends to.

use std::ops::Range;

/// Query `i` sees the keys from `i - behind` to `i + ahead`.
#[derive(Clone, Copy)]
pub struct KeyWindow {
    pub behind: i64,
    pub ahead: i64,
    /// Whether the last query stands at the last key, instead of the first at the first.
    pub aligns_ends: bool,
}

/// Some tokens of one batch item.
#[derive(Clone)]
pub struct Tokens {
    pub item: usize,
    pub range: Range<usize>,
}

/// Queries and the keys that they attend to. With a block table, the keys' `item` is a row of the table.
#[derive(Clone)]
pub struct Sequence {
    pub queries: Tokens,
    pub keys: Tokens,
}

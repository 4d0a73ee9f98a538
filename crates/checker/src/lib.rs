//! The checker and fault injection: from the events of the runtime to findings.

pub mod check;
pub mod fault;

//! The operator with which tests keep a stream busy.

use std::time::Duration;

use tensor::{Error, Result};

use crate::call::{Call, Ints};

/// Holds the stream, and computes nothing. `cycles` has one positive count. Here a cycle takes a nanosecond.
///
/// Header: aclnnop/aclnn_sleep.h
pub fn aclnnSleep(b: &mut Call, cycles: Ints) -> Result<()> {
    let &[count @ 1..=i64::MAX] = cycles else {
        return Err(Error::invalid(format!("cycles is {cycles:?}, but must hold one positive count")));
    };
    b.delay = Duration::from_nanos(count.cast_unsigned());
    Ok(())
}

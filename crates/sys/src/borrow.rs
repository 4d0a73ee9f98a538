//! A caller's memory, passed off as shared `Bytes` for the length of a call.

use std::sync::Arc;

use bytes::Bytes;

struct Borrowed {
    bytes: &'static [u8],
    _user: Arc<()>,
}

impl AsRef<[u8]> for Borrowed {
    fn as_ref(&self) -> &[u8] {
        self.bytes
    }
}

/// Counts the references to the bytes. A reference that outlasts it would dangle.
struct Users(Arc<()>);

impl Users {
    fn are_gone(&self) -> bool {
        Arc::strong_count(&self.0) == 1
    }
}

impl Drop for Users {
    fn drop(&mut self) {
        if !self.are_gone() {
            std::process::abort();
        }
    }
}

/// Calls `read` on the bytes without a copy. `None` if its result still refers to them. It must keep them nowhere else.
pub fn read_in_place<T>(bytes: &[u8], read: impl FnOnce(Bytes) -> T) -> Option<T> {
    let users = Users(Arc::default());
    // SAFETY: `users` is dropped before the borrow ends, also in a panic, and lets nothing go on that holds the bytes.
    let bytes = unsafe { std::slice::from_raw_parts(bytes.as_ptr(), bytes.len()) };
    let result = read(Bytes::from_owner(Borrowed { bytes, _user: users.0.clone() }));
    users.are_gone().then_some(result)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_result_that_lets_go_of_the_bytes_is_returned() {
        assert_eq!(read_in_place(&[1, 2, 3], |bytes| bytes.slice(1..).to_vec()), Some(vec![2, 3]));
        assert_eq!(read_in_place(&[1, 2, 3], |bytes| bytes.slice(1..)), None);
    }
}

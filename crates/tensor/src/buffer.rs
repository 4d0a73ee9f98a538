//! Bytes that stay alive while steps use them.

use std::marker::PhantomData;
use std::ops::Range;
use std::sync::Arc;

use crate::block::{ALIGNMENT, Block};
use crate::error::Result;
use crate::owned::Tensor;
use crate::shape::TensorType;

/// Bytes that are borrowed for `'a`, or kept alive by an owner.
///
/// A buffer gives out no slices. Its bytes are copied, or reached through [`crate::Bindings`]. It cannot be cloned, so
/// only buffers over device memory can overlap while one of them is writable.
pub struct Buffer<'a> {
    start: *mut u8,
    len: usize,
    writable: bool,
    owner: Option<Arc<dyn Send + Sync>>,
    borrow: PhantomData<&'a mut [u8]>,
}

// SAFETY: a buffer is a slice or a shared owner, both of which may cross threads. Writing needs `&mut`.
unsafe impl Send for Buffer<'_> {}
// SAFETY: as for `Send`.
unsafe impl Sync for Buffer<'_> {}

impl<'a> From<&'a [u8]> for Buffer<'a> {
    fn from(bytes: &'a [u8]) -> Self {
        Self { start: bytes.as_ptr().cast_mut(), len: bytes.len(), writable: false, owner: None, borrow: PhantomData }
    }
}

impl<'a> From<&'a mut [u8]> for Buffer<'a> {
    fn from(bytes: &'a mut [u8]) -> Self {
        Self { start: bytes.as_mut_ptr(), len: bytes.len(), writable: true, owner: None, borrow: PhantomData }
    }
}

impl Buffer<'static> {
    /// A writable buffer over memory that the program can also reach, such as a device allocation.
    ///
    /// # Safety
    /// The bytes must be readable and writable for as long as `owner` lives, and no Rust reference to them may exist.
    /// A program that changes them while a step uses them has a race, as it has on a card.
    pub unsafe fn from_raw(start: *mut u8, len: usize, owner: Option<Arc<dyn Send + Sync>>) -> Self {
        Self { start, len, writable: true, owner, borrow: PhantomData }
    }

    /// A read-only buffer over a part of a block, which it keeps alive.
    pub fn shared(block: &Arc<Block>, range: Range<usize>) -> Self {
        Self::owned_by(block.clone(), &block[range])
    }

    /// A read-only buffer over a tensor's bytes, which it keeps alive.
    pub fn of_tensor(tensor: &Tensor) -> Self {
        Self::owned_by(Arc::new(tensor.clone()), tensor.bytes())
    }

    fn owned_by(owner: Arc<dyn Send + Sync>, bytes: &[u8]) -> Self {
        Self {
            start: bytes.as_ptr().cast_mut(),
            len: bytes.len(),
            writable: false,
            owner: Some(owner),
            borrow: PhantomData,
        }
    }
}

impl<'a> Buffer<'a> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    pub fn addresses(&self) -> Range<usize> {
        self.start.addr()..self.start.addr() + self.len
    }

    pub fn overlaps(&self, other: &Buffer<'_>) -> bool {
        ranges_overlap(&self.addresses(), &other.addresses())
    }

    /// The same bytes, for reading only.
    pub fn read_only(&self) -> Buffer<'_> {
        Buffer { start: self.start, len: self.len, writable: false, owner: None, borrow: PhantomData }
    }

    /// Takes the first `len` bytes as a buffer of their own, and keeps the rest. Panics if there are fewer.
    pub fn split_off_front(&mut self, len: usize) -> Self {
        assert!(len <= self.len);
        let front = Self { len, owner: self.owner.clone(), ..*self };
        (self.start, self.len) = (self.start.wrapping_add(len), self.len - len);
        front
    }

    /// Leaves out the bytes before the first multiple of [`ALIGNMENT`].
    pub fn aligned(mut self) -> Self {
        self.split_off_front(self.start.align_offset(ALIGNMENT).min(self.len));
        self
    }

    /// Fills `bytes` from `offset` on. Panics if that leaves the buffer.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) {
        assert!(offset <= self.len && bytes.len() <= self.len - offset);
        // SAFETY: the range was just checked.
        unsafe { self.start.wrapping_add(offset).copy_to(bytes.as_mut_ptr(), bytes.len()) };
    }

    /// Overwrites its start. Panics if the buffer is read-only or too short.
    pub fn write(&mut self, bytes: &[u8]) {
        assert!(self.writable && bytes.len() <= self.len);
        // SAFETY: the range was just checked.
        unsafe { self.start.copy_from(bytes.as_ptr(), bytes.len()) };
    }

    /// A copy of the dense tensor at its start.
    pub fn to_tensor(&self, ty: &TensorType) -> Result<Tensor> {
        crate::ensure!(self.len >= ty.bytes(), "a buffer has {} bytes, but {ty} needs {}", self.len, ty.bytes());
        Tensor::build(ty.clone(), |tensor| {
            self.read(0, tensor.bytes);
            Ok(())
        })
    }

    pub(crate) fn start(&self) -> *mut u8 {
        self.start
    }

    pub(crate) fn is_writable(&self) -> bool {
        self.writable
    }

    /// A second handle. Only a frame may hold both, because it checks every use of them for overlap.
    pub(crate) fn alias(&self) -> Self {
        Self { owner: self.owner.clone(), ..*self }
    }
}

pub(crate) fn ranges_overlap(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start.max(b.start) < a.end.min(b.end)
}

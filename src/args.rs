//! Argument types for exported functions. Each has the layout of the C type that the headers show in its place.
//!
//! Only a C caller can make an `In` or an `Out`, and its contract says that the pointer is null or valid for the
//! call, with as many elements as the function documents. That is why their methods are safe.

use std::ffi::{CStr, OsStr, c_char, c_void};
use std::marker::PhantomData;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use bytemuck::CheckedBitPattern;

use error::require;
use error::{Error, Result};
use runtime::memory::{Range, Span};

/// The address in a data pointer that must not be null.
pub fn address_of<T>(pointer: *const T, name: &str) -> Result<usize> {
    if pointer.is_null() { Err(Error::null(name)) } else { Ok(pointer as usize) }
}

/// The bytes behind a pointer, which must not be null even if there are none.
pub fn bytes_at<'a>(data: &'a In<u8>, len: usize, name: &str) -> Result<&'a [u8]> {
    if data.is_null() { Err(Error::null(name)) } else { data.slice(len, name) }
}

/// Refuses a `reserve` argument that is not null.
pub fn check_reserved(reserve: *mut c_void) -> Result<()> {
    require!(reserve.is_null(), ACL_ERROR_INVALID_PARAM, "reserve must be NULL");
    Ok(())
}

/// `T *`, for a result.
#[repr(transparent)]
pub struct Out<T>(*mut T);

/// An `Out` that is not null.
pub struct Target<T>(*mut T);

impl<T> Out<T> {
    pub fn required(self, name: &str) -> Result<Target<T>> {
        self.optional().ok_or_else(|| Error::null(name))
    }

    pub fn optional(self) -> Option<Target<T>> {
        (!self.0.is_null()).then_some(Target(self.0))
    }

    /// Refuses null first, and only then computes the result.
    pub fn set(self, name: &str, compute: impl FnOnce() -> Result<T>) -> Result<()> {
        let target = self.required(name)?;
        target.write(compute()?);
        Ok(())
    }

    /// For an argument that C declares without `const` although it is read.
    pub fn as_input(&self) -> In<T> {
        In(self.0)
    }

    /// What a `void *` points to.
    pub fn cast<U>(self) -> Out<U> {
        Out(self.0.cast())
    }
}

impl Out<c_char> {
    /// Writes a string and its zero if both fit in `room` bytes, and otherwise fails with `code`.
    pub fn write_text(self, text: &[u8], room: usize, name: &str, code: i32) -> Result<()> {
        let (target, needed) = (self.cast::<u8>().required(name)?, text.len() + 1);
        if needed > room {
            return Err(Error::new(code, format!("{name} needs {needed} bytes, and has room for {room}")));
        }
        target.write_all(&[text, &[0]].concat());
        Ok(())
    }
}

impl<T> Target<T> {
    pub fn write(&self, value: T) {
        // SAFETY: the C caller's contract.
        unsafe { self.0.write_unaligned(value) };
    }

    /// For an array, which the caller has said is long enough.
    pub fn write_all(&self, values: &[T])
    where
        T: Copy,
    {
        // SAFETY: the C caller's contract; bytes need no alignment.
        unsafe { self.0.cast::<u8>().copy_from(values.as_ptr().cast(), size_of_val(values)) };
    }
}

/// `const T *`.
#[repr(transparent)]
pub struct In<T>(*const T);

impl<T> In<T> {
    /// For a pointer in a struct that both the library and the caller fill in.
    ///
    /// # Safety
    /// A C caller must have supplied the pointer, under the contract at the head of this file.
    pub unsafe fn from_caller(pointer: *const T) -> Self {
        Self(pointer)
    }

    pub fn is_null(&self) -> bool {
        self.0.is_null()
    }

    /// What a `const void *` points to.
    pub fn cast<U>(&self) -> In<U> {
        In(self.0.cast())
    }

    pub fn read(&self, name: &str) -> Result<T>
    where
        T: Copy,
    {
        address_of(self.0, name)?;
        // SAFETY: the C caller's contract.
        Ok(unsafe { self.0.read_unaligned() })
    }

    /// The first `len` bytes, which may lie in host or in device memory.
    pub fn span(&self, len: usize, name: &str) -> Result<Span> {
        let range = Range::new(address_of(self.0, name)?, len);
        // SAFETY: the C caller's contract, which for an asynchronous call holds until the stream is synchronised.
        unsafe { range.resolve_or_host() }
    }

    pub fn address(&self) -> usize {
        self.0 as usize
    }

    /// An array, which may be null if it is empty.
    pub fn slice(&self, len: usize, name: &str) -> Result<&[T]> {
        if len == 0 {
            return Ok(&[]);
        }
        address_of(self.0, name)?;
        require!(self.0.is_aligned(), ACL_ERROR_INVALID_PARAM, "{name} is not aligned for its type");
        require!(
            std::alloc::Layout::array::<T>(len).is_ok(),
            ACL_ERROR_INVALID_PARAM,
            "{name} cannot have {len} elements"
        );
        // SAFETY: the C caller's contract, and the checks above.
        Ok(unsafe { std::slice::from_raw_parts(self.0, len) })
    }
}

impl<T> Clone for In<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for In<T> {}

impl<T> Clone for Out<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Out<T> {}

impl In<c_void> {
    /// The value behind a `const void *` that comes with its size.
    pub fn sized<T: Copy>(&self, size: usize, name: &str) -> Result<T> {
        require!(size == size_of::<T>(), ACL_ERROR_INVALID_PARAM, "{name} has {size} bytes, not {}", size_of::<T>());
        self.cast().read(name)
    }
}

impl In<c_char> {
    pub fn c_str(&self, name: &str) -> Result<&CStr> {
        address_of(self.0, name)?;
        // SAFETY: the C caller's contract: strings end in a zero.
        Ok(unsafe { CStr::from_ptr(self.0) })
    }

    pub fn text(&self, name: &str) -> Result<std::borrow::Cow<'_, str>> {
        Ok(sys::encoding::escape_invalid(self.c_str(name)?.to_bytes()))
    }

    pub fn path(&self, name: &str) -> Result<&Path> {
        Ok(Path::new(OsStr::from_bytes(self.c_str(name)?.to_bytes())))
    }
}

/// A C enum, which unlike a Rust one may hold any integer. `T` is `repr(i32)` and derives `CheckedBitPattern`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Enum<T>(i32, PhantomData<T>);

impl<T: CheckedBitPattern> Enum<T> {
    pub fn from_raw(raw: i32) -> Self {
        Self(raw, PhantomData)
    }

    pub fn raw(self) -> i32 {
        self.0
    }

    pub fn known(self) -> Option<T> {
        bytemuck::checked::try_cast(self.0).ok()
    }

    /// Refuses an unknown value with `ACL_ERROR_INVALID_PARAM`.
    pub fn get(self, name: &str) -> Result<T> {
        let kind = || std::any::type_name::<T>().rsplit(':').next().unwrap_or_default();
        self.known().ok_or_else(|| Error::invalid_param(format!("{name} is {}, which is no {}", self.0, kind())))
    }

    /// Refuses an unknown value with another code.
    pub fn get_or(self, name: &str, code: i32) -> Result<T> {
        self.get(name).map_err(|error| error.with_code(code))
    }
}

/// Writes an attribute's value, and its size.
pub fn write_field<T>(field: T, len: usize, size: Out<usize>, value: Out<c_void>) -> Result<()> {
    let (size, value) = (size.required("paramRetSize")?, value.cast().required("param")?);
    require!(
        len >= size_of::<T>(),
        ACL_ERROR_INVALID_PARAM,
        "len {len} is short of the field's {} bytes",
        size_of::<T>()
    );
    value.write(field);
    size.write(size_of::<T>());
    Ok(())
}

/// A string in a C array of fixed size, cut if need be, and always ended by a zero.
pub fn fixed_text<const N: usize>(text: &str) -> [c_char; N] {
    let mut array = [0; N];
    array[..N - 1].iter_mut().zip(text.bytes()).for_each(|(slot, byte)| *slot = byte as c_char);
    array
}

//! Copies and fills. Ordinary host memory must be valid for the sizes given; all other memory is checked.
//!
//! Header: acl/acl_rt.h

use std::sync::Arc;

use crate::prelude::*;
use runtime::capture::modes;
use runtime::copy::{self, Fill, Rows, Transfer};
use runtime::machine::{RunMode, machine};
use runtime::memory::{Direction, HostMemory, Place, Range};
use runtime::mistake::{self, Mistake};
use runtime::{context, stream};

const MAX_WIDTH: usize = 5_000_000;
const MAX_HEIGHT: usize = 5 << 20;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum aclrtMemcpyKind {
    ACL_MEMCPY_HOST_TO_HOST = 0,
    ACL_MEMCPY_HOST_TO_DEVICE = 1,
    ACL_MEMCPY_DEVICE_TO_HOST = 2,
    ACL_MEMCPY_DEVICE_TO_DEVICE = 3,
    ACL_MEMCPY_DEFAULT = 4,
    ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE = 5,
    ACL_MEMCPY_INNER_DEVICE_TO_DEVICE = 6,
    ACL_MEMCPY_INTER_DEVICE_TO_DEVICE = 7,
}

/// A checked copy, with the direction that the caller stated. `None` if there is nothing to copy.
type Request = Option<(Transfer, Direction)>;

fn direction(kind: Enum<aclrtMemcpyKind>) -> Result<Direction> {
    use aclrtMemcpyKind::*;
    match kind.get("kind")? {
        ACL_MEMCPY_HOST_TO_HOST => Ok(Direction::HostToHost),
        ACL_MEMCPY_HOST_TO_DEVICE | ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE => Ok(Direction::HostToDevice),
        ACL_MEMCPY_DEVICE_TO_HOST => Ok(Direction::DeviceToHost),
        ACL_MEMCPY_DEVICE_TO_DEVICE => Ok(Direction::DeviceToDevice),
        ACL_MEMCPY_DEFAULT => Ok(Direction::Unstated),
        other => Err(Error::invalid_param(format!("this call does not take {other:?}"))),
    }
}

fn linear(
    dst: *mut c_void,
    room: usize,
    src: *const c_void,
    count: usize,
    kind: Enum<aclrtMemcpyKind>,
) -> Result<Request> {
    if count == 0 {
        return Ok(None);
    }
    let request = (Transfer::linear(address_of(dst, "dst")?, address_of(src, "src")?, count), direction(kind)?);
    check_room(count, room, "destMax")?;
    Ok(Some(request))
}

/// A call that acts at once needs a context, and a capture mode that allows it.
fn check_immediate() -> Result<()> {
    modes::check_immediate(&*context::current()?, ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT)
}

fn check_room(count: usize, room: usize, name: &str) -> Result<()> {
    if count > room {
        return Err(mistake::blame(
            Mistake::Overrun,
            Error::rt_invalid_param(format!("count {count} exceeds {name} {room}")),
        ));
    }
    Ok(())
}

fn rows(pointer: *const c_void, pitch: usize) -> Rows {
    Rows { address: pointer as usize, pitch }
}

fn planar(transfer: Transfer, kind: Enum<aclrtMemcpyKind>) -> Result<Request> {
    let Transfer { target, source, width, height } = transfer;
    if width == 0 || height == 0 {
        return Ok(None);
    }
    for (name, Rows { address, pitch }) in [("dst", target), ("src", source)] {
        address_of(address as *const c_void, name)?;
        require!(width <= pitch, ACL_ERROR_INVALID_PARAM, "width {width} exceeds the pitch {pitch} of {name}");
    }
    let direction = direction(kind)?;
    let is_taken =
        direction != Direction::HostToHost && kind.known() != Some(aclrtMemcpyKind::ACL_MEMCPY_HOST_TO_BUF_TO_DEVICE);
    require!(is_taken, ACL_ERROR_INVALID_PARAM, "a 2-D copy does not take kind {}", kind.raw());
    require!(width <= MAX_WIDTH, ACL_ERROR_RT_PARAM_INVALID, "width {width} exceeds {MAX_WIDTH}");
    require!(height <= MAX_HEIGHT, ACL_ERROR_RT_PARAM_INVALID, "height {height} exceeds {MAX_HEIGHT}");
    Ok(Some((transfer, direction)))
}

/// `None` for the stream copies at once.
///
/// # Safety
/// The contract at the head of this file.
unsafe fn perform(request: Request, stream: Option<aclrtStream>) -> Result<()> {
    let Some((transfer, direction)) = request else { return Ok(()) };
    let extents = transfer.extents();
    // SAFETY: the caller's contract.
    let host = unsafe { HostMemory::new(&extents) };
    match stream {
        Some(stream) => transfer.submit(&stream::for_submission(stream)?, direction, host),
        None => check_immediate().and_then(|()| transfer.run_now(host)).map(|()| transfer.report_wrong_kind(direction)),
    }
}

/// Waits for no stream. The addresses decide the direction, whatever `kind` says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpy(
    dst: *mut c_void,
    destMax: usize,
    src: *const c_void,
    count: usize,
    kind: Enum<aclrtMemcpyKind>,
) -> aclError {
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpy", || unsafe { perform(linear(dst, destMax, src, count, kind)?, None) })
}

/// Between pinned and device memory it returns at once. With pageable memory it synchronises the stream and copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpyAsync(
    dst: *mut c_void,
    destMax: usize,
    src: *const c_void,
    count: usize,
    kind: Enum<aclrtMemcpyKind>,
    stream: aclrtStream,
) -> aclError {
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpyAsync", || unsafe { perform(linear(dst, destMax, src, count, kind)?, Some(stream)) })
}

/// Inferred: the same as `aclrtMemcpyAsync`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpyAsyncWithCondition(
    dst: *mut c_void,
    destMax: usize,
    src: *const c_void,
    count: usize,
    kind: Enum<aclrtMemcpyKind>,
    stream: aclrtStream,
) -> aclError {
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpyAsyncWithCondition", || unsafe {
        perform(linear(dst, destMax, src, count, kind)?, Some(stream))
    })
}

/// Copies `height` rows of `width` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpy2d(
    dst: *mut c_void,
    dpitch: usize,
    src: *const c_void,
    spitch: usize,
    width: usize,
    height: usize,
    kind: Enum<aclrtMemcpyKind>,
) -> aclError {
    let transfer = Transfer { target: rows(dst, dpitch), source: rows(src, spitch), width, height };
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpy2d", || unsafe { perform(planar(transfer, kind)?, None) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpy2dAsync(
    dst: *mut c_void,
    dpitch: usize,
    src: *const c_void,
    spitch: usize,
    width: usize,
    height: usize,
    kind: Enum<aclrtMemcpyKind>,
    stream: aclrtStream,
) -> aclError {
    let transfer = Transfer { target: rows(dst, dpitch), source: rows(src, spitch), width, height };
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpy2dAsync", || unsafe { perform(planar(transfer, kind)?, Some(stream)) })
}

fn byte_fill(pointer: *mut c_void, room: usize, value: i32, count: usize) -> Result<Option<Fill>> {
    if count == 0 {
        return Ok(None);
    }
    let range = Range::new(address_of(pointer, "devPtr")?, count);
    check_room(count, room, "maxCount")?;
    Ok(Some(Fill { range, pattern: [value as u8; 4] }))
}

/// Fills `count` bytes with the low byte of `value`. Waits for no stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemset(devPtr: *mut c_void, maxCount: usize, value: i32, count: usize) -> aclError {
    boundary("aclrtMemset", || {
        let Some(fill) = byte_fill(devPtr, maxCount, value, count)? else { return Ok(()) };
        check_immediate()?;
        // SAFETY: the C caller's contract.
        fill.run_now(unsafe { HostMemory::new(std::slice::from_ref(&fill.range)) })
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemsetAsync(
    devPtr: *mut c_void,
    maxCount: usize,
    value: i32,
    count: usize,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtMemsetAsync", || {
        let Some(fill) = byte_fill(devPtr, maxCount, value, count)? else { return Ok(()) };
        let stream = stream::for_submission(stream)?;
        if machine()?.run_mode == RunMode::Host || Place::of(fill.range.address) != Place::Pageable {
            return stream.submit(Arc::new(fill)).map(drop);
        }
        copy::await_pageable_access(&stream)?;
        // SAFETY: the C caller's contract.
        fill.run_now(unsafe { HostMemory::new(std::slice::from_ref(&fill.range)) })
    })
}

/// `None` for the stream fills at once, as happens anyway in host memory.
fn fill_words(pointer: *mut c_void, room: usize, value: u32, words: usize, stream: Option<aclrtStream>) -> Result<()> {
    let (address, len) = (address_of(pointer, "ptr")?, words.saturating_mul(size_of::<u32>()));
    require!(pointer.cast::<u32>().is_aligned(), ACL_ERROR_INVALID_PARAM, "{address:#x} is not aligned to 4 bytes");
    require!(len <= room, ACL_ERROR_INVALID_PARAM, "{words} words exceed memSize {room}");
    let place = Place::of(address);
    require!(place != Place::Pageable, ACL_ERROR_INVALID_PARAM, "{address:#x} is not device or pinned memory");
    let fill = Fill { range: Range::new(address, len), pattern: value.to_ne_bytes() };
    match stream.map(stream::for_submission).transpose()?.filter(|stream| place.is_device() || stream.is_recording()) {
        Some(stream) => stream.submit(Arc::new(fill)).map(drop),
        None => check_immediate().and_then(|()| fill.run_now(HostMemory::NONE)),
    }
}

/// Fills `count` 32-bit words of device or pinned memory.
///
/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemsetD32(ptr: *mut c_void, memSize: usize, value: u32, count: usize) -> aclError {
    boundary("aclrtMemsetD32", || fill_words(ptr, memSize, value, count, None))
}

/// Inferred: the published tables do not list the signature.
#[unsafe(no_mangle)]
pub extern "C" fn aclrtMemsetD32Async(
    ptr: *mut c_void,
    memSize: usize,
    value: u32,
    count: usize,
    stream: aclrtStream,
) -> aclError {
    boundary("aclrtMemsetD32Async", || fill_words(ptr, memSize, value, count, Some(stream)))
}

//! Bufs, which pass through queues without a copy. They exist in the device run mode only.
//!
//! Header: acl/acl_tdt_queue.h

use std::sync::Arc;

use parking_lot::Mutex;

use super::queue::until;
use crate::prelude::*;
use runtime::machine::{RunMode, machine};
use runtime::queue::{self, Buf, USER_DATA_BYTES};
use runtime::table::Table;

const MAX_BYTES: usize = 4 << 30;
const MAX_CHAIN: usize = 128;

pub type acltdtBuf = *mut c_void;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtAllocBufType {
    ACL_TDT_NORMAL_MEM = 0,
    ACL_TDT_DVPP_MEM = 1,
}

/// A buf that the program holds. Each member of a chain has a handle of its own.
struct BufEntry {
    buf: Buf,
    followers: Vec<usize>,
    is_follower: bool,
}

static BUFS: Table<Mutex<BufEntry>> = Table::new("buf", ACL_ERROR_RT_PARAM_INVALID);

fn require_board() -> Result<()> {
    if machine()?.run_mode == RunMode::Host {
        return Err(Error::new(ACL_ERROR_FEATURE_UNSUPPORTED, "bufs do not exist in the host run mode")
            .with_solution("Use acltdtEnqueueData and acltdtDequeueData, or set SOFTACL_RUN_MODE=device."));
    }
    Ok(())
}

fn entry(handle: acltdtBuf) -> Result<Arc<Mutex<BufEntry>>> {
    require_board()?;
    BUFS.get(handle)
}

fn issue(mut buf: Buf, is_follower: bool) -> usize {
    let followers = std::mem::take(&mut buf.chain).into_iter().map(|follower| issue(follower, true)).collect();
    BUFS.insert(Mutex::new(BufEntry { buf, followers, is_follower }))
}

/// A buf that is in no other's chain, and the handles of its own chain.
fn head(handle: acltdtBuf) -> Result<(Buf, Vec<usize>)> {
    let entry = entry(handle)?;
    let entry = entry.lock();
    require!(!entry.is_follower, ACL_ERROR_RT_PARAM_INVALID, "the buf is in a chain, and goes with its head");
    Ok((entry.buf.clone(), entry.followers.clone()))
}

fn retire(handle: acltdtBuf, followers: &[usize]) -> Result<()> {
    followers.iter().chain([&handle.addr()]).try_for_each(|&handle| BUFS.remove(handle).map(drop))
}

/// Its valid length starts at 0.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtAllocBuf(size: usize, r#type: u32, buf: Out<acltdtBuf>) -> aclError {
    boundary("acltdtAllocBuf", || {
        buf.set("buf", || {
            Enum::<acltdtAllocBufType>::from_raw(r#type as i32).get("type")?;
            require_board()?;
            require!(
                (1..=MAX_BYTES).contains(&size),
                ACL_ERROR_INVALID_PARAM,
                "size {size} is outside 1..={MAX_BYTES}"
            );
            Ok(issue(Buf::new(queue::current_device()?, size)?, false) as acltdtBuf)
        })
    })
}

/// Frees its chain too. A data area lasts until its last handle is freed.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtFreeBuf(buf: acltdtBuf) -> aclError {
    boundary("acltdtFreeBuf", || retire(buf, &head(buf)?.1))
}

/// Gives the buf and its chain to the queue. At the timeout it returns `ACL_ERROR_FAILURE`, and the caller keeps them.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtEnqueue(qid: u32, buf: acltdtBuf, timeout: i32) -> aclError {
    boundary("acltdtEnqueue", || {
        let (mut item, followers) = head(buf)?;
        item.chain =
            followers.iter().map(|&follower| Ok(BUFS.get(follower)?.lock().buf.clone())).collect::<Result<_>>()?;
        queue::push(qid, &item, until(timeout)).map_err(timeout_as_failure)?;
        retire(buf, &followers)
    })
}

/// The caller must free the buf. At the timeout it returns `ACL_ERROR_FAILURE`.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtDequeue(qid: u32, buf: Out<acltdtBuf>, timeout: i32) -> aclError {
    boundary("acltdtDequeue", || {
        require_board()?;
        buf.set("buf", || Ok(issue(queue::pop(qid, until(timeout)).map_err(timeout_as_failure)?, false) as acltdtBuf))
    })
}

fn timeout_as_failure(error: Error) -> Error {
    match error.code {
        ACL_ERROR_RT_QUEUE_FULL | ACL_ERROR_RT_QUEUE_EMPTY => error.with_code(ACL_ERROR_FAILURE),
        _ => error,
    }
}

/// The address and the capacity of the data area.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetBufData(buf: acltdtBuf, dataPtr: Out<*mut c_void>, size: Out<usize>) -> aclError {
    boundary("acltdtGetBufData", || {
        let entry = entry(buf)?;
        dataPtr.set("dataPtr", || Ok(entry.lock().buf.address() as *mut c_void))?;
        size.set("size", || Ok(entry.lock().buf.capacity()))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetBufDataLen(buf: acltdtBuf, len: Out<usize>) -> aclError {
    boundary("acltdtGetBufDataLen", || entry(buf).and_then(|entry| len.set("len", || Ok(entry.lock().buf.len))))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtSetBufDataLen(buf: acltdtBuf, len: usize) -> aclError {
    boundary("acltdtSetBufDataLen", || {
        let entry = entry(buf)?;
        let buf = &mut entry.lock().buf;
        require!(
            len <= buf.capacity(),
            ACL_ERROR_RT_PARAM_INVALID,
            "len {len} exceeds the capacity {}",
            buf.capacity()
        );
        buf.len = len;
        Ok(())
    })
}

fn user_part(offset: usize, size: usize) -> Result<std::ops::Range<usize>> {
    let end = offset.saturating_add(size);
    require!(
        end <= USER_DATA_BYTES,
        ACL_ERROR_INVALID_PARAM,
        "offset {offset} and size {size} exceed {USER_DATA_BYTES} bytes"
    );
    Ok(offset..end)
}

/// Reads from the 96 bytes of user data.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetBufUserData(buf: acltdtBuf, dataPtr: Out<c_void>, size: usize, offset: usize) -> aclError {
    boundary("acltdtGetBufUserData", || {
        let entry = entry(buf)?;
        dataPtr.cast().required("dataPtr")?.write_all(&entry.lock().buf.user_data[user_part(offset, size)?]);
        Ok(())
    })
}

/// Writes into the 96 bytes of user data.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtSetBufUserData(buf: acltdtBuf, dataPtr: In<c_void>, size: usize, offset: usize) -> aclError {
    boundary("acltdtSetBufUserData", || {
        let (entry, part) = (entry(buf)?, user_part(offset, size)?);
        entry.lock().buf.user_data[part].copy_from_slice(dataPtr.cast().slice(size, "dataPtr")?);
        Ok(())
    })
}

/// A new handle on the same data area, with a copy of the valid length and the user data.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCopyBufRef(buf: acltdtBuf, newBuf: Out<acltdtBuf>) -> aclError {
    boundary("acltdtCopyBufRef", || {
        entry(buf).and_then(|entry| newBuf.set("newBuf", || Ok(issue(entry.lock().buf.clone(), false) as acltdtBuf)))
    })
}

/// A chain has at most 128 bufs, its head included.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtAppendBufChain(headBuf: acltdtBuf, buf: acltdtBuf) -> aclError {
    // Keeps two threads from chaining the same buf.
    static CHAINING: Mutex<()> = Mutex::new(());
    boundary("acltdtAppendBufChain", || {
        let _chaining = CHAINING.lock();
        let (chain, own_chain) = (head(headBuf)?.1, head(buf)?.1);
        require!(headBuf != buf && own_chain.is_empty(), ACL_ERROR_RT_PARAM_INVALID, "the buf is in a chain already");
        require!(chain.len() + 1 < MAX_CHAIN, ACL_ERROR_RT_PARAM_INVALID, "the chain has {MAX_CHAIN} bufs already");
        BUFS.get(buf)?.lock().is_follower = true;
        BUFS.get(headBuf)?.lock().followers.push(buf.addr());
        Ok(())
    })
}

/// Counts the head.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetBufChainNum(headBuf: acltdtBuf, num: Out<u32>) -> aclError {
    boundary("acltdtGetBufChainNum", || {
        head(headBuf).and_then(|(_, followers)| num.set("num", || Ok(followers.len() as u32 + 1)))
    })
}

/// Index 0 is the head. The result is borrowed.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetBufFromChain(headBuf: acltdtBuf, index: u32, buf: Out<acltdtBuf>) -> aclError {
    boundary("acltdtGetBufFromChain", || {
        let chain = [vec![headBuf.addr()], head(headBuf)?.1].concat();
        let missing = || Error::rt_invalid_param(format!("index {index} is outside the chain of {}", chain.len()));
        buf.set("buf", || chain.get(index as usize).map(|&handle| handle as acltdtBuf).ok_or_else(missing))
    })
}

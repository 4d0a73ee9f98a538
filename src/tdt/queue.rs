//! Queues. Timeouts are in milliseconds: -1 waits for ever, and 0 tries once.
//!
//! Header: acl/acl_tdt_queue.h

use parking_lot::Mutex;

use super::read_field;
use crate::args::write_field;
use crate::prelude::*;
use runtime::memory::{self, Range};
use runtime::queue::{self, Buf, USER_DATA_BYTES, Until};
use runtime::table::Table;
use runtime::wait_queue::Deadline;

pub const ACL_TDT_QUEUE_PERMISSION_MANAGE: u32 = 1;
pub const ACL_TDT_QUEUE_PERMISSION_DEQUEUE: u32 = 2;
pub const ACL_TDT_QUEUE_PERMISSION_ENQUEUE: u32 = 4;
const DEFAULT_DEPTH: u32 = 8;
const MAX_NAME_BYTES: usize = 127;

#[repr(i32)]
#[derive(Clone, Copy, Debug, PartialEq, CheckedBitPattern)]
pub enum acltdtQueueAttrType {
    ACL_TDT_QUEUE_NAME_PTR = 0,
    ACL_TDT_QUEUE_DEPTH_UINT32 = 1,
}

pub struct tagMemQueueAttr;
pub type acltdtQueueAttr = tagMemQueueAttr;

#[derive(Clone, Copy)]
struct Attributes {
    /// Ends in a zero. The program may hold its address.
    name: [u8; MAX_NAME_BYTES + 1],
    depth: u32,
}

const DEFAULTS: Attributes = Attributes { name: [0; MAX_NAME_BYTES + 1], depth: DEFAULT_DEPTH };
static ATTRIBUTES: Table<Mutex<Attributes>> = Table::new("attr", ACL_ERROR_INVALID_PARAM);

/// No name, and a depth of 8.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateQueueAttr() -> *mut acltdtQueueAttr {
    boundary_or("acltdtCreateQueueAttr", std::ptr::null_mut(), || Ok(ATTRIBUTES.create(Mutex::new(DEFAULTS))))
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyQueueAttr(attr: *const acltdtQueueAttr) -> aclError {
    boundary("acltdtDestroyQueueAttr", || ATTRIBUTES.remove(attr).map(drop))
}

/// For the name, `param` points to a `char *`, whose text is copied.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtSetQueueAttr(
    attr: *mut acltdtQueueAttr,
    r#type: Enum<acltdtQueueAttrType>,
    len: usize,
    param: In<c_void>,
) -> aclError {
    boundary("acltdtSetQueueAttr", || {
        let attributes = ATTRIBUTES.get(attr)?;
        match r#type.get("type")? {
            acltdtQueueAttrType::ACL_TDT_QUEUE_DEPTH_UINT32 => attributes.lock().depth = read_field(param, len)?,
            acltdtQueueAttrType::ACL_TDT_QUEUE_NAME_PTR => {
                let pointer: In<c_char> = param.sized(len, "param")?;
                let name = pointer.c_str("the name")?.to_bytes();
                require!(
                    name.len() <= MAX_NAME_BYTES,
                    ACL_ERROR_INVALID_PARAM,
                    "the name is over {MAX_NAME_BYTES} bytes long"
                );
                attributes.lock().name = std::array::from_fn(|index| name.get(index).copied().unwrap_or(0));
            }
        }
        Ok(())
    })
}

/// The name is a pointer into `attr`.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGetQueueAttr(
    attr: *const acltdtQueueAttr,
    r#type: Enum<acltdtQueueAttrType>,
    len: usize,
    paramRetSize: Out<usize>,
    param: Out<c_void>,
) -> aclError {
    boundary("acltdtGetQueueAttr", || {
        let attributes = ATTRIBUTES.get(attr)?;
        let attributes = attributes.lock();
        match r#type.get("type")? {
            acltdtQueueAttrType::ACL_TDT_QUEUE_NAME_PTR => {
                write_field(attributes.name.as_ptr(), len, paramRetSize, param)
            }
            acltdtQueueAttrType::ACL_TDT_QUEUE_DEPTH_UINT32 => write_field(attributes.depth, len, paramRetSize, param),
        }
    })
}

/// `attr` may be NULL. A queue of depth n, from 2 to 8192, holds n items.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateQueue(attr: *const acltdtQueueAttr, qid: Out<u32>) -> aclError {
    boundary("acltdtCreateQueue", || {
        qid.set("qid", || {
            let Attributes { name, depth } = if attr.is_null() { DEFAULTS } else { *ATTRIBUTES.get(attr)?.lock() };
            let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
            queue::create(queue::current_device()?, name, depth as usize)
        })
    })
}

/// Discards its items. A queue at either end of a bound route is refused.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyQueue(qid: u32) -> aclError {
    boundary("acltdtDestroyQueue", || queue::check(queue::current_device()?, qid).and_then(|()| queue::destroy(qid)))
}

pub(super) fn until(timeout: i32) -> Until<'static> {
    Until::Deadline(Deadline::after_millis(timeout))
}

fn check_sizes(data: usize, user_data: usize) -> Result<()> {
    require!(data > 0, ACL_ERROR_INVALID_PARAM, "dataSize must not be 0");
    require!(
        user_data <= USER_DATA_BYTES,
        ACL_ERROR_RT_PARAM_INVALID,
        "userDataSize {user_data} exceeds {USER_DATA_BYTES}"
    );
    Ok(())
}

/// Queues a copy of host or device memory, with up to 96 bytes of user data.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acltdtEnqueueData(
    qid: u32,
    data: *const c_void,
    dataSize: usize,
    userData: In<c_void>,
    userDataSize: usize,
    timeout: i32,
    _rsv: u32,
) -> aclError {
    boundary("acltdtEnqueueData", || {
        let range = Range::new(address_of(data, "data")?, dataSize);
        check_sizes(dataSize, userDataSize)?;
        let device = queue::current_device()?;
        queue::check(device, qid)?;
        // SAFETY: the C caller's contract: host memory is valid for `dataSize` bytes.
        let mut buf = Buf::copy_of(device, &unsafe { range.resolve_or_host() }?)?;
        if !userData.is_null() {
            buf.user_data[..userDataSize].copy_from_slice(userData.cast().slice(userDataSize, "userData")?);
        }
        queue::push(qid, &buf, until(timeout))
    })
}

/// Copies one whole item out. If it does not fit, it stays queued and `retDataSize` says what is needed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acltdtDequeueData(
    qid: u32,
    data: *mut c_void,
    dataSize: usize,
    retDataSize: Out<usize>,
    userData: Out<c_void>,
    userDataSize: usize,
    timeout: i32,
) -> aclError {
    boundary("acltdtDequeueData", || {
        let (address, size) = (address_of(data, "data")?, retDataSize.required("retDataSize")?);
        check_sizes(dataSize, userDataSize)?;
        queue::check(queue::current_device()?, qid)?;
        let mut target = None;
        let buf = queue::pop_if(qid, until(timeout), |&Buf { len, .. }| {
            size.write(len);
            require!(
                len <= dataSize,
                ACL_ERROR_RT_PARAM_INVALID,
                "the item has {len} bytes, and dataSize is {dataSize}"
            );
            // SAFETY: the C caller's contract: host memory is valid for `dataSize` bytes.
            target = Some(unsafe { Range::new(address, len).resolve_or_host() }?);
            Ok(())
        })?;
        let bytes = buf.valid_bytes()?;
        target.inspect(|target| target.copy_from(&bytes));
        memory::announce_write();
        userData.cast().optional().inspect(|target| target.write_all(&buf.user_data[..userDataSize]));
        Ok(())
    })
}

fn unshared() -> Result<()> {
    Err(Error::new(ACL_ERROR_FEATURE_UNSUPPORTED, "queues cannot be shared between processes"))
}

/// Refuses: queues are not shared between processes, as on current cards.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtGrantQueue(_qid: u32, _pid: i32, _permission: u32, _timeout: i32) -> aclError {
    boundary("acltdtGrantQueue", unshared)
}

/// Refuses: queues are not shared between processes, as on current cards.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtAttachQueue(_qid: u32, _timeout: i32, permission: Out<u32>) -> aclError {
    boundary("acltdtAttachQueue", || permission.required("permission").and_then(|_| unshared()))
}

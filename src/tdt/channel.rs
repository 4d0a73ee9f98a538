//! Channels. Timeouts are in milliseconds: -1 waits for ever, and 0 tries once.
//!
//! Header: acl/acl_tdt.h

use super::dataset::{DATASETS, Dataset, ITEMS, Item, acltdtDataset, acltdtTensorType};
use crate::prelude::*;
use runtime::channel::Channel;
use runtime::machine::device;
use runtime::memory::Range;
use runtime::table::Table;
use runtime::{context, setup};
use sys::pages::Pages;

pub struct acltdtChannelHandle;

static CHANNELS: Table<Channel<Vec<Item>>> = Table::new("channel", ACL_ERROR_INVALID_PARAM);

fn create(device_id: u32, name: In<c_char>, capacity: Option<usize>) -> Result<*mut acltdtChannelHandle> {
    let name = name.c_str("name")?.to_bytes();
    Ok(CHANNELS.create(Channel::new(device(device_id)?, name, capacity)?))
}

/// One FIFO of 2 to 8192 datasets, from which the host receives what it has sent. NULL on failure.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateChannelWithCapacity(
    deviceId: u32,
    name: In<c_char>,
    capacity: usize,
) -> *mut acltdtChannelHandle {
    boundary_or("acltdtCreateChannelWithCapacity", std::ptr::null_mut(), || create(deviceId, name, Some(capacity)))
}

/// The older kind, which the A2 family lacks. It can receive only if its name starts with `TF_RECEIVE_`.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCreateChannel(deviceId: u32, name: In<c_char>) -> *mut acltdtChannelHandle {
    boundary_or("acltdtCreateChannel", std::ptr::null_mut(), || create(deviceId, name, None))
}

/// Wakes the threads that wait on the channel.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtDestroyChannel(handle: *mut acltdtChannelHandle) -> aclError {
    boundary("acltdtDestroyChannel", || CHANNELS.remove(handle).map(|channel| channel.stop()))
}

/// Wakes the receiver of a channel without a capacity, and does nothing to any other.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtStopChannel(handle: *mut acltdtChannelHandle) -> aclError {
    boundary("acltdtStopChannel", || {
        let channel = CHANNELS.get(handle)?;
        if channel.is_legacy {
            channel.stop();
        }
        Ok(())
    })
}

/// Discards the queued datasets.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtCleanChannel(handle: *mut acltdtChannelHandle) -> aclError {
    boundary("acltdtCleanChannel", || CHANNELS.get(handle)?.clear())
}

#[unsafe(no_mangle)]
pub extern "C" fn acltdtQueryChannelSize(handle: *const acltdtChannelHandle, size: Out<usize>) -> aclError {
    boundary("acltdtQueryChannelSize", || size.set("size", || CHANNELS.get(handle)?.queued()))
}

/// Copies the payloads before it returns.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn acltdtSendTensor(
    handle: *const acltdtChannelHandle,
    dataset: *const acltdtDataset,
    timeout: i32,
) -> aclError {
    boundary("acltdtSendTensor", || {
        let (channel, items) = (CHANNELS.get(handle)?, DATASETS.get(dataset)?.lock().items.clone());
        // SAFETY: the C caller's contract: the items' data is still valid.
        let copies = items.into_iter().map(|item| unsafe { copy(&*ITEMS.get(item)?) }).collect::<Result<_>>()?;
        channel.send(copies, timeout)
    })
}

/// # Safety
/// The item's data must be valid if it is in ordinary host memory.
unsafe fn copy(item: &Item) -> Result<Item> {
    use acltdtTensorType::*;
    let Item { kind, data_type, data: Range { address, len }, .. } = *item;
    let can_be_sent =
        matches!(kind, ACL_TENSOR_DATA_TENSOR | ACL_TENSOR_DATA_END_OF_SEQUENCE | ACL_TENSOR_DATA_ABNORMAL);
    require!(can_be_sent, ACL_ERROR_INVALID_PARAM, "an item of type {kind:?} cannot be sent");
    require!(address != 0 || len == 0, ACL_ERROR_INVALID_PARAM, "an item has {len} bytes at NULL");
    let pages = Pages::new(len)
        .ok_or_else(|| Error::new(ACL_ERROR_BAD_ALLOC, format!("the host has no room for {len} bytes")))?;
    let mut data = Range::default();
    if len > 0 {
        data = Range::new(pages.address(), len);
        // SAFETY: the caller's contract, and `pages` has that length.
        unsafe { data.resolve_or_host()?.copy_from(&item.data.resolve_or_host()?) };
    }
    Ok(Item { kind, dims: item.dims.clone(), data_type, data, copy: Some(pages) })
}

/// The items replace those of an earlier receive, and last until the next one or the dataset's end.
#[unsafe(no_mangle)]
pub extern "C" fn acltdtReceiveTensor(
    handle: *const acltdtChannelHandle,
    dataset: *mut acltdtDataset,
    timeout: i32,
) -> aclError {
    boundary("acltdtReceiveTensor", || {
        let (channel, dataset) = (CHANNELS.get(handle)?, DATASETS.get(dataset)?);
        let is_usable = |dataset: &Dataset| dataset.items.is_empty() || (dataset.is_received && !channel.is_legacy);
        require!(is_usable(&dataset.lock()), ACL_ERROR_INVALID_PARAM, "the dataset holds items already");
        if !channel.is_legacy && context::peek().is_none() {
            setup::use_default_context(channel.device)?;
        }
        let items = channel.receive(timeout)?.into_iter().map(|item| ITEMS.insert(item)).collect();
        *dataset.lock() = Dataset { items, is_received: true };
        Ok(())
    })
}

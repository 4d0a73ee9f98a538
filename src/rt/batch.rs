//! Batches of copies, which all go to the device or all come from it.
//!
//! Header: acl/acl_rt.h

use super::memory::{aclrtMemLocation, aclrtMemLocationType};
use crate::prelude::*;
use runtime::copy::Transfer;
use runtime::memory::{Direction, HostMemory};
use runtime::{context, stream};

#[repr(C)]
pub struct aclrtMemcpyBatchAttr {
    pub dstLoc: aclrtMemLocation,
    pub srcLoc: aclrtMemLocation,
    pub rsv: [u8; 16],
}

struct Batch {
    targets: In<*mut c_void>,
    rooms: In<usize>,
    sources: In<*mut c_void>,
    sizes: In<usize>,
    count: usize,
    attributes: In<aclrtMemcpyBatchAttr>,
    /// The first item of each attribute.
    starts: In<usize>,
    attribute_count: usize,
}

impl Batch {
    fn new(
        pointers: [Out<*mut c_void>; 2],
        lengths: [Out<usize>; 2],
        count: usize,
        attributes: Out<aclrtMemcpyBatchAttr>,
        starts: Out<usize>,
        attribute_count: usize,
    ) -> Self {
        let [targets, sources] = pointers.map(|array| array.as_input());
        let [rooms, sizes] = lengths.map(|array| array.as_input());
        Self {
            targets,
            rooms,
            sources,
            sizes,
            count,
            attributes: attributes.as_input(),
            starts: starts.as_input(),
            attribute_count,
        }
    }

    /// Checks every item before it copies any. `None` for the stream copies at once.
    ///
    /// # Safety
    /// Items in ordinary host memory must be valid for their sizes.
    unsafe fn perform(&self, fail_index: Out<usize>, stream: Option<aclrtStream>) -> Result<()> {
        let fail_index = fail_index.required("failIndex")?;
        fail_index.write(usize::MAX);
        let items = self.items()?;
        if items.is_empty() {
            return Ok(());
        }
        let directions = self.directions()?;
        context::current()?;
        let stream = stream.map(stream::for_submission).transpose()?;
        let common = directions[items[0].0];
        for &(index, transfer) in &items {
            let (stated, actual) = (directions[index], transfer.direction());
            if stated != actual
                || stated != common
                || !matches!(actual, Direction::HostToDevice | Direction::DeviceToHost)
            {
                fail_index.write(index);
                let cause = format!("item {index} is {actual:?}, and its attribute says {stated:?}");
                return Err(
                    Error::rt_invalid_param(cause).with_solution("A batch goes all to the device, or all to the host.")
                );
            }
        }
        items.iter().try_for_each(|(_, transfer)| {
            let extents = transfer.extents();
            // SAFETY: the caller's contract.
            let host = unsafe { HostMemory::new(&extents) };
            stream.as_ref().map_or_else(|| transfer.run_now(host), |stream| transfer.submit(stream, common, host))
        })
    }

    /// The items that are not empty, with their indexes.
    fn items(&self) -> Result<Vec<(usize, Transfer)>> {
        require!(self.count > 0, ACL_ERROR_INVALID_PARAM, "numBatches must not be 0");
        require!(self.attribute_count > 0, ACL_ERROR_INVALID_PARAM, "numAttrs must not be 0");
        self.starts.slice(self.attribute_count, "attrsIndexes")?;
        let is_clear =
            self.attributes.slice(self.attribute_count, "attrs")?.iter().all(|attribute| attribute.rsv == [0; 16]);
        require!(is_clear, ACL_ERROR_INVALID_PARAM, "the reserved bytes of attrs must be 0");
        let (targets, sources) = (self.targets.slice(self.count, "dsts")?, self.sources.slice(self.count, "srcs")?);
        let (rooms, sizes) = (self.rooms.slice(self.count, "destMaxs")?, self.sizes.slice(self.count, "sizes")?);
        let item = |index: usize| {
            let (size, room) = (sizes[index], rooms[index]);
            require!(size <= room, ACL_ERROR_INVALID_PARAM, "size {size} of item {index} exceeds its destMax {room}");
            let (target, source) =
                (address_of(targets[index], "an item of dsts")?, address_of(sources[index], "an item of srcs")?);
            Ok((index, Transfer::linear(target, source, size)))
        };
        (0..self.count).filter(|&index| sizes[index] > 0).map(item).collect()
    }

    /// The direction that the attributes state for each item.
    fn directions(&self) -> Result<Vec<Direction>> {
        let starts = self.starts.slice(self.attribute_count, "attrsIndexes")?;
        let rises = starts[0] == 0 && starts.iter().chain([&self.count]).is_sorted_by(|before, after| before < after);
        require!(rises, ACL_ERROR_RT_PARAM_INVALID, "attrsIndexes must start at 0, rise, and stay below numBatches");
        let attributes = self.attributes.slice(self.attribute_count, "attrs")?;
        Ok((0..self.count)
            .map(|index| stated(&attributes[starts.partition_point(|&start| start <= index) - 1]))
            .collect())
    }
}

fn stated(attribute: &aclrtMemcpyBatchAttr) -> Direction {
    let is_device = |location: &aclrtMemLocation| {
        location.r#type.known().map(|kind| kind == aclrtMemLocationType::ACL_MEM_LOCATION_TYPE_DEVICE)
    };
    match is_device(&attribute.srcLoc).zip(is_device(&attribute.dstLoc)) {
        Some((source, target)) => Direction::between(source, target),
        None => Direction::Unstated,
    }
}

/// Attribute `k` covers the items from `attrsIndexes[k]` on. `failIndex` names an item with the wrong direction.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpyBatch(
    dsts: Out<*mut c_void>,
    destMaxs: Out<usize>,
    srcs: Out<*mut c_void>,
    sizes: Out<usize>,
    numBatches: usize,
    attrs: Out<aclrtMemcpyBatchAttr>,
    attrsIndexes: Out<usize>,
    numAttrs: usize,
    failIndex: Out<usize>,
) -> aclError {
    let batch = Batch::new([dsts, srcs], [destMaxs, sizes], numBatches, attrs, attrsIndexes, numAttrs);
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpyBatch", || unsafe { batch.perform(failIndex, None) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn aclrtMemcpyBatchAsync(
    dsts: Out<*mut c_void>,
    destMaxs: Out<usize>,
    srcs: Out<*mut c_void>,
    sizes: Out<usize>,
    numBatches: usize,
    attrs: Out<aclrtMemcpyBatchAttr>,
    attrsIndexes: Out<usize>,
    numAttrs: usize,
    failIndex: Out<usize>,
    stream: aclrtStream,
) -> aclError {
    let batch = Batch::new([dsts, srcs], [destMaxs, sizes], numBatches, attrs, attrsIndexes, numAttrs);
    // SAFETY: the C caller's contract.
    boundary("aclrtMemcpyBatchAsync", || unsafe { batch.perform(failIndex, Some(stream)) })
}

//! Loading and unloading models.
//!
//! Header: acl/acl_mdl.h

use super::queue_items::ITEM_FORMAT;
use crate::plugins::LOADER;
use crate::prelude::*;
use models::manager::engine::Sizes;
use models::manager::load::{LoadOptions, load, query_sizes};
use models::manager::queue_bindings::QueueBindings;
use models::manager::queued::load_with_queues;
use models::manager::registry;
use models::manager::source::Source;
use runtime::memory::Range;

#[repr(C)]
#[derive(Default)]
pub struct aclmdlExeOMDesc {
    pub workSize: usize,
    pub weightSize: usize,
    pub modelDescSize: usize,
    pub kernelSize: usize,
    pub kernelArgsSize: usize,
    pub staticTaskSize: usize,
    pub dynamicTaskSize: usize,
    pub fifoTaskSize: usize,
    pub reserved: [usize; 8],
}

pub(super) fn file_source(path: &In<c_char>) -> Result<Source<'_>> {
    path.path("modelPath").map(|path| Source::file(path, LOADER))
}

pub(super) fn memory_source(model: &In<u8>, size: usize) -> Result<Source<'_>> {
    require!(size > 0, ACL_ERROR_INVALID_PARAM, "modelSize must not be 0");
    model.slice(size, "model").map(|image| Source::memory(image, LOADER))
}

/// `None` for a null address, which leaves the allocation to the runtime.
pub(super) fn lent(address: *mut c_void, size: usize) -> Option<Range> {
    (!address.is_null()).then(|| Range::new(address as usize, size))
}

pub(super) fn lending(work: Option<Range>, weights: Option<Range>) -> LoadOptions {
    LoadOptions { work, weights, ..LoadOptions::default() }
}

pub(super) fn queue_bindings(
    inputs: In<u32>,
    input_count: usize,
    outputs: In<u32>,
    output_count: usize,
) -> Result<QueueBindings> {
    QueueBindings::plain(inputs.slice(input_count, "inputQ")?, outputs.slice(output_count, "outputQ")?, &ITEM_FORMAT)
}

pub(super) fn write_sizes(work: Out<usize>, weight: Out<usize>, query: impl FnOnce() -> Result<Sizes>) -> Result<()> {
    let (work, weight) = (work.required("workSize")?, weight.required("weightSize")?);
    let sizes = query()?;
    work.write(sizes.work);
    weight.write(sizes.weights);
    Ok(())
}

fn load_into(id: Out<u32>, source: Source<'_>, options: &LoadOptions) -> Result<()> {
    id.set("modelId", || load(source, options).map(registry::insert))
}

/// External weights are found in `weight/` beside the file.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromFile(modelPath: In<c_char>, modelId: Out<u32>) -> aclError {
    boundary("aclmdlLoadFromFile", || load_into(modelId, file_source(&modelPath)?, &LoadOptions::default()))
}

/// The image may be freed after the call.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromMem(model: In<c_void>, modelSize: usize, modelId: Out<u32>) -> aclError {
    boundary("aclmdlLoadFromMem", || {
        load_into(modelId, memory_source(&model.cast(), modelSize)?, &LoadOptions::default())
    })
}

/// Lends the model its work and weight memory until it is unloaded. Either pointer may be NULL.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromFileWithMem(
    modelPath: In<c_char>,
    modelId: Out<u32>,
    workPtr: *mut c_void,
    workSize: usize,
    weightPtr: *mut c_void,
    weightSize: usize,
) -> aclError {
    let options = lending(lent(workPtr, workSize), lent(weightPtr, weightSize));
    boundary("aclmdlLoadFromFileWithMem", || load_into(modelId, file_source(&modelPath)?, &options))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromMemWithMem(
    model: In<c_void>,
    modelSize: usize,
    modelId: Out<u32>,
    workPtr: *mut c_void,
    workSize: usize,
    weightPtr: *mut c_void,
    weightSize: usize,
) -> aclError {
    let options = lending(lent(workPtr, workSize), lent(weightPtr, weightSize));
    boundary("aclmdlLoadFromMemWithMem", || load_into(modelId, memory_source(&model.cast(), modelSize)?, &options))
}

/// Runs that are queued or under way keep the model alive until they end.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlUnload(modelId: u32) -> aclError {
    boundary("aclmdlUnload", || registry::unload(modelId))
}

/// The blocks that a load with lent memory needs on this machine. A range model's work size is 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlQuerySize(fileName: In<c_char>, workSize: Out<usize>, weightSize: Out<usize>) -> aclError {
    boundary("aclmdlQuerySize", || write_sizes(workSize, weightSize, || query_sizes(file_source(&fileName)?)))
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlQuerySizeFromMem(
    model: In<c_void>,
    modelSize: usize,
    workSize: Out<usize>,
    weightSize: Out<usize>,
) -> aclError {
    boundary("aclmdlQuerySizeFromMem", || {
        write_sizes(workSize, weightSize, || query_sizes(memory_source(&model.cast(), modelSize)?))
    })
}

/// Inferred: the sizes of `aclmdlQuerySize`. The other parts belong to another chip family, and are 0.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlQueryExeOMDesc(fileName: In<c_char>, mdlPartitionSize: Out<aclmdlExeOMDesc>) -> aclError {
    boundary("aclmdlQueryExeOMDesc", || {
        mdlPartitionSize.set("mdlPartitionSize", || {
            let Sizes { work, weights } = query_sizes(file_source(&fileName)?)?;
            Ok(aclmdlExeOMDesc { workSize: work, weightSize: weights, ..aclmdlExeOMDesc::default() })
        })
    })
}

/// Binds each input and output to a queue; an output queue of 0xFFFFFFFF discards. The model then runs by itself.
#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromFileWithQ(
    modelPath: In<c_char>,
    modelId: Out<u32>,
    inputQ: In<u32>,
    inputQNum: usize,
    outputQ: In<u32>,
    outputQNum: usize,
) -> aclError {
    boundary("aclmdlLoadFromFileWithQ", || {
        let queues = queue_bindings(inputQ, inputQNum, outputQ, outputQNum)?;
        modelId.set("modelId", || load_with_queues(file_source(&modelPath)?, &LoadOptions::default(), queues))
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn aclmdlLoadFromMemWithQ(
    model: In<c_void>,
    modelSize: usize,
    modelId: Out<u32>,
    inputQ: In<u32>,
    inputQNum: usize,
    outputQ: In<u32>,
    outputQNum: usize,
) -> aclError {
    boundary("aclmdlLoadFromMemWithQ", || {
        let queues = queue_bindings(inputQ, inputQNum, outputQ, outputQNum)?;
        modelId.set("modelId", || {
            load_with_queues(memory_source(&model.cast(), modelSize)?, &LoadOptions::default(), queues)
        })
    })
}

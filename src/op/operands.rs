//! Decodes the descs and the buffers of a single-operator call.

use std::ffi::c_int;

use eager::aclop::{Invocation, Operand, Signature};
use runtime::memory::Range;
use runtime::stream;

use super::array::array;
use super::attributes::{self, aclopAttr};
use crate::data_buffer::{DATA_BUFFERS, aclDataBuffer};
use crate::model::tensor_desc::{aclMemType, aclTensorDesc, with_desc};
use crate::prelude::*;

/// An array of handles, and its length.
pub(super) type Descs = (In<*const aclTensorDesc>, c_int);
pub(super) type Buffers = In<*const aclDataBuffer>;

fn decode_each<H: Copy, T>(handles: In<H>, count: c_int, name: &str, decode: fn(H) -> Result<T>) -> Result<Vec<T>> {
    let named = |(index, &handle)| decode(handle).map_err(|error: Error| error.within(format_args!("{name}[{index}]")));
    array(&handles, count, name)?.iter().enumerate().map(named).collect()
}

pub(super) fn operand(desc: *const aclTensorDesc) -> Result<Operand> {
    with_desc(desc, |desc| {
        let settings = &desc.operand;
        let origin = Operand {
            data_type: desc.data_type,
            format: desc.format,
            dims: desc.dims.clone(),
            ranges: desc.shape_range.clone(),
            contents: (!settings.constant.is_empty()).then(|| settings.constant.clone()),
            is_on_host: settings.placement != aclMemType::ACL_MEMTYPE_DEVICE as i32,
        };
        origin.stored_as(settings.storage_format.unwrap_or(desc.format), settings.storage_dims.as_deref())
    })
}

pub(super) fn buffer(handle: *const aclDataBuffer) -> Result<Range> {
    Ok(*DATA_BUFFERS.get(handle)?.lock())
}

pub(super) fn signature(
    opType: In<c_char>,
    inputs: Descs,
    outputs: Descs,
    attr: *const aclopAttr,
) -> Result<Signature> {
    let mut outputs = decode_each(outputs.0, outputs.1, "outputDesc", operand)?;
    outputs.iter_mut().for_each(|output| output.contents = None);
    Ok(Signature {
        op_type: opType.text("opType")?.into_owned(),
        inputs: decode_each(inputs.0, inputs.1, "inputDesc", operand)?,
        outputs,
        attributes: attributes::copy_of(attr)?,
    })
}

pub(super) fn input_buffers(signature: &Signature, inputs: Buffers) -> Result<Vec<Range>> {
    decode_each(inputs, signature.inputs.len() as c_int, "inputs", buffer)
}

/// Copies the elements of an input from a buffer in host memory.
pub(super) fn read_contents(index: usize, input: &mut Operand, buffer: Range) -> Result<()> {
    let Ok(needed) = input.bytes() else { return Ok(()) };
    let (name, given) = (format!("inputs[{index}]"), buffer.len);
    require!(needed <= given, ACL_ERROR_INVALID_PARAM, "{name} needs {needed} bytes, but its buffer has {given}");
    // SAFETY: the program has put this address and size in a data buffer, for this call to read.
    let elements = unsafe { In::from_caller(buffer.address as *const u8) };
    let contents = if needed == 0 { Vec::new() } else { elements.span(needed, &name)?.with_bytes(<[u8]>::to_vec) };
    input.contents = Some(contents);
    Ok(())
}

/// Inputs in host memory are copied now, so that the program may change them when the call returns.
pub(super) fn invocation(mut signature: Signature, inputs: Buffers, outputs: Buffers) -> Result<Invocation> {
    let inputs = input_buffers(&signature, inputs)?;
    let outputs = decode_each(outputs, signature.outputs.len() as c_int, "outputs", buffer)?;
    for (index, (input, &buffer)) in signature.inputs.iter_mut().zip(&inputs).enumerate() {
        if input.is_on_host && input.contents.is_none() {
            read_contents(index, input, buffer)?;
        }
    }
    Ok(Invocation { signature, inputs, outputs })
}

pub(super) fn submit(invocation: Invocation, stream: aclrtStream) -> Result<()> {
    invocation.submit(&stream::for_submission(stream)?)
}

/// Runs the operator to its end, and gives the output descs the dims of the results.
pub(super) fn run_and_describe(invocation: Invocation, outputs: Descs, stream: aclrtStream) -> Result<()> {
    let all_dims = invocation.run_and_measure(&stream::for_submission(stream)?)?;
    let mut descs = array(&outputs.0, outputs.1, "outputDesc")?.iter().zip(all_dims);
    descs.try_for_each(|(&desc, dims)| with_desc(desc, |desc| (desc.dims, desc.shape_range) = (dims, Vec::new())))
}

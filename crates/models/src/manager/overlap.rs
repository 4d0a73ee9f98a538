//! Refuses buffers that would make a run overwrite its own results, work memory or weights.

use smallvec::SmallVec;

use super::described::Side;
use super::model::Model;
use super::request::{MAX_INLINE_BUFFERS, Request};
use error::{Error, Result};
use runtime::memory::Range;
use tensor::TensorType;

pub(super) fn overlaps(one: Range, other: Range) -> bool {
    one.address.max(other.address) < one.end().min(other.end())
}

impl Model {
    /// Only the bytes that the outputs fill count. An output may still lie on an input.
    pub(super) fn check_outputs_disjoint(&self, request: &Request<'_>, types: &[TensorType]) -> Result<()> {
        let mut written = SmallVec::<[(Range, usize); 2 * MAX_INLINE_BUFFERS]>::new();
        for (index, (buffer, ty)) in request.outputs.iter().zip(types).enumerate() {
            let tied_buffer =
                self.tied_input(index).and_then(|input| request.inputs.iter().chain(&self.variables).nth(input));
            let tied_buffer =
                tied_buffer.map(|tied_buffer| tied_buffer.address).filter(|&address| address != buffer.address);
            for address in
                tied_buffer.into_iter().chain([buffer.address]).filter(|&address| address != 0 && ty.bytes() > 0)
            {
                let used = Range::new(address, ty.bytes());
                self.check_outside_lent_blocks(Side::Output, index, used)?;
                written.push((used, index));
            }
        }
        written.sort_unstable_by_key(|&(range, index)| (range.address, index));
        match written.array_windows().find(|[(one, _), (next, _)]| overlaps(*one, *next)) {
            Some(&[(one, first), (other, second)]) => {
                Err(overlap(&self.label(Side::Output, first), one, &self.label(Side::Output, second), other))
            }
            None => Ok(()),
        }
    }

    pub(super) fn check_outside_lent_blocks(&self, side: Side, index: usize, used: Range) -> Result<()> {
        for (name, block) in [("the work block", *self.lent_work.lock()), ("the weight block", self.weights.lent)] {
            if let Some(block) = block.filter(|&block| overlaps(block, used)) {
                return Err(overlap(&self.label(side, index), used, name, block));
            }
        }
        Ok(())
    }
}

fn overlap(name: &str, range: Range, other_name: &str, other: Range) -> Error {
    let place = |range: Range| format!("{} bytes at {:#x}", range.len, range.address);
    Error::invalid_param(format!("{name}, {}, overlaps {other_name}, {}", place(range), place(other)))
        .with_solution("Give each output memory of its own, and keep all buffers outside the model's lent blocks.")
}

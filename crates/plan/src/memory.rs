//! Where a run's outputs and intermediate tensors lie.

use tensor::{Block, Region, Result, Tensor, TensorType, View};

/// Where a run gets its memory.
pub trait Memory {
    /// Asked once per output, as soon as its type is known.
    fn output(&mut self, index: usize, ty: &TensorType) -> Result<Region>;

    /// A block for intermediate tensors. An earlier one is no longer in use when the next is asked for.
    fn work(&mut self, bytes: usize) -> Result<Region>;

    /// Where copies of inputs that an output overwrites can stay between runs, so that later runs allocate nothing.
    fn spare_blocks(&mut self) -> Option<&mut Vec<Block>> {
        None
    }
}

/// Memory from the heap, with the outputs kept as tensors.
#[derive(Default)]
pub struct OwnedMemory {
    outputs: Vec<(TensorType, Block)>,
    work: Block,
}

impl OwnedMemory {
    /// The outputs of the last run.
    pub fn take_outputs(&mut self) -> Vec<Tensor> {
        self.outputs.drain(..).map(|(ty, block)| Tensor::from_block(ty, block)).collect()
    }
}

impl Memory for OwnedMemory {
    fn output(&mut self, index: usize, ty: &TensorType) -> Result<Region> {
        if self.outputs.get(index).is_none_or(|(held, _)| held != ty) {
            self.outputs.truncate(index);
            self.outputs.push((ty.clone(), Block::zeroed(ty.bytes())?));
        }
        // SAFETY: the block stays in `self`, which the run borrows.
        Ok(unsafe { Region::new(self.outputs[index].1.as_mut_ptr(), ty.bytes()) })
    }

    fn work(&mut self, bytes: usize) -> Result<Region> {
        if self.work.len() < bytes {
            self.work = Block::zeroed(bytes)?;
        }
        // SAFETY: as above.
        Ok(unsafe { Region::new(self.work.as_mut_ptr(), bytes) })
    }
}

/// A run whose outputs `compute` makes, from copies of the inputs, in place of a plan.
pub fn run_on_copies(
    types: &[TensorType],
    inputs: &[Region],
    memory: &mut dyn Memory,
    compute: impl FnOnce(Vec<Tensor>) -> Result<Vec<Tensor>>,
) -> Result<()> {
    let copy = |(index, (ty, region)): (usize, (&TensorType, &Region))| {
        // SAFETY: nothing of this run writes yet, and the bytes are copied at once.
        Tensor::copy_of(View { ty, bytes: unsafe { region.fitted(ty, "input", index)?.bytes() } })
    };
    let outputs = compute(types.iter().zip(inputs).enumerate().map(copy).collect::<Result<_>>()?)?;
    for (index, output) in outputs.iter().enumerate() {
        let region = memory.output(index, output.ty())?.fitted(output.ty(), "output", index)?;
        // SAFETY: an output's region is writable, and was just fitted to these bytes.
        unsafe { region.address().copy_from(output.bytes().as_ptr(), region.len()) };
    }
    Ok(())
}

//! Where a run's outputs and intermediate tensors lie.

use tensor::{Block, Buffer, Frame, Result, Tensor, TensorType, ensure};

/// Where a run gets its memory.
pub trait Memory {
    /// Adds to the frame a buffer for each of `outputs`, and then a work block.
    ///
    /// Where a shape depends on data, it is first asked for work blocks alone. It returns a place for copies of inputs
    /// that an output overwrites. Keeping that place between runs spares later runs an allocation.
    fn supply<'m>(
        &'m mut self,
        outputs: &[TensorType],
        work_bytes: usize,
        frame: &mut Frame<'m>,
    ) -> Result<&'m mut Vec<Block>>;
}

/// Memory from the heap, with the outputs kept as tensors.
#[derive(Default)]
pub struct OwnedMemory {
    outputs: Vec<(TensorType, Block)>,
    work: Block,
    copies: Vec<Block>,
}

impl OwnedMemory {
    /// The outputs of the last run.
    pub fn take_outputs(&mut self) -> Vec<Tensor> {
        self.outputs.drain(..).map(|(ty, block)| Tensor::from_block(ty, block)).collect()
    }

    fn allocate_outputs(&mut self, types: &[TensorType]) -> Result<()> {
        if !self.outputs.iter().map(|(ty, _)| ty).eq(types) {
            self.outputs =
                types.iter().map(|ty| Ok((ty.clone(), Block::zeroed(ty.bytes())?))).collect::<Result<_>>()?;
        }
        Ok(())
    }
}

impl Memory for OwnedMemory {
    fn supply<'m>(
        &'m mut self,
        outputs: &[TensorType],
        work_bytes: usize,
        frame: &mut Frame<'m>,
    ) -> Result<&'m mut Vec<Block>> {
        self.allocate_outputs(outputs)?;
        if self.work.len() < work_bytes {
            self.work = Block::zeroed(work_bytes)?;
        }
        let blocks = self.outputs.iter_mut().map(|(_, block)| block).chain([&mut self.work]);
        blocks.for_each(|block| frame.push(Buffer::from(&mut block[..])));
        Ok(&mut self.copies)
    }
}

/// Keeps a plan's outputs for the next plan, while its work memory still comes from the caller.
pub(crate) struct CarriedMemory<'a> {
    pub outputs: OwnedMemory,
    pub caller: &'a mut dyn Memory,
}

impl Memory for CarriedMemory<'_> {
    fn supply<'m>(
        &'m mut self,
        outputs: &[TensorType],
        work_bytes: usize,
        frame: &mut Frame<'m>,
    ) -> Result<&'m mut Vec<Block>> {
        self.outputs.allocate_outputs(outputs)?;
        self.outputs.outputs.iter_mut().for_each(|(_, block)| frame.push(Buffer::from(&mut block[..])));
        self.caller.supply(&[], work_bytes, frame)
    }
}

/// Fails unless a caller's buffer can hold a tensor.
pub(crate) fn check_fit(buffer: &Buffer<'_>, ty: &TensorType, role: &str, index: usize) -> Result<()> {
    let (len, address) = (buffer.len(), buffer.addresses().start);
    ensure!(len >= ty.bytes(), "{role} {index} has {len} bytes, but {ty} needs {}", ty.bytes());
    let is_aligned = len == 0 || address.is_multiple_of(ty.dtype.size());
    ensure!(is_aligned, "{role} {index} is at {address:#x}, which is not aligned for {}", ty.dtype);
    Ok(())
}

/// A run whose outputs `compute` makes, from copies of the inputs, in place of a plan.
pub fn run_on_copies(
    types: &[TensorType],
    inputs: &[Buffer<'_>],
    memory: &mut dyn Memory,
    compute: impl FnOnce(Vec<Tensor>) -> Result<Vec<Tensor>>,
) -> Result<()> {
    let copy = |(index, ty): (usize, _)| {
        check_fit(&inputs[index], ty, "input", index).and_then(|()| inputs[index].to_tensor(ty))
    };
    let outputs = compute(types.iter().enumerate().map(copy).collect::<Result<_>>()?)?;
    let mut frame = Frame::default();
    memory.supply(&outputs.iter().map(|output| output.ty().clone()).collect::<Vec<_>>(), 0, &mut frame)?;
    for (index, output) in outputs.iter().enumerate() {
        check_fit(&frame[index], output.ty(), "output", index)?;
        frame.write(index, output.bytes());
    }
    Ok(())
}

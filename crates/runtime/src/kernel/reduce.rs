//! A copy that combines its source with what the target holds.

use bytemuck::Pod;
use half::{bf16, f16};

use crate::memory::Range;
use crate::stream::{Effect, Execution, Task};
use error::require;
use error::*;
use tensor::DType;

const CHUNK_BYTES: usize = 16 << 10;

#[derive(Clone, Copy)]
pub enum Operation {
    Sum,
    Max,
    Min,
    Assign,
}

/// Combines a chunk of the source into a chunk of the target. Both are aligned.
type Combiner = fn(Operation, &mut [u8], &[u8]);

pub struct Reduction {
    target: Range,
    source: Range,
    operation: Operation,
    combine: Combiner,
}

fn combine<T: Pod + PartialOrd>(operation: Operation, target: &mut [u8], source: &[u8], add: impl Fn(T, T) -> T) {
    for (present, &given) in bytemuck::cast_slice_mut::<_, T>(target).iter_mut().zip(bytemuck::cast_slice(source)) {
        *present = match operation {
            Operation::Sum => add(*present, given),
            Operation::Max if *present >= given => *present,
            Operation::Min if *present <= given => *present,
            _ => given,
        };
    }
}

impl Reduction {
    pub fn new(target: usize, source: usize, len: usize, operation: Operation, dtype: DType) -> Result<Self> {
        let combine: Combiner = match dtype {
            DType::F32 => |how, target, source| combine(how, target, source, |left: f32, right| left + right),
            DType::F16 => |how, target, source| combine(how, target, source, |left: f16, right| left + right),
            DType::BF16 => |how, target, source| combine(how, target, source, |left: bf16, right| left + right),
            DType::I8 => |how, target, source| combine(how, target, source, i8::wrapping_add),
            DType::I16 => |how, target, source| combine(how, target, source, i16::wrapping_add),
            DType::I32 => |how, target, source| combine(how, target, source, i32::wrapping_add),
            DType::U8 => |how, target, source| combine(how, target, source, u8::wrapping_add),
            DType::U16 => |how, target, source| combine(how, target, source, u16::wrapping_add),
            DType::U32 => |how, target, source| combine(how, target, source, u32::wrapping_add),
            _ => return Err(Error::unsupported(format!("a reduction does not take {}", dtype.name()))),
        };
        let is_whole = len > 0 && len.is_multiple_of(dtype.size());
        require!(is_whole, ACL_ERROR_RT_PARAM_INVALID, "{len} bytes are no positive number of {}", dtype.name());
        Ok(Self { target: Range::new(target, len), source: Range::new(source, len), operation, combine })
    }

    fn apply(&self) -> Result<()> {
        // Nothing is written unless all of it can be.
        let _held = (self.target.resolve()?, self.source.resolve()?);
        let mut buffers = vec![0u64; 2 * self.target.len.min(CHUNK_BYTES).div_ceil(size_of::<u64>())];
        let half = size_of_val(&buffers[..]) / 2;
        let (present, given) = bytemuck::cast_slice_mut::<_, u8>(&mut buffers).split_at_mut(half);
        for offset in (0..self.target.len).step_by(CHUNK_BYTES) {
            let len = CHUNK_BYTES.min(self.target.len - offset);
            let target = Range::new(self.target.address + offset, len).resolve()?;
            target.read(present);
            Range::new(self.source.address + offset, len).resolve()?.read(given);
            (self.combine)(self.operation, &mut present[..len], &given[..len]);
            target.write(present);
        }
        Ok(())
    }
}

impl Task for Reduction {
    fn name(&self) -> &str {
        "reduce"
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        declare(Effect::Reads(self.source));
        if !matches!(self.operation, Operation::Assign) {
            declare(Effect::Reads(self.target));
        }
        declare(Effect::Writes(self.target));
    }

    fn run(&self, _: &Execution<'_>) -> Result<()> {
        self.apply().map_err(|error| error.with_code(ACL_ERROR_RT_SYS_DMA))
    }
}

//! The random number task. Each value depends only on the seed and on its place in the counter's sequence.

use std::f64::consts::TAU;

use fastrand::Rng;
use half::{bf16, f16};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::memory::Range;
use crate::stream::{Effect, Execution, Task};
use error::require;
use error::*;
use tensor::DType;

const CHUNK: usize = 1 << 15;
/// The bound of a truncated normal distribution, in standard deviations.
const TRUNCATION: f64 = 2.0;

/// A value of at most eight bytes.
#[derive(Clone, Copy)]
pub enum Parameter {
    Value([u8; 8]),
    /// Read when the task runs.
    OnDevice(Range),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Distribution {
    /// A bit for each element, which is clear with the probability of the first parameter.
    DropoutMask,
    Uniform,
    Normal,
    TruncatedNormal,
}

pub struct Random {
    pub distribution: Distribution,
    pub dtype: DType,
    /// The bounds, or the mean and the deviation. Their type is `dtype`.
    pub parameters: [Parameter; 2],
    pub seed: Parameter,
    pub count: Parameter,
    pub result: usize,
    /// The address of a `u64` that the task advances by the count.
    pub counter: usize,
}

impl Parameter {
    fn fetch(self) -> Result<[u8; 8]> {
        let mut bytes = [0; 8];
        match self {
            Self::Value(value) => bytes = value,
            Self::OnDevice(range) => range.resolve()?.read(&mut bytes),
        }
        Ok(bytes)
    }
}

fn float(dtype: DType, bytes: [u8; 8]) -> f64 {
    let bits = u64::from_le_bytes(bytes);
    match dtype {
        DType::F16 => f16::from_bits(bits as u16).into(),
        DType::BF16 => bf16::from_bits(bits as u16).into(),
        _ => f32::from_bits(bits as u32).into(),
    }
}

fn float_bytes(dtype: DType, value: f64) -> [u8; 8] {
    u64::to_le_bytes(match dtype {
        DType::F16 => f16::from_f64(value).to_bits().into(),
        DType::BF16 => bf16::from_f64(value).to_bits().into(),
        _ => (value as f32).to_bits().into(),
    })
}

fn integer(dtype: DType, bytes: [u8; 8]) -> i128 {
    let bits = u64::from_le_bytes(bytes);
    match dtype {
        DType::I32 => (bits as i32).into(),
        DType::U32 => (bits as u32).into(),
        DType::I64 => (bits as i64).into(),
        _ => bits.into(),
    }
}

impl Random {
    pub fn check(&self) -> Result<()> {
        let is_taken = match self.dtype {
            DType::F32 | DType::F16 | DType::BF16 => true,
            DType::I32 | DType::I64 | DType::U32 | DType::U64 => self.distribution == Distribution::Uniform,
            _ => false,
        };
        require!(is_taken, ACL_ERROR_RT_PARAM_INVALID, "this distribution does not take {}", self.dtype.name());
        Ok(())
    }

    fn draw(&self, [first, second]: [[u8; 8]; 2], rng: &mut Rng) -> [u8; 8] {
        let dtype = self.dtype;
        if dtype.is_integer() {
            let (low, high) = (integer(dtype, first), integer(dtype, second));
            return (rng.i128(low..high.max(low + 1)) as u64).to_le_bytes();
        }
        let (offset, other) = (float(dtype, first), float(dtype, second));
        if self.distribution == Distribution::Uniform {
            let value = float_bytes(dtype, offset + (other - offset) * rng.f64());
            // Rounding may reach the upper bound, which is excluded.
            return if float(dtype, value) < other { value } else { first };
        }
        loop {
            let normal = (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (TAU * rng.f64()).cos();
            if self.distribution == Distribution::Normal || normal.abs() <= TRUNCATION {
                return float_bytes(dtype, offset + other * normal);
            }
        }
    }

    fn generate(&self, execution: &Execution<'_>) -> Result<()> {
        let parameters = [self.parameters[0].fetch()?, self.parameters[1].fetch()?];
        let (seed, count) = (u64::from_le_bytes(self.seed.fetch()?), usize::from_le_bytes(self.count.fetch()?));
        let is_mask = self.distribution == Distribution::DropoutMask;
        let bytes_for =
            |count: usize| if is_mask { count.div_ceil(8) } else { count.saturating_mul(self.dtype.size()) };
        let result = Range::new(self.result, bytes_for(count));
        execution.declare(Effect::Writes(result));
        let _held = result.resolve()?;
        let start = u64::from_le_bytes(Parameter::OnDevice(self.counter()).fetch()?);
        let rng =
            |index: usize| Rng::with_seed(xxh3_64_with_seed(&start.wrapping_add(index as u64).to_le_bytes(), seed));
        for first in (0..count).step_by(CHUNK) {
            let len = CHUNK.min(count - first);
            let mut bytes = vec![0; bytes_for(len)];
            for index in 0..len {
                let (mut rng, size) = (rng(first + index), self.dtype.size());
                if is_mask {
                    bytes[index / 8] |= u8::from(rng.f64() >= float(self.dtype, parameters[0])) << (index % 8);
                } else {
                    bytes[index * size..][..size].copy_from_slice(&self.draw(parameters, &mut rng)[..size]);
                }
            }
            Range::new(self.result + bytes_for(first), bytes.len()).resolve()?.write(&bytes);
            execution.check()?;
        }
        self.counter().resolve().map(|span| span.write(&start.wrapping_add(count as u64).to_le_bytes()))
    }

    fn counter(&self) -> Range {
        Range::new(self.counter, size_of::<u64>())
    }
}

impl Task for Random {
    fn name(&self) -> &str {
        "random numbers"
    }

    fn effects(&self, declare: &mut dyn FnMut(Effect)) {
        for parameter in self.parameters.iter().chain([&self.seed, &self.count]) {
            if let Parameter::OnDevice(range) = parameter {
                declare(Effect::Reads(*range));
            }
        }
        declare(Effect::Reads(self.counter()));
        declare(Effect::Writes(self.counter()));
    }

    fn run(&self, execution: &Execution<'_>) -> Result<()> {
        self.generate(execution).map_err(|error| error.with_code(ACL_ERROR_RT_SYS_DMA))
    }
}

//! Pack and Unpack, which store small codes, such as those of quantised weights, in a stream of bits.

use super::support::checked_size;
use crate::{Attributes, Call, Kernel};
use tensor::dispatch;
use tensor::ensure;
use tensor::{DType, Element, Result, TensorType};

/// Every `group` codes are the digits of one number, which takes `width` bits. Low digits and bits come first.
#[derive(Clone, Copy)]
struct Coding {
    radix: u128,
    group: usize,
    width: usize,
}

impl Coding {
    fn of(attributes: &Attributes) -> Result<Self> {
        let stated = (attributes.int("bits")?, attributes.int("radix")?, attributes.int("group_size")?);
        let (radix, group) = match stated {
            (Some(bits @ 1..=8), None, None) => (1 << bits, 1),
            (None, Some(radix @ 2..=256), Some(group @ 1..=62)) => (radix, group as u32),
            _ => (0, 1),
        };
        let numbers = i64::checked_pow(radix, group).unwrap_or(0);
        ensure!(numbers > 0, "give 'bits' from 1 to 8, or 'radix' from 2 to 256 and a 'group_size' that fits 63 bits");
        Ok(Self { radix: radix as u128, group: group as usize, width: (numbers - 1).ilog2() as usize + 1 })
    }

    fn words(self, codes: usize, word: DType) -> usize {
        (codes.div_ceil(self.group) * self.width).div_ceil(8 * word.size())
    }

    fn pack<W: Element>(self, mut codes: Lane<'_, u8>, words: LaneMut<'_, W>) {
        let (word_bits, mut stream, mut held) = (8 * size_of::<W>(), 0u128, 0);
        for word in words {
            while held < word_bits {
                let digits = codes.by_ref().take(self.group).zip(0..);
                stream |= digits.map(|(&code, place)| u128::from(code) * self.radix.pow(place)).sum::<u128>() << held;
                held += self.width;
            }
            *word = W::of_i64(stream as i64);
            (stream, held) = (stream >> word_bits, held - word_bits);
        }
    }

    fn unpack<W: Element>(self, mut words: Lane<'_, W>, codes: LaneMut<'_, u8>) {
        let (mut stream, mut held, mut number) = (0u128, 0, 0);
        for (code, place) in codes.zip((0..self.group).cycle()) {
            if place == 0 {
                while held < self.width {
                    stream |= words.next().map_or(0, |word| word.as_i64() as u128) << held;
                    held += 8 * size_of::<W>();
                }
                (number, stream, held) = (stream % (1 << self.width), stream >> self.width, held - self.width);
            }
            (*code, number) = ((number % self.radix) as u8, number / self.radix);
        }
    }
}

/// The elements along the axis at one position of the other axes.
type Lane<'a, T> = std::iter::StepBy<std::slice::Iter<'a, T>>;
type LaneMut<'a, T> = std::iter::StepBy<std::slice::IterMut<'a, T>>;

/// The kernel that converts every lane of `input` along `axis` to one of `size` elements of type `Y`.
fn by_lane<X: Element, Y: Element>(
    input: &TensorType,
    axis: usize,
    size: usize,
    convert: impl Fn(Lane<'_, X>, LaneMut<'_, Y>) + Send + Sync + 'static,
) -> Kernel {
    let ((_, before, inner), mut output) = (input.around(axis), input.with_dtype(Y::DTYPE));
    output.dims[axis] = size;
    Kernel::new([output], move |io| {
        for (source, target) in io.input::<X>(0).chunks(before * inner).zip(io.output(0).chunks_mut(size * inner)) {
            for lane in 0..inner {
                convert(source[lane..].iter().step_by(inner), target[lane..].iter_mut().step_by(inner));
            }
        }
        Ok(())
    })
}

pub fn pack(call: &Call<'_>) -> Result<Kernel> {
    let (input, coding) = (call.input(0)?, Coding::of(call.attributes)?);
    ensure!(input.dtype == DType::U8, "the codes must be uint8, but are {input}");
    let axis = input.axis(call.attributes.int_or("axis", -1)?)?;
    let word = call.attributes.int("output_type")?.map_or(Ok(DType::U8), DType::from_onnx)?;
    let size = coding.words(input.dims[axis], word);
    dispatch!([U8 => u8, U32 => u32], word, W => {
        Ok(by_lane::<u8, W>(input, axis, size, move |codes, words| coding.pack(codes, words)))
    })
}

pub fn unpack(call: &Call<'_>) -> Result<Kernel> {
    let (input, coding) = (call.input(0)?, Coding::of(call.attributes)?);
    let axis = input.axis(call.attributes.int_or("axis", -1)?)?;
    let count = checked_size("count", call.value(1)?.view().scalar_i64()?, 0)?;
    let needed = coding.words(count, input.dtype);
    ensure!(input.dims[axis] == needed, "{count} codes take {needed} words, but the input is {input}");
    dispatch!([U8 => u8, U32 => u32], input.dtype, W => {
        Ok(by_lane::<W, u8>(input, axis, count, move |words, codes| coding.unpack(words, codes)))
    })
}

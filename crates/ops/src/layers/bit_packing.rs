//! Storage of small codes, such as those of quantised weights, in a stream of bits.

use tensor::{DType, Element, Result, TensorType, dispatch, ensure};

use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::validate::expect_axis;

/// Every `group` codes are the digits of one number, which takes `width` bits. Low digits and bits come first.
#[derive(Clone, Copy)]
pub struct BitCoding {
    radix: u128,
    group: usize,
    width: usize,
}

impl BitCoding {
    /// The radix must be from 2 to 256, and a group must fit in 63 bits.
    pub fn new(radix: i64, group: i64) -> Option<Self> {
        let is_valid = (2..=256).contains(&radix) && (1..=62).contains(&group);
        let numbers = radix.checked_pow(group as u32).filter(|_| is_valid)?;
        Some(Self { radix: radix as u128, group: group as usize, width: (numbers - 1).ilog2() as usize + 1 })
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

/// Packs the codes along `axis` into words of uint8 or uint32.
pub fn pack_bits(b: &mut Builder, x: Value, axis: usize, coding: BitCoding, word: DType) -> Result<Value> {
    let input = b.ty(x);
    expect_axis(input, axis)?;
    ensure!(input.dtype == DType::U8, "the codes must be uint8, but are {input}");
    let size = coding.words(input.dims[axis], word);
    let kernel = dispatch!([U8 => u8, U32 => u32], word, W => {
        Ok(by_lane::<u8, W>(input, axis, size, move |codes, words| coding.pack(codes, words)))
    })?;
    b.add(Op::Other("pack_bits"), [x], kernel)
}

/// The reverse of [`pack_bits`], for `count` codes along `axis`.
pub fn unpack_bits(b: &mut Builder, x: Value, axis: usize, coding: BitCoding, count: usize) -> Result<Value> {
    let input = b.ty(x);
    expect_axis(input, axis)?;
    let needed = coding.words(count, input.dtype);
    ensure!(input.dims[axis] == needed, "{count} codes take {needed} words, but the input is {input}");
    let kernel = dispatch!([U8 => u8, U32 => u32], input.dtype, W => {
        Ok(by_lane::<W, u8>(input, axis, count, move |words, codes| coding.unpack(words, codes)))
    })?;
    b.add(Op::Other("unpack_bits"), [x], kernel)
}

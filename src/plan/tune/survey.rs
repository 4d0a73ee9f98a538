//! Facts about weights that take a read of them all, and so are kept for the next shape of a range model.

use std::collections::HashMap;

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use crate::kernels::gemm::Format;
use crate::sys::file::note_copied;
use crate::tensor::Tensor;

/// Smaller weights stay in cache, where half width gains nothing.
const LEAST_NARROWED_BYTES: usize = 256 << 10;
const MOST_REMEMBERED: usize = 4096;

type Answers<T> = Lazy<Mutex<HashMap<u128, T>>>;

fn remembered<T: Copy>(answers: &Answers<T>, weights: &Tensor, scan: fn(&[f32]) -> T) -> T {
    let known = answers.lock().get(&weights.digest()).copied();
    known.unwrap_or_else(|| {
        let (answer, mut answers) = (scan(weights.data()), answers.lock());
        note_copied(weights.bytes().len());
        if answers.len() == MOST_REMEMBERED {
            answers.clear();
        }
        answers.insert(weights.digest(), answer);
        answer
    })
}

pub fn format_of(weights: &Tensor) -> Format {
    static FORMATS: Answers<Format> = Lazy::new(Mutex::default);
    if weights.bytes().len() < LEAST_NARROWED_BYTES {
        Format::F32
    } else {
        remembered(&FORMATS, weights, Format::narrowest)
    }
}

/// The largest size among the weights, or NaN if there is one.
pub fn largest_of(weights: &Tensor) -> f32 {
    static LARGEST: Answers<f32> = Lazy::new(Mutex::default);
    remembered(&LARGEST, weights, |values| {
        // As whole numbers, sizes keep their order and NaN comes last.
        f32::from_bits(values.iter().map(|value| value.abs().to_bits() as i32).fold(0, i32::max) as u32)
    })
}

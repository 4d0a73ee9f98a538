//! Facts about weights that take a read of them all, and so are kept for the next shape of a range model.

use std::collections::HashMap;

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use kernels::conv::FilterSurvey;
use kernels::gemm::Format;
use sys::file::note_copied;
use tensor::{Dims, Tensor};

/// Smaller weights stay in cache, where half width gains nothing.
const LEAST_NARROWED_BYTES: usize = 256 << 10;
const MOST_REMEMBERED: usize = 4096;

type Answers<T> = Lazy<Mutex<HashMap<(u128, Dims), T>>>;

fn remembered<T: Copy>(answers: &Answers<T>, weights: &Tensor, scan: impl FnOnce(&[f32]) -> T) -> T {
    let key = (weights.digest(), weights.dims().into());
    let known = answers.lock().get(&key).copied();
    known.unwrap_or_else(|| {
        let (answer, mut answers) = (scan(weights.data()), answers.lock());
        note_copied(weights.bytes().len());
        if answers.len() == MOST_REMEMBERED {
            answers.clear();
        }
        answers.insert(key, answer);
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

pub fn filters_of(weights: &Tensor) -> FilterSurvey {
    static SURVEYS: Answers<FilterSurvey> = Lazy::new(Mutex::default);
    remembered(&SURVEYS, weights, |values| FilterSurvey::of(values, weights.dims()[1]))
}

/// The largest size among the weights, or NaN if there is one.
pub fn largest_of(weights: &Tensor) -> f32 {
    static LARGEST: Answers<f32> = Lazy::new(Mutex::default);
    remembered(&LARGEST, weights, |values| {
        // As whole numbers, sizes keep their order and NaN comes last.
        f32::from_bits(values.iter().map(|value| value.abs().to_bits() as i32).fold(0, i32::max) as u32)
    })
}

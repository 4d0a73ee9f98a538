//! Facts about weights that take a read of them all, and so are kept for the next shape of a range model.

use std::collections::HashMap;

use once_cell::sync::Lazy;
use parking_lot::Mutex;

use kernels::conv::FilterStats;
use kernels::gemm::Format;
use sys::file::note_copied;
use tensor::{DType, Dims, Tensor};

/// Smaller weights stay in cache, where half width gains nothing.
const LEAST_NARROWED_BYTES: usize = 256 << 10;
const MOST_CACHED: usize = 4096;

type Cache<T> = Lazy<Mutex<HashMap<(u128, Dims), T>>>;

fn cached<T: Copy>(cache: &Cache<T>, weights: &Tensor, scan: impl FnOnce(&[f32]) -> T) -> T {
    let key = (weights.digest(), weights.dims().into());
    let known = cache.lock().get(&key).copied();
    known.unwrap_or_else(|| {
        let (answer, mut cache) = (scan(weights.data()), cache.lock());
        note_copied(weights.bytes().len());
        if cache.len() == MOST_CACHED {
            cache.clear();
        }
        cache.insert(key, answer);
        answer
    })
}

/// The format to pack weights in. It holds them exactly.
pub fn narrowest_format(weights: &Tensor) -> Format {
    static FORMATS: Cache<Format> = Lazy::new(Mutex::default);
    match weights.dtype() {
        DType::F16 => Format::F16,
        DType::BF16 => Format::BF16,
        _ if weights.bytes().len() < LEAST_NARROWED_BYTES => Format::F32,
        _ => cached(&FORMATS, weights, Format::narrowest),
    }
}

pub fn filter_stats(weights: &Tensor) -> FilterStats {
    static STATS: Cache<FilterStats> = Lazy::new(Mutex::default);
    cached(&STATS, weights, |values| FilterStats::of(values, weights.dims()[1]))
}

/// The largest magnitude among the weights, or NaN if there is one.
pub fn largest_magnitude(weights: &Tensor) -> f32 {
    static LARGEST: Cache<f32> = Lazy::new(Mutex::default);
    cached(&LARGEST, weights, |values| {
        // As whole numbers, magnitudes keep their order and NaN comes last.
        f32::from_bits(values.iter().map(|value| value.abs().to_bits() as i32).fold(0, i32::max) as u32)
    })
}

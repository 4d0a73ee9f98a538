//! Products whose weights are several narrow groups, merged into one panel with zeros between them.

use std::ops::Range;

use rten_simd::Isa;
use rten_simd::ops::BitOps;

use super::{Addresses, Product};
use crate::simd::{Lanes, on_cpu};

impl Product {
    /// Sums each NaN result again over its own group, since the zeros turn another group's NaN or infinity into NaN.
    /// The groups take turns along the depth, each with `own_depth` levels, and each has `own_columns` columns.
    ///
    /// # Safety
    /// As for `panel`, which must just have computed these rows of the only panel, in float32 and with no addend.
    pub unsafe fn separate_groups(&self, at: &Addresses, rows: Range<usize>, [own_depth, own_columns]: [usize; 2]) {
        let (cpu, columns) = (self.panels.cpu, self.panels.columns);
        let mut target = at.target.cursor(rows.start);
        // SAFETY: the caller's contract.
        let peak = on_cpu!(cpu, |isa| unsafe {
            let mut peaks = isa.i32().zero();
            for _ in rows.clone() {
                peaks = isa.raise_peaks(peaks, isa.load_some(target.next(), columns));
            }
            isa.peak(peaks)
        });
        if !peak.is_nan() {
            return;
        }
        let (mut left, mut target) = (at.left.cursor(rows.start), at.target.cursor(rows.start));
        let [low, high] = at.finish.clamp.unwrap_or([f32::NEG_INFINITY, f32::INFINITY]);
        for _ in rows {
            // SAFETY: the caller's contract.
            let (left, results) = (left.next(), unsafe { std::slice::from_raw_parts_mut(target.next(), columns) });
            for (column, result) in results.iter_mut().enumerate().filter(|(_, result)| result.is_nan()) {
                let offsets = self.passes.iter().flatten().flat_map(|part| part.offset..part.offset + part.len);
                let own =
                    |&(level, _): &(usize, usize)| level / own_depth % (columns / own_columns) == column / own_columns;
                let weights = at.packed.cast::<f32>().wrapping_add(column);
                // SAFETY: these are the floats that `panel` read.
                let sum = unsafe {
                    let term = |(level, offset)| {
                        f64::from(*left.add(offset)) * f64::from(*weights.add(level * self.panels.width()))
                    };
                    let bias = if at.bias.is_null() { 0.0 } else { f64::from(*at.bias.add(column)) };
                    (offsets.enumerate().filter(own).map(term).sum::<f64>() + bias) as f32
                };
                *result = if sum.is_nan() { sum } else { sum.max(low).min(high) };
            }
        }
    }
}

//! Plain sums for the outputs that fail the guard.
//!
//! It adds a method to `Winograd`, so this module and its parent import each other.

use smallvec::SmallVec;

use super::Winograd;
use crate::gemm::{Addresses, Finish, Product, Rows};
use crate::layer::RawOperands;

/// Outputs whose windows are gathered and multiplied together. It is a whole number of any product's tiles.
const BATCH: usize = 24;

/// Room for a batch's windows, and then for one panel of its results.
pub fn scratch_floats(product: &Product) -> usize {
    BATCH * (product.panels.depth + product.panels.width())
}

impl Winograd {
    /// Overwrites one panel's columns of some outputs. Each tile comes with the result of `Guard::failures`.
    ///
    /// # Safety
    /// These tiles and this panel must be the task's own, and `scratch` must have room for `scratch_floats`.
    pub(super) unsafe fn sum_plainly(
        &self,
        operands: &RawOperands<'_>,
        tiles: impl Iterator<Item = (usize, u32)>,
        panel: usize,
        scratch: *mut f32,
    ) {
        let ([_, height, width, _], side) = (self.geometry.target.dims, self.side);
        let outputs = tiles.filter(|&(_, failures)| failures != 0).flat_map(|(tile, failures)| {
            let [image, y, x] = self.locate(tile);
            let failed = (0..side * side).filter(move |bit| failures >> bit & 1 == 1);
            failed.map(move |bit| [image, y + bit / side, x + bit % side])
        });
        let mut outputs = outputs.filter(|&[_, y, x]| y < height && x < width).peekable();
        while outputs.peek().is_some() {
            let batch: SmallVec<[_; BATCH]> = outputs.by_ref().take(BATCH).collect();
            // SAFETY: the caller's contract.
            unsafe { self.sum_batch(operands, &batch, panel, scratch) };
        }
    }

    unsafe fn sum_batch(&self, operands: &RawOperands<'_>, outputs: &[[usize; 3]], panel: usize, scratch: *mut f32) {
        let (source, target, [down, across]) = (&self.geometry.source, &self.geometry.target, self.geometry.windows);
        let (from, to) = (source.channel_last(operands.source), target.channel_last(operands.target));
        let (panels, [_, height, width, channels]) = (&self.plain.panels, source.dims);
        let (columns, results) = (panels.columns_of(panel), scratch.wrapping_add(BATCH * panels.depth));
        let at = Addresses {
            left: Rows::evenly(scratch.cast_const(), panels.depth),
            packed: operands.weights.skip(self.panels.bytes() / 4).checked(panels.bytes() / 4).cast(),
            target: Rows::evenly(results.wrapping_sub(columns.start), panels.width()),
            bias: operands.bias_address(target.channels()),
            finish: Finish { addend: None, clamp: self.epilogue.clamp },
            scratch: std::ptr::null_mut(),
        };
        // SAFETY: the contract of `sum_plainly`; only pixels inside the images are read and written.
        unsafe {
            for (row, &[image, y, x]) in outputs.iter().enumerate() {
                for tap in 0..9 {
                    let (y, x) = (down.source(y, tap / 3), across.source(x, tap % 3));
                    let pixel = scratch.add(row * panels.depth + tap * channels);
                    if y < height && x < width {
                        pixel.copy_from_nonoverlapping(from.add(source.at(image, y, x)), channels);
                    } else {
                        pixel.write_bytes(0, channels);
                    }
                }
            }
            self.plain.panel(&at, panel, 0..outputs.len());
            for (row, &[image, y, x]) in outputs.iter().enumerate() {
                let pixel = to.add(target.at(image, y, x) + columns.start);
                pixel.copy_from_nonoverlapping(results.add(row * panels.width()), columns.len());
            }
        }
    }
}

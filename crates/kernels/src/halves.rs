//! Converts runs of floats between float32 and the format that they are stored in.

use rten_simd::ops::BitOps;

use crate::format::{Format, Weight, with_weight};
use crate::simd::{Cpu, Lanes, MAX_LANES, on_cpu};

/// Widens stored elements. Panics unless there is one for each float.
pub fn widen(cpu: Cpu, format: Format, from: &[u8], to: &mut [f32]) {
    assert!(from.len() == to.len() * format.size() && from.as_ptr().addr().is_multiple_of(format.size()));
    // SAFETY: the lengths and the alignment were just checked.
    unsafe { widen_run(cpu, format, from.as_ptr(), to.as_mut_ptr(), to.len()) };
}

/// Rounds floats to the nearest stored element. Panics unless there is room for exactly those.
pub fn round(cpu: Cpu, format: Format, from: &[f32], to: &mut [u8]) {
    assert!(to.len() == from.len() * format.size() && to.as_ptr().addr().is_multiple_of(format.size()));
    // SAFETY: the lengths and the alignment were just checked.
    unsafe { round_run(cpu, format, from.as_ptr(), to.as_mut_ptr(), from.len()) };
}

/// # Safety
/// Both addresses must be valid for `len` elements, and must not overlap.
pub(crate) unsafe fn widen_run(cpu: Cpu, format: Format, from: *const u8, to: *mut f32, len: usize) {
    // SAFETY: the caller's contract.
    with_weight!(format, W => on_cpu!(cpu, |isa| unsafe { widen_as::<_, W>(isa, from.cast(), to, len) }));
}

#[inline(always)]
unsafe fn widen_as<I: Lanes, W: Weight>(isa: I, from: *const W, to: *mut f32, len: usize) {
    let whole = len / I::LANES * I::LANES;
    // SAFETY: the contract of `widen_run`.
    unsafe {
        for at in (0..whole).step_by(I::LANES) {
            isa.f32().store_ptr(W::load(isa, from.add(at)), to.add(at));
        }
        if whole < len {
            isa.store_some(W::load_some(isa, from.add(whole), len - whole), to.add(whole), len - whole);
        }
    }
}

/// # Safety
/// Both addresses must be valid for `len` elements, and must not overlap.
pub(crate) unsafe fn round_run(cpu: Cpu, format: Format, from: *const f32, to: *mut u8, len: usize) {
    // SAFETY: the caller's contract.
    unsafe {
        match format {
            Format::F32 => from.copy_to_nonoverlapping(to.cast(), len),
            Format::F16 => on_cpu!(cpu, |isa| round_to_f16(isa, from, to.cast(), len)),
            Format::BF16 => on_cpu!(cpu, |_isa| round_to_bf16(from, to.cast(), len)),
        }
    }
}

#[inline(always)]
unsafe fn round_to_f16<I: Lanes>(isa: I, from: *const f32, to: *mut u16, len: usize) {
    let whole = len / I::LANES * I::LANES;
    // SAFETY: the contract of `round_run`.
    unsafe {
        for at in (0..whole).step_by(I::LANES) {
            isa.store_f16(isa.f32().load_ptr(from.add(at)), to.add(at));
        }
        if whole < len {
            let mut last = [0; MAX_LANES];
            isa.store_f16(isa.load_some(from.add(whole), len - whole), last.as_mut_ptr());
            last.as_ptr().copy_to_nonoverlapping(to.add(whole), len - whole);
        }
    }
}

/// Unlike the library's conversion, this has no branch, and so vectorises.
#[inline(always)]
unsafe fn round_to_bf16(from: *const f32, to: *mut u16, len: usize) {
    const QUIET: u32 = 1 << 22;
    // SAFETY: the contract of `round_run`.
    let (from, to) = unsafe { (std::slice::from_raw_parts(from, len), std::slice::from_raw_parts_mut(to, len)) };
    for (to, value) in to.iter_mut().zip(from) {
        let bits = value.to_bits();
        let rounded = if value.is_nan() { bits | QUIET } else { bits.wrapping_add(0x7fff + (bits >> 16 & 1)) };
        *to = (rounded >> 16) as u16;
    }
}

#[cfg(test)]
mod tests {
    use bytemuck::{cast_slice, cast_slice_mut};
    use half::{bf16, f16};

    use super::*;

    #[test]
    fn conversions_match_the_scalar_ones() {
        let mut random = fastrand::Rng::with_seed(1);
        // Clearing low bits makes ties common.
        let mut floats: Vec<_> = (0..4001).map(|_| f32::from_bits(random.u32(..) & !0 << random.u32(..17))).collect();
        floats.extend([f32::INFINITY, f32::MAX, f32::NAN, -0.0, 65520.0, 3e-8]);
        for (cpu, format) in Cpu::available().into_iter().flat_map(|cpu| [(cpu, Format::F16), (cpu, Format::BF16)]) {
            let expected =
                |x| if format == Format::F16 { f16::from_f32(x).to_f32() } else { bf16::from_f32(x).to_f32() };
            let (mut halves, mut wide) = (vec![0u16; floats.len()], vec![0.0; floats.len()]);
            round(cpu, format, &floats, cast_slice_mut(&mut halves));
            widen(cpu, format, cast_slice(&halves), &mut wide);
            for (&x, y) in floats.iter().zip(wide) {
                assert!(y.to_bits() == expected(x).to_bits() || x.is_nan() && y.is_nan(), "{x} as {format:?} is {y}");
            }
        }
    }
}

//! Products with int8 and int4 weights in integer arithmetic, which x86 does at twice the rate of float32.
//!
//! The activations are rounded to 16-bit integers with a scale for each 32 of them. That moves each by at most 1.6e-5 of
//! the largest in its group. The sums within a group are exact.
//!
//! A 32-bit *word* of a column holds 4 or 8 weights. Shifts split a vector of words into 2 or 4 *planes* of 16-bit pairs:
//! plane `j` has weight `j` and weight `j + PLANES` of each word. A *chunk* of activations matches one vector of words.
//! It is stored as those planes, followed by a vector with the scale for each word.

#![allow(clippy::needless_range_loop, reason = "counted loops over several arrays unroll into registers")]

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::Range;

use rten_simd::Simd;
use rten_simd::isa::{Avx2Isa, Avx512Isa};
use rten_simd::ops::{BitOps, FloatOps, IntOps, NumOps, ToFloat};
use tensor::DType;

use super::FETCH_AHEAD;
use super::block::Sums;
use super::dequantize::Quantized;
use super::matrix::{Matrix, Shape, spans};
use crate::gemm::{PASS_DEPTH, Weight, with_weight};
use crate::halves::widen_run;
use crate::shuffle::Shuffle;
use crate::simd::{CACHE_LINE, Cpu, MAX_LANES};

/// The activations that share a scale. The weights' groups must be multiples of it.
const GROUP: usize = 32;
const PAIRS: usize = GROUP / 2;
/// Up to this many rows read the weights where they lie.
const FEW_ROWS: usize = 4;
/// The width of a panel, in vectors.
const VECTORS: usize = 2;
/// A row whose largest magnitude is outside this range, and not 0, could make a scale overflow or underflow.
const PEAKS: Range<f32> = 1e-18..1e30;
const LEAST_GROUP_PEAK: f32 = 1e-25;
const LANE_NUMBERS: [i32; MAX_LANES] = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15];

trait PairLanes: Shuffle {
    /// Like [`crate::simd::Lanes::enter`], with the instruction of `add_products` too.
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R;

    /// Adds to each sum the two products of its 16-bit halves in `a` and `b`.
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32;

    /// Lane `i` of the result is lane `lanes[i]` of the vector.
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32;
}

impl PairLanes for Avx512Isa {
    #[inline(always)]
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R {
        #[target_feature(enable = "avx512f,avx512vl,avx512bw,avx512dq,avx512vnni,f16c")]
        #[inline(never)]
        fn enabled<R>(work: impl FnOnce() -> R) -> R {
            work()
        }
        // SAFETY: `IntegerProduct::new` picks this instruction set only where the CPU has VNNI.
        unsafe { enabled(work) }
    }

    #[inline(always)]
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32 {
        // SAFETY: as above.
        unsafe {
            let [sums, a, b] = transmute::<[Self::I32; 3], [__m512i; 3]>([sums, a, b]);
            _mm512_dpwssd_epi32(sums, a, b).into()
        }
    }

    #[inline(always)]
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32 {
        // SAFETY: the token exists only where the CPU has this instruction.
        unsafe {
            _mm512_permutexvar_ps(transmute::<Self::I32, __m512i>(lanes), transmute::<Self::F32, __m512>(vector)).into()
        }
    }
}

impl PairLanes for Avx2Isa {
    #[inline(always)]
    fn enter_integer<R>(self, work: impl FnOnce() -> R) -> R {
        crate::simd::Lanes::enter(self, work)
    }

    #[inline(always)]
    fn add_products(self, sums: Self::I32, a: Self::I32, b: Self::I32) -> Self::I32 {
        // SAFETY: the token exists only where the CPU has these instructions.
        unsafe {
            let [sums, a, b] = transmute::<[Self::I32; 3], [__m256i; 3]>([sums, a, b]);
            _mm256_add_epi32(sums, _mm256_madd_epi16(a, b)).into()
        }
    }

    #[inline(always)]
    fn permute(self, vector: Self::F32, lanes: Self::I32) -> Self::F32 {
        // SAFETY: as above.
        unsafe {
            _mm256_permutevar8x32_ps(transmute::<Self::F32, __m256>(vector), transmute::<Self::I32, __m256i>(lanes))
                .into()
        }
    }
}

#[inline(always)]
fn planes_of<I: PairLanes, const PLANES: usize>(isa: I, words: I::I32) -> [I::I32; PLANES] {
    let (ops, halves, mut planes) = (isa.i16(), words.reinterpret_cast::<I::I16>(), [words; PLANES]);
    for plane in 0..PLANES {
        let top = match 16 - 16 / PLANES * (plane + 1) {
            0 => halves,
            4 => ops.shift_left::<4>(halves),
            8 => ops.shift_left::<8>(halves),
            _ => ops.shift_left::<12>(halves),
        };
        planes[plane] =
            if PLANES == 2 { ops.shift_right::<8>(top) } else { ops.shift_right::<12>(top) }.reinterpret_cast();
    }
    planes
}

/// Loads a vector of words, or only `count` and zeros after them. The address need not be aligned.
#[inline(always)]
unsafe fn load_words<I: PairLanes>(isa: I, from: *const u8, count: usize) -> I::I32 {
    // SAFETY: the caller's contract; x86 loads vectors from any address.
    unsafe { isa.load_some(from.cast(), count).reinterpret_cast() }
}

#[derive(Clone, Copy)]
pub(super) struct IntegerProduct {
    /// AVX-512 with VNNI, or AVX2.
    cpu: Cpu,
    planes: usize,
    depth: usize,
}

/// Evaluates `$body` with `$isa` bound to the product's token, and `$PLANES` to its number of planes.
macro_rules! each_kind {
    ($product:expr, |$isa:ident, $PLANES:ident| $body:expr) => {
        each_kind!(@ $product, $isa, $PLANES, $body, (Avx512, 2), (Avx512, 4), (Avx2, 2), (Avx2, 4))
    };
    (@ $product:expr, $isa:ident, $PLANES:ident, $body:expr, $(($cpu:ident, $planes:literal)),*) => {
        match ($product.cpu, $product.planes) {
            $((Cpu::$cpu($isa), $planes) => {
                const $PLANES: usize = $planes;
                $body
            })*
            _ => unreachable!("`new` picks no other"),
        }
    };
}

/// The addresses of some rows times some columns.
#[derive(Clone, Copy)]
struct Tile {
    chunks: *const f32,
    values: Matrix,
    /// For each column, a scale for each `GROUP` of the depth.
    scales: *const f32,
    sums: Sums,
    columns: usize,
}

impl IntegerProduct {
    /// `None` unless the columns are contiguous, start on bytes and have whole groups.
    pub fn new(cpu: Cpu, values: Shape<'_>, group: usize) -> Option<Self> {
        let ((batch, [depth, _]), [down, across]) = (values.dims(), values.strides());
        let is_one_matrix =
            values.layout.strides[..batch.len()].iter().zip(batch).all(|(&stride, &dim)| stride == 0 || dim == 1);
        let starts_bytes = values.dtype.starts_byte(values.layout.offset) && values.dtype.starts_byte(across);
        let suits = is_one_matrix && down == 1 && starts_bytes && depth % GROUP == 0 && group.is_multiple_of(GROUP);
        let cpu = match cpu {
            Cpu::Avx512(_) if !is_x86_feature_detected!("avx512vnni") => Cpu::Avx2(Avx2Isa::new()?),
            Cpu::Portable(_) => return None,
            cpu => cpu,
        };
        suits.then_some(Self { cpu, planes: if values.dtype == DType::I4 { 4 } else { 2 }, depth })
    }

    pub fn panel_width(&self) -> usize {
        VECTORS * self.cpu.lanes()
    }

    /// The size of one row of rounded activations.
    #[inline(always)]
    pub fn row_floats(&self) -> usize {
        let lanes = self.cpu.lanes();
        self.depth.div_ceil(2 * self.planes * lanes) * (self.planes + 1) * lanes
    }

    fn scale_floats(&self) -> usize {
        (self.panel_width() * self.depth / GROUP + MAX_LANES).next_multiple_of(MAX_LANES)
    }

    pub fn scratch_floats(&self, rows: usize) -> usize {
        let groups = if rows <= FEW_ROWS { 0 } else { self.depth.min(PASS_DEPTH) / GROUP };
        self.scale_floats() + groups * (PAIRS + 1) * self.panel_width()
    }

    /// Rounds rows of activations to chunks. Returns false if one has values that integers cannot stand for.
    ///
    /// # Safety
    /// The matrix must have these contiguous rows, and `chunks` must have `row_floats` for each.
    pub unsafe fn round(&self, left: Matrix, rows: usize, chunks: *mut f32) -> bool {
        (0..rows).all(|row| {
            let (from, to) = (left.at(row, 0), chunks.wrapping_add(row * self.row_floats()));
            // SAFETY: the caller's contract.
            let peak = with_weight!(left.format(), W => each_kind!(self, |isa, PLANES| {
                isa.enter_integer(#[inline(always)] || unsafe { self.round_row::<_, W, PLANES>(isa, from.start(), to) })
            }));
            peak == 0.0 || PEAKS.contains(&peak)
        })
    }

    /// Returns the row's largest magnitude.
    #[inline(always)]
    unsafe fn round_row<I: PairLanes, W: Weight, const PLANES: usize>(
        &self,
        isa: I,
        from: *const W,
        mut to: *mut f32,
    ) -> f32 {
        let (ops, ints, largest) = (isa.f32(), isa.i32(), isa.f32().splat(i16::MAX.into()));
        let mut row_peaks = ints.zero();
        // SAFETY: the contract of `round`; the depth is a whole number of vectors.
        unsafe {
            for first in (0..self.depth).step_by(2 * PLANES * I::LANES) {
                let mut values = [ops.zero(); MAX_LANES];
                for vector in 0..2 * PLANES {
                    if first + vector * I::LANES < self.depth {
                        values[vector] = W::load(isa, from.add(first + vector * I::LANES));
                    }
                }
                let (values, mut peaks) = (isa.transpose(values, 2 * PLANES), ints.zero());
                for vector in 0..2 * PLANES {
                    peaks = isa.raise_peaks(peaks, values[vector]);
                }
                for distance in [1, 2, 4] {
                    if distance < PAIRS / PLANES {
                        let partners = ints.xor(ints.load(&LANE_NUMBERS), ints.splat(distance as i32));
                        peaks = ints.max(peaks, isa.permute(peaks.reinterpret_cast(), partners).reinterpret_cast());
                    }
                }
                row_peaks = ints.max(row_peaks, peaks);
                let peaks = ops.max(peaks.reinterpret_cast(), ops.splat(LEAST_GROUP_PEAK));
                let factors = ops.div(largest, peaks);
                for plane in 0..PLANES {
                    let low: I::I32 = ops.to_int_round(ops.mul(values[plane], factors));
                    let high: I::I32 = ops.to_int_round(ops.mul(values[plane + PLANES], factors));
                    let pairs = ints.or(ints.and(low, ints.splat(0xffff)), ints.shift_left::<16>(high));
                    ints.store_ptr(pairs, to.add(plane * I::LANES).cast());
                }
                ops.store_ptr(ops.mul(peaks, ops.splat(1.0 / f32::from(i16::MAX))), to.add(PLANES * I::LANES));
                to = to.add((PLANES + 1) * I::LANES);
            }
        }
        isa.peak(row_peaks)
    }

    /// Multiplies rounded rows by some columns of the weights, which must have no offset.
    ///
    /// # Safety
    /// Here and below, the addresses must be valid for those rows and columns, and no other task may touch their sums.
    pub unsafe fn multiply(
        &self,
        (chunks, rows): (*const f32, usize),
        weights: &Quantized,
        columns: Range<usize>,
        sums: Sums,
        scratch: *mut f32,
    ) {
        for part in spans(columns.len(), self.panel_width()) {
            let first = columns.start + part.start;
            let (values, sums) = (weights.values.at(0, first), sums.part(0, part.start));
            let tile = Tile { chunks, values, scales: scratch, sums, columns: part.len() };
            // SAFETY: the caller's contract.
            unsafe {
                self.widen_scales(weights.scale.at(0, first), weights.group, part.len(), scratch);
                each_kind!(self, |isa, PLANES| match rows {
                    ..=FEW_ROWS => self.in_place::<_, PLANES>(isa, tile, rows),
                    _ => self.by_panel::<_, PLANES>(isa, tile, rows, scratch.add(self.scale_floats())),
                });
            }
        }
    }

    unsafe fn widen_scales(&self, scale: Matrix, group: usize, columns: usize, to: *mut f32) {
        let count = self.depth / GROUP;
        // SAFETY: the contract of `multiply`.
        unsafe {
            if group == GROUP && scale.strides == [1, count] {
                let (start, bytes) = (scale.start::<u8>(), scale.dtype.bytes_of(columns * count));
                for line in (bytes..2 * bytes).step_by(CACHE_LINE) {
                    _mm_prefetch::<_MM_HINT_T0>(start.wrapping_add(bytes + line).cast());
                }
                return widen_run(self.cpu, scale.format(), start, to, columns * count);
            }
            let (repeats, groups) = (group / GROUP, self.depth.div_ceil(group));
            for column in 0..columns {
                scale.transposed().widen_row(self.cpu, column, 0..groups, to.add(column * count));
                let line = std::slice::from_raw_parts_mut(to.add(column * count), count);
                for index in (0..if repeats > 1 { groups } else { 0 }).rev() {
                    let value = line[index];
                    line[index * repeats..count.min((index + 1) * repeats)].fill(value);
                }
            }
        }
    }

    /// The same tile from this row on.
    fn skip_rows(&self, tile: Tile, rows: usize) -> Tile {
        let chunks = tile.chunks.wrapping_add(rows * self.row_floats());
        Tile { chunks, sums: tile.sums.part(0, rows * tile.sums.stride), ..tile }
    }

    unsafe fn in_place<I: PairLanes, const PLANES: usize>(&self, isa: I, tile: Tile, rows: usize) {
        for part in spans(rows, 2) {
            let tile = self.skip_rows(tile, part.start);
            // SAFETY: the contract of `multiply`.
            match part.len() {
                1 => isa.enter_integer(
                    #[inline(always)]
                    || unsafe { self.dots::<I, PLANES, 1, 4>(isa, tile) },
                ),
                _ => isa.enter_integer(
                    #[inline(always)]
                    || unsafe { self.dots::<I, PLANES, 2, 2>(isa, tile) },
                ),
            }
        }
    }

    #[inline(always)]
    unsafe fn dots<I: PairLanes, const PLANES: usize, const ROWS: usize, const COLUMNS: usize>(
        &self,
        isa: I,
        tile: Tile,
    ) {
        let (ops, ints, row_floats) = (isa.f32(), isa.i32(), self.row_floats());
        let (words, group_words) = (self.depth / (2 * PLANES), PAIRS / PLANES);
        let (whole, stride) = (words / I::LANES * I::LANES, tile.values.dtype.byte_offset(tile.values.strides[1]));
        let ahead = FETCH_AHEAD.div_ceil(4 * words).next_multiple_of(COLUMNS) * stride;
        let numbers = ints.load(&LANE_NUMBERS);
        let groups = if PLANES == 2 { ints.shift_right::<3>(numbers) } else { ints.shift_right::<2>(numbers) };
        let mut partial = [[ops.zero(); MAX_LANES]; ROWS];
        // SAFETY: the contract of `multiply`. A short tile repeats the last column, and the scales are padded by a vector.
        unsafe {
            for first in (0..tile.columns).step_by(I::LANES) {
                let count = I::LANES.min(tile.columns - first);
                for part in (0..count).step_by(COLUMNS) {
                    let (mut columns, mut scales) = ([tile.values.start::<u8>(); COLUMNS], [tile.scales; COLUMNS]);
                    for column in 0..COLUMNS {
                        let index = first + (part + column).min(count - 1);
                        columns[column] = columns[column].add(index * stride);
                        scales[column] = scales[column].add(index * (self.depth / GROUP));
                    }
                    let mut sums = [[ops.zero(); COLUMNS]; ROWS];
                    macro_rules! step {
                        ($word:expr, $count:expr) => {
                            for column in 0..COLUMNS {
                                ops.prefetch(columns[column].wrapping_add(4 * $word + ahead).cast());
                                let planes = planes_of::<I, PLANES>(
                                    isa,
                                    load_words(isa, columns[column].add(4 * $word), $count),
                                );
                                let mut scale =
                                    isa.permute(ops.load_ptr(scales[column].add($word / group_words)), groups);
                                if $count < I::LANES {
                                    scale = ops.select(scale, ops.zero(), isa.first_lanes($count));
                                }
                                for row in 0..ROWS {
                                    let chunk = tile.chunks.add(row * row_floats + $word * (PLANES + 1));
                                    let mut exact = ints.zero();
                                    for plane in 0..PLANES {
                                        let pairs = ints.load_ptr(chunk.add(plane * I::LANES).cast());
                                        exact = isa.add_products(exact, planes[plane], pairs);
                                    }
                                    let sum = ops.mul(ints.to_float(exact), ops.load_ptr(chunk.add(PLANES * I::LANES)));
                                    sums[row][column] = ops.mul_add(sum, scale, sums[row][column]);
                                }
                            }
                        };
                    }
                    for word in (0..whole).step_by(I::LANES) {
                        step!(word, I::LANES);
                    }
                    if whole < words {
                        step!(whole, words - whole);
                    }
                    for row in 0..ROWS {
                        partial[row][part..][..COLUMNS].copy_from_slice(&sums[row]);
                    }
                }
                for row in 0..ROWS {
                    tile.sums.store(isa, isa.sum_each(partial[row]), [row, first], count);
                }
            }
        }
    }

    unsafe fn by_panel<I: PairLanes, const PLANES: usize>(&self, isa: I, tile: Tile, rows: usize, panel: *mut f32) {
        let passes = self.depth.div_ceil(PASS_DEPTH);
        for levels in spans(self.depth, self.depth.div_ceil(passes).next_multiple_of(2 * PLANES * I::LANES)) {
            let groups = levels.start / GROUP..levels.end / GROUP;
            // SAFETY: the contract of `multiply`.
            isa.enter_integer(
                #[inline(always)]
                || unsafe { self.pack::<I, PLANES>(isa, tile, groups.clone(), panel) },
            );
            // Dense columns follow each other, so each pass can fetch its share of the next panel.
            let mut fetch = tile.values.at(levels.start * tile.columns, tile.columns).start::<u8>();
            let (tile, mut row) = (Tile { sums: tile.sums.part(levels.start, 0), ..tile }, 0);
            macro_rules! tiles {
                ($($rows:literal)*) => {{$(
                    while row + $rows <= rows {
                        let part = self.skip_rows(tile, row);
                        // SAFETY: the contract of `multiply`.
                        isa.enter_integer(#[inline(always)] || unsafe {
                            self.tile::<I, PLANES, $rows>(isa, part, groups.clone(), panel, fetch)
                        });
                        (row, fetch) = (row + $rows, fetch.wrapping_add(groups.len() * CACHE_LINE));
                    }
                )*}};
            }
            if const { I::TILE_VECTORS == 4 } { tiles!(6 4 2 1) } else { tiles!(3 2 1) }
        }
    }

    /// For each group, the panel gets `PAIRS` rows of pairs, and then a row of scales.
    #[inline(always)]
    unsafe fn pack<I: PairLanes, const PLANES: usize>(
        &self,
        isa: I,
        tile: Tile,
        groups: Range<usize>,
        panel: *mut f32,
    ) {
        let (width, group_words) = (VECTORS * I::LANES, PAIRS / PLANES);
        let (words, stride) = (groups.len() * group_words, tile.values.dtype.byte_offset(tile.values.strides[1]));
        let values = tile.values.at(groups.start * GROUP, 0).start::<u8>();
        // SAFETY: the contract of `multiply`; a short panel repeats its last column.
        unsafe {
            for first in (0..width).step_by(I::LANES) {
                for top in (0..words).step_by(I::LANES) {
                    let mut square = [isa.f32().zero(); MAX_LANES];
                    for column in 0..I::LANES {
                        let from = values.add((first + column).min(tile.columns - 1) * stride + 4 * top);
                        square[column] = load_words(isa, from, words - top).reinterpret_cast();
                    }
                    let square = isa.transpose(square, I::LANES);
                    let to = panel.add(top / group_words * (PAIRS + 1) * width + first);
                    for word in 0..I::LANES {
                        if top + word < words {
                            let planes = planes_of::<I, PLANES>(isa, square[word].reinterpret_cast());
                            for plane in 0..PLANES {
                                let row = word * PLANES + plane + word / group_words;
                                isa.i32().store_ptr(planes[plane], to.add(row * width).cast());
                            }
                        }
                    }
                }
            }
            for column in 0..width {
                let scales = tile.scales.add(column.min(tile.columns - 1) * (self.depth / GROUP) + groups.start);
                for group in 0..groups.len() {
                    *panel.add((group * (PAIRS + 1) + PAIRS) * width + column) = *scales.add(group);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn tile<I: PairLanes, const PLANES: usize, const ROWS: usize>(
        &self,
        isa: I,
        tile: Tile,
        groups: Range<usize>,
        mut panel: *const f32,
        mut fetch: *const u8,
    ) {
        let (ops, ints, row_floats, group_words) = (isa.f32(), isa.i32(), self.row_floats(), PAIRS / PLANES);
        let mut sums = [[ops.zero(); VECTORS]; ROWS];
        // SAFETY: the contract of `multiply`.
        unsafe {
            for group in groups {
                isa.prefetch(fetch);
                fetch = fetch.wrapping_add(CACHE_LINE);
                let first = group * group_words;
                let left = tile.chunks.add(first / I::LANES * (PLANES + 1) * I::LANES + first % I::LANES);
                let mut exact = [[ints.zero(); VECTORS]; ROWS];
                for word in 0..group_words {
                    for plane in 0..PLANES {
                        let mut weights = [ints.zero(); VECTORS];
                        for vector in 0..VECTORS {
                            weights[vector] = ints.load_ptr(panel.add(vector * I::LANES).cast());
                        }
                        panel = panel.add(VECTORS * I::LANES);
                        for row in 0..ROWS {
                            let pair = ints.splat(*left.add(row * row_floats + plane * I::LANES + word).cast::<i32>());
                            for vector in 0..VECTORS {
                                exact[row][vector] = isa.add_products(exact[row][vector], pair, weights[vector]);
                            }
                        }
                    }
                }
                for row in 0..ROWS {
                    let factor = ops.splat(*left.add(row * row_floats + PLANES * I::LANES));
                    for vector in 0..VECTORS {
                        let sum = ops.mul(ints.to_float(exact[row][vector]), factor);
                        sums[row][vector] =
                            ops.mul_add(sum, ops.load_ptr(panel.add(vector * I::LANES)), sums[row][vector]);
                    }
                }
                panel = panel.add(VECTORS * I::LANES);
            }
            for row in 0..ROWS {
                for vector in 0..VECTORS {
                    if vector * I::LANES < tile.columns {
                        tile.sums.store(
                            isa,
                            sums[row][vector],
                            [row, vector * I::LANES],
                            tile.columns - vector * I::LANES,
                        );
                    }
                }
            }
        }
    }
}

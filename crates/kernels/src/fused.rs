//! Runs a chain of element-wise operators in one pass, in registers.

use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use smallvec::SmallVec;
use tensor::{Layout, View, ViewMut};

use super::functions;
pub use super::fused_op::{Arithmetic, Function, FusedOp, Source};
use super::gated_activation::GatedActivation;
use super::gemm::Finish;
use super::raw::{Address, Raw, RawView, RawViewMut, offset_of, unsigned_stride};
use super::simd::{Cpu, Lanes, on_cpu};
use sys::pool::Workers;

/// Vectors that go through each operation together, to spread the cost of choosing it.
const GROUP: usize = 4;
const TASK_FLOATS: usize = 8192;
pub const MAX_OPERANDS: usize = 6;

impl FusedOp {
    pub const SQUARE: Self = Self::Combine(Arithmetic::Multiply, Source::Running);
    pub const TIMES_SAVED: Self = Self::Combine(Arithmetic::Multiply, Source::Saved);

    /// Its shift is -0, which changes nothing, not even the sign of a zero.
    pub fn scale(factor: f32) -> Self {
        Self::Affine(factor, -0.0)
    }
}

/// How an operand is read along the rows and columns of the result. `column` is 1, or 0 to repeat a value.
#[derive(Clone, Copy, Debug)]
pub struct GridStrides {
    row: usize,
    column: usize,
}

impl GridStrides {
    /// Reads the last axis as the columns, and all others as the rows. `None` if the strides do not allow that.
    pub fn of(layout: &Layout) -> Option<Self> {
        let last = layout.rank().checked_sub(1)?;
        let [row, column] = [0..last, last..last + 1].map(|axes| usize::try_from(layout.merged_stride(axes)?).ok());
        Some(Self { row: row?, column: column.filter(|&column| column <= 1)? })
    }
}

#[derive(Clone, Copy)]
struct Grid<P = *const f32> {
    start: P,
    strides: GridStrides,
}

/// The operations that finish a product or a convolution while its result is still in cache.
pub struct Epilogue {
    /// The kernel itself adds operand 0, and then clamps, before the activation and the other operations run.
    adds_operand: bool,
    pub(crate) clamp: Option<[f32; 2]>,
    activation: Option<GatedActivation>,
    ops: Vec<FusedOp>,
    operands: Vec<GridStrides>,
}

/// Fused operations with the addresses of their tensors.
pub(super) struct BoundOps<'a> {
    pub finish: Finish,
    cpu: Cpu,
    /// Runs on the target, before the other operations.
    activation: Option<GatedActivation>,
    ops: &'a [FusedOp],
    source: Grid,
    target: Grid<*mut f32>,
    operands: SmallVec<[Grid; MAX_OPERANDS]>,
}

// SAFETY: tasks write disjoint parts of the target.
unsafe impl Sync for BoundOps<'_> {}

impl Epilogue {
    pub fn new(ops: Vec<FusedOp>, operands: Vec<GridStrides>) -> Self {
        let mut epilogue = Self { adds_operand: false, clamp: None, activation: None, ops, operands };
        epilogue.take_activation();
        epilogue
    }

    fn take_activation(&mut self) {
        if let Some(&FusedOp::Clamp(bounds)) = self.ops.first() {
            self.clamp = Some(bounds);
            self.ops.remove(0);
        }
        self.activation = GatedActivation::take_from(&mut self.ops);
    }

    /// Leaves a leading residual to the product's tiles, if its rows lie as the target's do.
    pub(super) fn with_addend_in_tiles(mut self, row_stride: usize) -> Self {
        let residual = self.ops.first() == Some(&FusedOp::Combine(Arithmetic::Add, Source::Operand(0)));
        if residual
            && self.clamp.is_none()
            && self.activation.is_none()
            && (self.operands[0].row, self.operands[0].column) == (row_stride, 1)
        {
            self.adds_operand = true;
            self.ops.remove(0);
            self.take_activation();
        }
        self
    }

    pub(super) fn adds_in_tiles(&self) -> bool {
        self.adds_operand
    }

    /// `target` holds `rows` rows of `columns` floats, `row_stride` apart.
    pub(super) fn bind(
        &self,
        cpu: Cpu,
        target: RawViewMut<'_>,
        [rows, columns, row_stride]: [usize; 3],
        operands: &[View<'_>],
    ) -> BoundOps<'_> {
        let target = Grid::new(target, [rows, columns], GridStrides { row: row_stride, column: 1 });
        let grid = |(&view, &strides): (&View<'_>, _)| Grid::new(RawView::of(view), [rows, columns], strides);
        let operands: SmallVec<_> = operands.iter().zip(&self.operands).map(grid).collect();
        let distance = |addend: &Grid| addend.start.expose_provenance().wrapping_sub(target.start.addr()) as isize;
        let finish = Finish { addend: operands.first().filter(|_| self.adds_operand).map(distance), clamp: self.clamp };
        BoundOps {
            finish,
            cpu,
            activation: self.activation,
            ops: &self.ops,
            source: target.read_only(),
            target,
            operands,
        }
    }
}

impl<'a> BoundOps<'a> {
    fn new(cpu: Cpu, ops: &'a [FusedOp], source: Grid, target: Grid<*mut f32>) -> Self {
        Self { finish: Finish::default(), cpu, activation: None, ops, source, target, operands: SmallVec::new() }
    }

    /// # Safety
    /// The block must lie inside what was bound, and no other task may touch it.
    pub unsafe fn apply(&self, rows: Range<usize>, columns: Range<usize>) {
        if let Some(activation) = self.activation {
            let Grid { start, strides } = self.target;
            let corner = start.wrapping_add(rows.start * strides.row + columns.start);
            // SAFETY: the caller's contract.
            unsafe { activation.apply(self.cpu, corner, [rows.len(), columns.len(), strides.row]) };
        }
        if self.ops.is_empty() {
            return;
        }
        let (width, lanes) = (columns.len(), self.cpu.lanes());
        let continues = |strides: GridStrides| strides.row == width * strides.column;
        let awkward = !width.is_multiple_of(lanes) || rows.len() < GROUP;
        // SAFETY: the caller's contract; a long row covers the same elements as the block.
        unsafe {
            if awkward && (rows.len() == 1 || self.all_strides().all(continues)) {
                return self.as_one_row(rows, columns);
            }
            self.on_block(rows, columns);
        }
    }

    fn all_strides(&self) -> impl Iterator<Item = GridStrides> {
        [self.source.strides, self.target.strides].into_iter().chain(self.operands.iter().map(|grid| grid.strides))
    }

    /// Cuts a block whose rows follow one another into a group of rows of whole vectors, and a short rest.
    unsafe fn as_one_row(&self, rows: Range<usize>, columns: Range<usize>) {
        let (len, lanes) = (rows.len() * columns.len(), self.cpu.lanes());
        let width = len / (GROUP * lanes) * lanes;
        let corner = [rows.start, columns.start];
        let operands = self.operands.iter().map(|grid| grid.recut(corner, width)).collect();
        let (source, target) = (self.source.recut(corner, width), self.target.recut(corner, width));
        let recut = BoundOps { source, target, operands, ..*self };
        // SAFETY: the caller's contract.
        unsafe {
            recut.on_block(0..GROUP, 0..width);
            recut.on_block(0..1, GROUP * width..len);
        }
    }

    unsafe fn on_block(&self, rows: Range<usize>, columns: Range<usize>) {
        // SAFETY: the caller's contract.
        on_cpu!(self.cpu, |isa| unsafe { self.block(isa, rows, columns) });
    }

    #[inline(always)]
    unsafe fn block<I: Lanes>(&self, isa: I, rows: Range<usize>, columns: Range<usize>) {
        for first in rows.clone().step_by(GROUP) {
            // A short group repeats its last row. All are loaded before any is stored, so that is harmless.
            let mut group = [0; GROUP];
            for (index, row) in group.iter_mut().enumerate() {
                *row = (first + index).min(rows.end - 1);
            }
            let mut column = columns.start;
            // SAFETY: the caller's contract.
            unsafe {
                while column + I::LANES <= columns.end {
                    self.vectors(isa, group, column, I::LANES);
                    column += I::LANES;
                }
                if column < columns.end {
                    self.vectors(isa, group, column, columns.end - column);
                }
            }
        }
    }

    #[inline(always)]
    unsafe fn vectors<I: Lanes>(&self, isa: I, rows: [usize; GROUP], column: usize, count: usize) {
        let ops = isa.f32();
        // SAFETY: the contract of `apply`, here and below.
        let mut running = unsafe { self.source.load(isa, rows, column, count) };
        let mut saved = running;
        macro_rules! each {
            (|$x:ident| $result:expr) => {
                for $x in &mut running {
                    *$x = $result;
                }
            };
            (|$x:ident, $y:ident in $others:ident| $result:expr) => {
                for index in 0..GROUP {
                    let ($x, $y) = (running[index], $others[index]);
                    running[index] = $result;
                }
            };
        }
        for op in self.ops {
            match *op {
                FusedOp::Affine(scale, shift) => each!(|x| ops.mul_add(*x, ops.splat(scale), ops.splat(shift))),
                FusedOp::Clamp(bounds) => each!(|x| isa.clamp(*x, bounds)),
                FusedOp::Save => saved = running,
                FusedOp::Apply(Function::Sigmoid) => each!(|x| functions::sigmoid(isa, *x)),
                FusedOp::Apply(Function::Tanh) => each!(|x| functions::tanh(isa, *x)),
                FusedOp::Apply(Function::Erf) => each!(|x| functions::erf(isa, *x)),
                FusedOp::Apply(Function::NormalCdf) => each!(|x| functions::normal_cdf(isa, *x)),
                FusedOp::Apply(Function::Exp) => each!(|x| rten_vecmath::Exp {}.eval(isa, *x)),
                FusedOp::Apply(Function::Abs) => each!(|x| ops.abs(*x)),
                FusedOp::Apply(Function::Round) => each!(|x| ops.round_ties_even(*x)),
                FusedOp::Combine(arithmetic, source) => {
                    let others = match source {
                        Source::Scalar(value) => [ops.splat(value); GROUP],
                        Source::Saved => saved,
                        Source::Running => running,
                        // SAFETY: see above.
                        Source::Operand(index) => unsafe { self.operands[index].load(isa, rows, column, count) },
                    };
                    match arithmetic {
                        Arithmetic::Add => each!(|x, y in others| ops.add(x, y)),
                        Arithmetic::Multiply => each!(|x, y in others| ops.mul(x, y)),
                        Arithmetic::Subtract => each!(|x, y in others| ops.sub(x, y)),
                        Arithmetic::SubtractFrom => each!(|x, y in others| ops.sub(y, x)),
                        Arithmetic::Divide => each!(|x, y in others| ops.div(x, y)),
                        Arithmetic::DivideInto => each!(|x, y in others| ops.div(y, x)),
                        Arithmetic::Leak => each!(|x, y in others| ops.select(ops.mul(x, y), x, ops.lt(x, ops.zero()))),
                    }
                }
            }
        }
        for index in 0..GROUP {
            // SAFETY: see above.
            unsafe {
                isa.store_some(
                    running[index],
                    self.target.start.wrapping_add(rows[index] * self.target.strides.row + column),
                    count,
                )
            };
        }
    }
}

impl<P: Address> Grid<P> {
    fn new(view: Raw<'_, P>, [rows, columns]: [usize; 2], strides: GridStrides) -> Self {
        Self { start: view.checked_box([(rows, strides.row), (columns, strides.column)]), strides }
    }

    /// The elements from a corner on, as rows of `width`.
    fn recut(self, [row, column]: [usize; 2], width: usize) -> Self {
        let start = self.start.wrapping_add(row * self.strides.row + column * self.strides.column);
        Self { start, strides: GridStrides { row: width * self.strides.column, ..self.strides } }
    }
}

impl Grid<*mut f32> {
    fn read_only(self) -> Grid {
        Grid { start: self.start.cast_const(), strides: self.strides }
    }
}

impl Grid {
    #[inline(always)]
    unsafe fn load<I: Lanes>(self, isa: I, rows: [usize; GROUP], column: usize, count: usize) -> [I::F32; GROUP] {
        let mut vectors = [isa.f32().zero(); GROUP];
        for index in 0..GROUP {
            // SAFETY: the contract of `BoundOps::apply`.
            vectors[index] = unsafe {
                let row = self.start.wrapping_add(rows[index] * self.strides.row);
                if self.strides.column == 0 { isa.f32().splat(*row) } else { isa.load_some(row.add(column), count) }
            };
        }
        vectors
    }
}

const ONE_ROW: GridStrides = GridStrides { row: 0, column: 1 };

/// Replaces each value by a function of it.
pub fn apply_in_place(cpu: Cpu, function: Function, values: &mut [f32]) {
    let grid = Grid { start: values.as_mut_ptr(), strides: ONE_ROW };
    // SAFETY: the one row is the slice.
    unsafe { BoundOps::new(cpu, &[FusedOp::Apply(function)], grid.read_only(), grid).apply(0..1, 0..values.len()) };
}

/// Writes the result of at least one operation, none with an operand, for each value of `source`.
pub fn apply(cpu: Cpu, ops: &[FusedOp], source: &[f32], target: &mut [f32]) {
    assert!(source.len() == target.len() && !ops.is_empty());
    let from = Grid { start: source.as_ptr(), strides: ONE_ROW };
    let to = Grid { start: target.as_mut_ptr(), strides: ONE_ROW };
    // SAFETY: the rows are the slices.
    unsafe { BoundOps::new(cpu, ops, from, to).apply(0..1, 0..source.len()) };
}

/// Fused operations as a pass of their own, over tensors of any rank.
pub struct FusedElementwise {
    cpu: Cpu,
    ops: Vec<FusedOp>,
    target: Layout,
    /// At least two, with neighbours merged where every tensor allows.
    dims: Vec<usize>,
    /// For the target, the source, and then each operand.
    strides: Vec<Vec<usize>>,
}

impl FusedElementwise {
    /// `inputs` are the source and the operands, which broadcast to the target. Along the last axis in `order` that is
    /// longer than 1, every stride must be 0 or 1, and the target's 1.
    pub fn new<'a>(
        cpu: Cpu,
        ops: Vec<FusedOp>,
        inputs: impl IntoIterator<Item = &'a Layout>,
        target: &'a Layout,
        order: &[usize],
    ) -> Self {
        assert!(order.len() == target.rank() && (0..order.len()).all(|axis| order.contains(&axis)));
        let in_order = |layout: &Layout| -> Vec<usize> {
            let layout = layout.broadcast(&target.dims);
            order.iter().map(|&axis| unsigned_stride(&layout, axis)).collect()
        };
        let strides: Vec<_> = [target].into_iter().chain(inputs).map(in_order).collect();
        let (dims, merged) = (tensor::permuted(&target.dims, order), vec![Vec::new(); strides.len()]);
        let mut fused = Self { cpu, ops, target: target.clone(), dims: Vec::new(), strides: merged };
        for (axis, &dim) in dims.iter().enumerate().filter(|(_, dim)| **dim != 1) {
            let merges =
                fused.strides.iter().zip(&strides).all(|(outer, strides)| outer.last() == Some(&(strides[axis] * dim)));
            if merges {
                fused.strides.iter_mut().for_each(|outer| _ = outer.pop());
            }
            let outer = if merges { fused.dims.pop() } else { None };
            fused.dims.push(dim * outer.unwrap_or(1));
            fused.strides.iter_mut().zip(&strides).for_each(|(merged, strides)| merged.push(strides[axis]));
        }
        while fused.dims.len() < 2 {
            fused.dims.insert(0, 1);
            fused.strides.iter_mut().for_each(|strides| strides.insert(0, 1));
        }
        assert!(
            fused.strides.iter().all(|strides| strides[strides.len() - 1] <= 1) && fused.strides[0].last() == Some(&1)
        );
        if fused.ops.is_empty() {
            fused.ops.push(FusedOp::Save);
        }
        fused
    }

    pub fn run(&self, workers: Workers, inputs: &[View<'_>], target: ViewMut<'_>) {
        assert!(target.as_view().layout().has_strides_of(&self.target));
        let target = RawViewMut::of(target);
        let (outer, &[rows, columns]) = self.dims.split_last_chunk().expect("there are two axes");
        let planes: usize = outer.iter().product();
        let workers = workers.for_cost(planes * rows * columns * (1 + self.ops.len()) / 2);
        let few_rows = rows < GROUP && columns >= GROUP * self.cpu.lanes();
        let (rows_per_task, columns_per_task) =
            if few_rows { (1, TASK_FLOATS) } else { ((TASK_FLOATS / columns).max(1).next_multiple_of(GROUP), columns) };
        let (row_tasks, column_tasks) = (rows.div_ceil(rows_per_task), columns.div_ceil(columns_per_task));
        workers.run(planes * row_tasks * column_tasks, &|task, _| {
            let (row, column) =
                (task / column_tasks % row_tasks * rows_per_task, task % column_tasks * columns_per_task);
            let (rows, columns) = (rows_per_task.min(rows - row), columns_per_task.min(columns - column));
            let corner = |strides: &[usize]| {
                let (outer_strides, &[row_stride, column_stride]) =
                    strides.split_last_chunk().expect("there are two axes");
                let plane = offset_of(task / column_tasks / row_tasks, outer, outer_strides);
                (
                    plane + row * row_stride + column * column_stride,
                    GridStrides { row: row_stride, column: column_stride },
                )
            };
            let mut grids = inputs.iter().zip(&self.strides[1..]).map(|(&view, strides)| {
                let (offset, strides) = corner(strides);
                Grid::new(RawView::of(view).skip(offset), [rows, columns], strides)
            });
            let (source, (offset, strides)) = (grids.next().expect("there is a source"), corner(&self.strides[0]));
            let target = Grid::new(target.skip(offset), [rows, columns], strides);
            let bound = BoundOps { operands: grids.collect(), ..BoundOps::new(self.cpu, &self.ops, source, target) };
            // SAFETY: every grid was just checked for this block, and tasks have disjoint blocks.
            unsafe { bound.apply(0..rows, 0..columns) };
        });
    }
}

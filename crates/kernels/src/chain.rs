//! Runs a chain of element-wise operators in one pass, in registers.

use std::ops::Range;

use rten_simd::SimdUnaryOp;
use rten_simd::ops::{BitOps, FloatOps, NumOps};
use smallvec::SmallVec;

use super::functions;
use super::gate::Gate;
use super::gemm::Finish;
use super::simd::{Cpu, Lanes, on_cpu};
use super::span::{Span, offset_of};
use sys::pool::Workers;

/// Vectors that go through each link together, to spread the cost of choosing it.
const GROUP: usize = 4;
const TASK_FLOATS: usize = 8192;
pub const MAX_OPERANDS: usize = 6;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Sigmoid,
    Tanh,
    Erf,
    /// The standard normal distribution's cumulative function.
    NormalCdf,
    Exp,
    Abs,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Multiply,
    Subtract,
    SubtractFrom,
    Divide,
    DivideInto,
    /// Multiplies only the negative values, as PRelu does.
    Leak,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Scalar(f32),
    /// The value that the last `Link::Save` kept.
    Saved,
    /// The running value itself.
    Running,
    Operand(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    /// `x * scale + shift`
    Affine(f32, f32),
    Clamp([f32; 2]),
    Apply(Function),
    Save,
    Combine(Arithmetic, Source),
}

/// How an operand is read along the rows and columns of the result. `column` is 1, or 0 to repeat a value.
#[derive(Clone, Copy, Debug)]
pub struct Steps {
    pub row: usize,
    pub column: usize,
}

#[derive(Clone, Copy)]
struct Grid {
    start: *mut f32,
    steps: Steps,
}

/// The links that finish a product or a convolution while its result is still in cache.
pub struct Epilogue {
    /// The kernel itself adds operand 0, and then clamps, before the gate and the links run.
    adds_operand: bool,
    pub clamp: Option<[f32; 2]>,
    gate: Option<Gate>,
    links: Vec<Link>,
    operands: Vec<Steps>,
}

/// A chain with its addresses.
pub(super) struct Bound<'a> {
    pub finish: Finish,
    cpu: Cpu,
    /// Runs on the target, before the links.
    gate: Option<Gate>,
    links: &'a [Link],
    source: Grid,
    target: Grid,
    operands: SmallVec<[Grid; MAX_OPERANDS]>,
}

// SAFETY: tasks write disjoint parts of the target.
unsafe impl Sync for Bound<'_> {}

impl Epilogue {
    pub fn new(links: Vec<Link>, operands: Vec<Steps>) -> Self {
        let mut epilogue = Self { adds_operand: false, clamp: None, gate: None, links, operands };
        epilogue.take_activation();
        epilogue
    }

    fn take_activation(&mut self) {
        if let Some(&Link::Clamp(bounds)) = self.links.first() {
            self.clamp = Some(bounds);
            self.links.remove(0);
        }
        self.gate = Gate::take_from(&mut self.links);
    }

    /// Leaves a leading residual to the product's tiles, if its rows lie as the target's do.
    pub(super) fn with_addend_in_tiles(mut self, row_step: usize) -> Self {
        let residual = self.links.first() == Some(&Link::Combine(Arithmetic::Add, Source::Operand(0)));
        if residual
            && self.clamp.is_none()
            && self.gate.is_none()
            && (self.operands[0].row, self.operands[0].column) == (row_step, 1)
        {
            self.adds_operand = true;
            self.links.remove(0);
            self.take_activation();
        }
        self
    }

    pub(super) fn adds_in_tiles(&self) -> bool {
        self.adds_operand
    }

    /// `target` holds `rows` rows of `columns` floats, `row_step` apart.
    pub(super) fn bind(
        &self,
        cpu: Cpu,
        target: Span<'_>,
        [rows, columns, row_step]: [usize; 3],
        operands: &[Span<'_>],
    ) -> Bound<'_> {
        let grid = |span: Span<'_>, steps: Steps| Grid {
            start: span.reach_box([(rows, steps.row), (columns, steps.column)]),
            steps,
        };
        let target = grid(target, Steps { row: row_step, column: 1 });
        let operands: SmallVec<_> =
            operands.iter().zip(&self.operands).map(|(&span, &steps)| grid(span, steps)).collect();
        let distance = |addend: &Grid| addend.start.expose_provenance().wrapping_sub(target.start.addr()) as isize;
        let finish = Finish { addend: operands.first().filter(|_| self.adds_operand).map(distance), clamp: self.clamp };
        Bound { finish, cpu, gate: self.gate, links: &self.links, source: target, target, operands }
    }
}

impl Bound<'_> {
    /// # Safety
    /// The block must lie inside what was bound, and no other task may touch it.
    pub unsafe fn apply(&self, rows: Range<usize>, columns: Range<usize>) {
        if let Some(gate) = self.gate {
            let Grid { start, steps } = self.target;
            let corner = start.wrapping_add(rows.start * steps.row + columns.start);
            // SAFETY: the caller's contract.
            unsafe { gate.apply(self.cpu, corner, [rows.len(), columns.len(), steps.row]) };
        }
        if self.links.is_empty() {
            return;
        }
        let (width, lanes) = (columns.len(), self.cpu.lanes());
        let continues = |grid: &Grid| grid.steps.row == width * grid.steps.column;
        let awkward = !width.is_multiple_of(lanes) || rows.len() < GROUP;
        // SAFETY: the caller's contract; a long row covers the same elements as the block.
        unsafe {
            if awkward && (rows.len() == 1 || self.grids().all(continues)) {
                return self.as_one_row(rows, columns);
            }
            self.on_block(rows, columns);
        }
    }

    fn grids(&self) -> impl Iterator<Item = &Grid> {
        [&self.source, &self.target].into_iter().chain(&self.operands)
    }

    /// Cuts a block whose rows follow one another into a group of rows of whole vectors, and a short rest.
    unsafe fn as_one_row(&self, rows: Range<usize>, columns: Range<usize>) {
        let (len, lanes) = (rows.len() * columns.len(), self.cpu.lanes());
        let width = len / (GROUP * lanes) * lanes;
        let recut = |&Grid { start, steps }: &Grid| Grid {
            start: start.wrapping_add(rows.start * steps.row + columns.start * steps.column),
            steps: Steps { row: width * steps.column, ..steps },
        };
        let operands = self.operands.iter().map(recut).collect();
        let recut = Bound { source: recut(&self.source), target: recut(&self.target), operands, ..*self };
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
        for link in self.links {
            match *link {
                Link::Affine(scale, shift) => each!(|x| ops.mul_add(*x, ops.splat(scale), ops.splat(shift))),
                Link::Clamp(bounds) => each!(|x| isa.clamp(*x, bounds)),
                Link::Save => saved = running,
                Link::Apply(Function::Sigmoid) => each!(|x| functions::sigmoid(isa, *x)),
                Link::Apply(Function::Tanh) => each!(|x| functions::tanh(isa, *x)),
                Link::Apply(Function::Erf) => each!(|x| functions::erf(isa, *x)),
                Link::Apply(Function::NormalCdf) => each!(|x| functions::normal_cdf(isa, *x)),
                Link::Apply(Function::Exp) => each!(|x| rten_vecmath::Exp {}.eval(isa, *x)),
                Link::Apply(Function::Abs) => each!(|x| ops.abs(*x)),
                Link::Apply(Function::Round) => each!(|x| ops.round_ties_even(*x)),
                Link::Combine(arithmetic, source) => {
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
                    self.target.start.wrapping_add(rows[index] * self.target.steps.row + column),
                    count,
                )
            };
        }
    }
}

impl Grid {
    #[inline(always)]
    unsafe fn load<I: Lanes>(self, isa: I, rows: [usize; GROUP], column: usize, count: usize) -> [I::F32; GROUP] {
        let mut vectors = [isa.f32().zero(); GROUP];
        for index in 0..GROUP {
            // SAFETY: the contract of `Bound::apply`.
            vectors[index] = unsafe {
                let row = self.start.wrapping_add(rows[index] * self.steps.row);
                if self.steps.column == 0 { isa.f32().splat(*row) } else { isa.load_some(row.add(column), count) }
            };
        }
        vectors
    }
}

/// Replaces each value by a function of it.
pub fn apply_in_place(cpu: Cpu, function: Function, values: &mut [f32]) {
    let grid = Grid { start: values.as_mut_ptr(), steps: Steps { row: 0, column: 1 } };
    let links = &[Link::Apply(function)];
    let bound = Bound {
        finish: Finish::default(),
        cpu,
        gate: None,
        links,
        source: grid,
        target: grid,
        operands: SmallVec::new(),
    };
    // SAFETY: the one row is the slice.
    unsafe { bound.apply(0..1, 0..values.len()) };
}

/// A chain as a step of its own, over a box of any rank. Tensor 0 is the target, 1 the source, and the rest operands.
pub struct Chain {
    cpu: Cpu,
    links: Vec<Link>,
    /// At least two, with neighbours merged where every tensor allows.
    dims: Vec<usize>,
    steps: Vec<Vec<usize>>,
}

impl Chain {
    /// Along the last axis longer than 1, every step must be 0 or 1, and the target's 1.
    pub fn new(cpu: Cpu, links: Vec<Link>, dims: &[usize], steps: &[Vec<usize>]) -> Self {
        let mut chain = Self { cpu, links, dims: Vec::new(), steps: vec![Vec::new(); steps.len()] };
        for (axis, &dim) in dims.iter().enumerate().filter(|(_, dim)| **dim != 1) {
            let merges = chain.steps.iter().zip(steps).all(|(outer, steps)| outer.last() == Some(&(steps[axis] * dim)));
            if merges {
                chain.steps.iter_mut().for_each(|outer| _ = outer.pop());
            }
            let outer = if merges { chain.dims.pop() } else { None };
            chain.dims.push(dim * outer.unwrap_or(1));
            chain.steps.iter_mut().zip(steps).for_each(|(merged, steps)| merged.push(steps[axis]));
        }
        while chain.dims.len() < 2 {
            chain.dims.insert(0, 1);
            chain.steps.iter_mut().for_each(|steps| steps.insert(0, 1));
        }
        assert!(chain.steps.iter().all(|steps| steps[steps.len() - 1] <= 1));
        if chain.links.is_empty() {
            chain.links.push(Link::Save);
        }
        chain
    }

    pub fn run(&self, workers: Workers, tensors: &[Span<'_>]) {
        let (outer, &[rows, columns]) = self.dims.split_last_chunk().expect("there are two axes");
        let planes: usize = outer.iter().product();
        let workers = workers.for_cost(planes * rows * columns * (1 + self.links.len()) / 2);
        let few_rows = rows < GROUP && columns >= GROUP * self.cpu.lanes();
        let (rows_per_task, columns_per_task) =
            if few_rows { (1, TASK_FLOATS) } else { ((TASK_FLOATS / columns).max(1).next_multiple_of(GROUP), columns) };
        let (row_tasks, column_tasks) = (rows.div_ceil(rows_per_task), columns.div_ceil(columns_per_task));
        workers.run(planes * row_tasks * column_tasks, &|task, _| {
            let (row, column) =
                (task / column_tasks % row_tasks * rows_per_task, task % column_tasks * columns_per_task);
            let (rows, columns) = (rows_per_task.min(rows - row), columns_per_task.min(columns - column));
            let mut grids = tensors.iter().zip(&self.steps).map(|(span, steps)| {
                let (outer_steps, &[row_step, column_step]) = steps.split_last_chunk().expect("there are two axes");
                let plane = offset_of(task / column_tasks / row_tasks, outer, outer_steps);
                let span = span.skip(plane + row * row_step + column * column_step);
                let start = span.reach_box([(rows, row_step), (columns, column_step)]);
                Grid { start, steps: Steps { row: row_step, column: column_step } }
            });
            let (Some(target), Some(source)) = (grids.next(), grids.next()) else { return };
            let bound = Bound {
                finish: Finish::default(),
                cpu: self.cpu,
                gate: None,
                links: &self.links,
                source,
                target,
                operands: grids.collect(),
            };
            // SAFETY: every grid was just checked for this block, and tasks have disjoint blocks.
            unsafe { bound.apply(0..rows, 0..columns) };
        });
    }
}

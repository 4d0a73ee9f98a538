//! MatMul, against packed weights or against matrices that are packed as the run goes.

use super::{Addresses, Panels, Product, Rows, Tiling};
use crate::chain::Epilogue;
use crate::simd::MAX_LANES;
use crate::span::{Span, offset_of};
use crate::windows::Windows;
use sys::pool::Workers;

/// Where the elements of a batch of matrices lie.
#[derive(Clone, Debug)]
pub struct Matrices {
    pub batch_steps: Vec<usize>,
    /// Between rows, and between columns.
    pub steps: [usize; 2],
}

impl Matrices {
    /// The address of one matrix of the batch, and the number of floats that it spreads over.
    pub(crate) fn locate(&self, span: Span<'_>, batch: &[usize], index: usize, dims: [usize; 2]) -> (*mut f32, usize) {
        let floats = (dims[0] - 1) * self.steps[0] + (dims[1] - 1) * self.steps[1] + 1;
        (span.skip(offset_of(index, batch, &self.batch_steps)).reach(floats), floats)
    }
}

/// What a layer reads and writes in one run.
pub struct Operands<'a> {
    pub source: Span<'a>,
    /// Packed weights, or the right operand where it is computed.
    pub weights: Span<'a>,
    /// Padded by a vector.
    pub bias: Option<Span<'a>>,
    pub epilogue: &'a [Span<'a>],
    pub target: Span<'a>,
    pub scratch: Span<'a>,
}

impl Operands<'_> {
    pub(crate) fn bias_address(&self, columns: usize) -> *const f32 {
        self.bias.map_or(std::ptr::null(), |bias| bias.reach(columns + MAX_LANES).cast_const())
    }
}

pub struct MatMul {
    batch: Vec<usize>,
    rows: usize,
    left: Matrices,
    /// `None` for packed weights.
    right: Option<Matrices>,
    product: Product,
    epilogue: Epilogue,
    tiling: Tiling,
    windows: Windows,
}

impl MatMul {
    /// The rows of `left` must be contiguous. The result is dense.
    pub fn new(
        batch: Vec<usize>,
        rows: usize,
        left: Matrices,
        right: Option<Matrices>,
        panels: Panels,
        epilogue: Epilogue,
    ) -> Self {
        assert!(left.steps[1] == 1 || panels.depth == 1);
        let (count, product) = (batch.iter().product::<usize>(), Product::dense(panels));
        let workers = Workers::all().for_cost(count.saturating_mul(rows + 4).saturating_mul(panels.bytes() / 16));
        let tiling = Tiling::new(count, [rows, 1], 1, &panels, workers.threads());
        let floats = if right.is_some() { panels.bytes() / 4 } else { product.scratch_floats(tiling.most_lines()) };
        let epilogue = epilogue.with_addend_in_tiles(panels.columns);
        Self { batch, rows, left, right, product, epilogue, tiling, windows: Windows::new(floats, workers) }
    }

    /// Whether the target may lie on the epilogue's first operand.
    pub fn may_overwrite_addend(&self) -> bool {
        self.epilogue.adds_in_tiles() && self.product.is_one_pass()
    }

    pub fn scratch_floats(&self) -> usize {
        self.windows.floats()
    }

    pub fn run(&self, workers: Workers, operands: &Operands<'_>) {
        let panels = &self.product.panels;
        let all_rows = self.batch.iter().product::<usize>() * self.rows;
        let epilogue = self.epilogue.bind(
            panels.cpu,
            operands.target,
            [all_rows, panels.columns, panels.columns],
            operands.epilogue,
        );
        self.windows.run(workers, operands.scratch, self.tiling.tasks(), &|task, window| {
            let task = self.tiling.task(task);
            let first_row = task.product * self.rows;
            let packed = match &self.right {
                None => operands.weights.reach(panels.bytes() / 4),
                Some(right) => {
                    if !window.already_holds(offset_of(task.product, &self.batch, &right.batch_steps)) {
                        let matrix =
                            right.locate(operands.weights, &self.batch, task.product, [panels.depth, panels.columns]);
                        // SAFETY: `locate` checked the matrix, and the window was sized for its panels.
                        unsafe { panels.pack_into(matrix, right.steps, window.start) };
                    }
                    window.start
                }
            };
            let left = self.left.locate(operands.source, &self.batch, task.product, [self.rows, panels.depth]).0;
            let target = operands.target.skip(first_row * panels.columns).reach(self.rows * panels.columns);
            let at = Addresses {
                left: Rows::evenly(left, self.left.steps[0]),
                packed: packed.cast(),
                target: Rows::evenly(target, panels.columns),
                bias: operands.bias_address(panels.columns),
                finish: epilogue.finish,
                scratch: window.start,
            };
            // SAFETY: every address was checked above, and tasks have disjoint rows or panels.
            unsafe {
                for panel in task.panels {
                    self.product.panel(&at, panel, task.lines.clone());
                    epilogue.apply(first_row + task.lines.start..first_row + task.lines.end, panels.columns_of(panel));
                }
            }
        });
    }
}

impl Panels {
    /// # Safety
    /// The matrix must be readable for its length, and `block` writable for `bytes()` by this task alone.
    pub(crate) unsafe fn pack_into(&self, (matrix, len): (*mut f32, usize), steps: [usize; 2], block: *mut f32) {
        // SAFETY: the caller's contract.
        let (matrix, block) = unsafe {
            (std::slice::from_raw_parts(matrix, len), std::slice::from_raw_parts_mut(block.cast(), self.bytes()))
        };
        self.pack(matrix, steps, block);
    }
}

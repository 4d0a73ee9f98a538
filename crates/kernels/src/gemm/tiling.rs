//! Cuts products into tasks that fit the caches and keep all threads busy.

use std::ops::Range;

use super::{Format, Panels};

/// Weights up to this size stay in the second-level cache, so a task can take a few rows through all panels.
const RESIDENT_WEIGHTS: usize = 400 << 10;
const FEW_ROWS: usize = 96;
/// Enough rows that fetching a panel from memory costs little beside using it.
const MANY_ROWS: usize = 264;
/// Vector multiply-adds that make a task worth claiming.
const LEAST_TASK_COST: usize = 16_000;
/// So that a thread which falls behind leaves something for the others to take.
const TASKS_PER_THREAD: usize = 2;

/// The tasks of `count` like products, whose rows come in lines that a task does not split.
#[derive(Clone, Copy, Debug)]
pub struct Tiling {
    count: usize,
    lines: usize,
    unit: usize,
    blocks: usize,
    panels: usize,
    panel_groups: usize,
    /// Neighbouring tasks, which one thread gets, share their weights instead of their rows.
    by_panel: bool,
}

pub struct Task {
    pub product: usize,
    pub lines: Range<usize>,
    pub panels: Range<usize>,
    /// The same for tasks that differ only in their panels.
    pub block: usize,
}

impl Tiling {
    pub fn new(
        count: usize,
        [lines, line_rows]: [usize; 2],
        least_lines: usize,
        panels: &Panels,
        threads: usize,
    ) -> Self {
        let unit = panels.tile_rows().div_ceil(line_rows);
        let (rows, units) = (lines * line_rows, lines.div_ceil(unit));
        // Splitting the rows makes every thread read all the weights. Splitting the panels makes activations cross
        // between cores, which costs several times more for each byte.
        let (thread_rows, activations) = (count * rows / threads, count * rows * (panels.depth + panels.columns) * 4);
        let by_panel =
            thread_rows < 2 * panels.tile_rows() || thread_rows < FEW_ROWS / 2 && panels.bytes() > 4 * activations;
        let resident = panels.bytes() <= RESIDENT_WEIGHTS && panels.format == Format::F32 && !by_panel;
        let row_cost = (panels.depth * panels.columns.div_ceil(panels.cpu.lanes())).max(1);
        let wanted_rows = if resident { FEW_ROWS.max(LEAST_TASK_COST / row_cost) } else { MANY_ROWS };
        let mut blocks = rows.div_ceil(wanted_rows.max(least_lines * line_rows)).min(units);
        let panel_groups = if resident { 1 } else { panels.count() };
        let outer_tasks = |blocks: usize| count * blocks * if by_panel { panel_groups } else { 1 };
        let balanced = |blocks: usize| {
            let even = outer_tasks(blocks).is_multiple_of(threads) || outer_tasks(blocks) >= 8 * threads;
            even && count * blocks * panel_groups >= TASKS_PER_THREAD * threads
        };
        while threads > 1 && !balanced(blocks) && blocks < units && (blocks < threads || rows / blocks > FEW_ROWS / 3) {
            blocks += 1;
        }
        Self { count, lines, unit, blocks, panels: panels.count(), panel_groups, by_panel }
    }

    pub fn tasks(&self) -> usize {
        self.count * self.blocks * self.panel_groups
    }

    pub fn most_lines(&self) -> usize {
        (self.lines.div_ceil(self.unit).div_ceil(self.blocks) * self.unit).min(self.lines)
    }

    pub fn task(&self, index: usize) -> Task {
        let all_blocks = self.count * self.blocks;
        let (block, group) = match self.by_panel {
            true => (index % all_blocks, index / all_blocks),
            false => (index / self.panel_groups, index % self.panel_groups),
        };
        let line = |block: usize| (self.lines.div_ceil(self.unit) * block / self.blocks * self.unit).min(self.lines);
        let panel = |group: usize| self.panels * group / self.panel_groups;
        let (product, within) = (block / self.blocks, block % self.blocks);
        Task { product, lines: line(within)..line(within + 1), panels: panel(group)..panel(group + 1), block }
    }
}

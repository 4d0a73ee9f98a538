//! The tasks that one core has taken. It takes quick ones by the handful, since cores that meet at the board after
//! each would spend more time on its lock than on the tasks.

use std::time::Duration;

use super::board::{Assignment, Board};
use crate::wait_queue::Deadline;
use error::Result;

const MAX_TASKS: usize = 64;
/// After this long a core reports what it has finished, and gives the rest back.
const TURN: Duration = Duration::from_micros(20);
/// The clock takes as long as a quick task, so it is read after this many.
const TASKS_PER_READING: usize = 4;

pub struct Hand {
    cores: usize,
    tasks: Vec<Assignment>,
    finished: usize,
    /// How many to take next.
    appetite: usize,
}

impl Hand {
    pub fn new(cores: usize) -> Self {
        Self { cores, tasks: Vec::new(), finished: 0, appetite: 1 }
    }

    /// Takes no more than its share of what is ready. False if that is nothing.
    pub fn fill(&mut self, board: &mut Board) -> bool {
        let count = self.appetite.min(board.ready().div_ceil(self.cores));
        self.tasks.extend(std::iter::from_fn(|| board.start_next()).take(count));
        count > 0
    }

    /// Performs tasks for one turn, and returns the last.
    pub fn play(&mut self, perform: impl Fn(&Assignment) -> Result<()>) -> Result<&Assignment> {
        // A lone core takes one task at a time, which keeps the order the same in every run.
        let (most, turn) = if self.cores == 1 { (1, Deadline::NEVER) } else { (MAX_TASKS, Deadline::after(TURN)) };
        let mut is_late = false;
        while self.finished < self.tasks.len() && !is_late {
            perform(&self.tasks[self.finished])?;
            self.finished += 1;
            let is_due = self.finished.is_multiple_of(TASKS_PER_READING) || self.finished == self.tasks.len();
            is_late = is_due && turn.has_passed();
        }
        self.appetite = if is_late { self.finished.div_ceil(2) } else { most.min(2 * self.appetite) };
        Ok(&self.tasks[self.finished - 1])
    }

    pub fn empty(&mut self, board: &mut Board) {
        self.tasks.drain(self.finished..).for_each(|task| board.take_back(task));
        self.tasks.drain(..).for_each(|task| board.finish(task.id));
        self.finished = 0;
    }
}

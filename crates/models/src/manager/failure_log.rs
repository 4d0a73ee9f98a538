//! A model's latest failed operators, which exception callbacks can look up.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

use super::tensor_desc::TensorDesc;
use runtime::exception::TaskId;
use tensor::Tensor;

/// How many of a model's latest failures can be looked up.
const CAPACITY: usize = 64;

pub struct FailedOperator {
    pub name: String,
    pub inputs: Vec<TensorDesc>,
    pub outputs: Vec<TensorDesc>,
    /// Copies of the tensors that are strided, or that a range model frees when its run ends.
    pub(super) _copies: Vec<Tensor>,
}

pub(super) struct Failures {
    are_kept: bool,
    latest: Mutex<VecDeque<(TaskId, Arc<FailedOperator>)>>,
}

impl Failures {
    pub fn new(are_kept: bool) -> Self {
        Self { are_kept, latest: Mutex::default() }
    }

    pub fn record(&self, id: TaskId, operator: Option<FailedOperator>) {
        if let Some(operator) = operator.filter(|_| self.are_kept) {
            let mut latest = self.latest.lock();
            latest.truncate(CAPACITY - 1);
            latest.push_front((id, Arc::new(operator)));
        }
    }

    pub fn find(&self, id: TaskId) -> Option<Arc<FailedOperator>> {
        self.latest.lock().iter().find(|(task, _)| *task == id).map(|(_, operator)| operator.clone())
    }
}

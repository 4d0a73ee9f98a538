//! What the manager asks of whoever dumps, times or rounds its models.

use std::collections::BTreeMap;

use once_cell::sync::OnceCell;

use crate::plan::{Inspector, Observer, Program};
use crate::runtime::observer::Subject;
use crate::tensor::Result;

/// Takes the flags that a model was compiled with.
type Inspect = fn(&BTreeMap<String, String>) -> Result<Box<dyn Inspection>>;

/// Asked at each load. Until it is set, models are not inspected.
pub static INSPECT: OnceCell<Inspect> = OnceCell::new();

/// Stays with one loaded model.
pub trait Inspection: Send + Sync {
    /// Whether a static model that is loaded now must keep its graph, in order to run node by node.
    fn needs_graph(&self) -> bool;

    /// `None` if nobody is interested in this run. `source` is the model's graph, if it was kept. The inspector passes
    /// every step on to `inner`.
    fn begin<'a>(
        &'a self,
        subject: Subject<'a>,
        source: Option<&Program>,
        inner: &'a dyn Observer,
    ) -> Result<Option<Box<dyn Inspector + 'a>>>;
}

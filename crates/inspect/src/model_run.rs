//! Dump, profile and precision around each run of a model.

use std::collections::BTreeMap;

use once_cell::sync::OnceCell;

use super::dump::{self, run::DumpRun};
use super::nodewise::Nodewise;
use super::precision::Precision;
use super::profile::timed_run::TimedRun;
use plan::{Inspector, Memory, Observer, Program, Run, StepView, run_on_copies};
use runtime::observer::Subject;
use tensor::{Buffer, Error, Result, Tensor, TensorType};

/// The inspection state of a loaded model.
pub struct ModelInspection {
    precision: Option<Precision>,
    nodewise: OnceCell<Nodewise>,
}

/// Watches one run, and passes every step on to the manager's own observer.
struct RunInspection<'a> {
    inner: &'a dyn Observer,
    nodewise: Option<&'a Nodewise>,
    dump: Option<DumpRun<'a>>,
    timing: Option<TimedRun<'a>>,
    saturates: bool,
}

impl ModelInspection {
    /// Takes the flags that the model was compiled with.
    pub fn new(flags: &BTreeMap<String, String>) -> Result<Self> {
        Ok(Self { precision: Precision::from_environment(flags)?, nodewise: OnceCell::new() })
    }

    /// Whether runs may have to go node by node.
    pub fn needs_graph(&self) -> bool {
        dump::is_initialised() || self.precision.is_some()
    }

    /// `None` if no dump, profile or rounding applies. `source` is the model's graph, if it was kept.
    pub fn begin<'a>(
        &'a self,
        subject: Subject<'a>,
        source: Option<&Program>,
        inner: &'a dyn Observer,
    ) -> Result<Option<Box<dyn Inspector + 'a>>> {
        let dump = DumpRun::begin(subject, source.map(Program::graph));
        let wants_nodes = self.precision.is_some() || dump.as_ref().is_some_and(DumpRun::wants_operators);
        let prepare = |source| self.nodewise.get_or_try_init(|| Nodewise::new(source, self.precision.as_ref()));
        let nodewise = source.filter(|_| wants_nodes).map(prepare).transpose()?;
        let timing = TimedRun::begin(subject);
        let is_wanted = nodewise.is_some() || dump.is_some() || timing.is_some();
        let saturates = subject.device.saturates();
        Ok(is_wanted.then(|| Box::new(RunInspection { inner, nodewise, dump, timing, saturates }) as _))
    }
}

impl Inspector for RunInspection<'_> {
    fn take_over(
        &self,
        types: &[TensorType],
        inputs: &[Buffer<'_>],
        memory: &mut dyn Memory,
        run: &Run<'_>,
    ) -> Option<Result<()>> {
        let nodewise = self.nodewise?;
        let compute = |inputs: Vec<Tensor>| {
            let mut walk = nodewise.start(inputs, self.saturates);
            while let Some(visit) = walk.step(run)? {
                self.dump.as_ref().inspect(|dump| dump.node(&visit));
            }
            Ok(walk.outputs())
        };
        Some(run_on_copies(types, inputs, memory, compute))
    }
}

impl RunInspection<'_> {
    fn step_dump(&self) -> Option<&DumpRun<'_>> {
        self.dump.as_ref().filter(|dump| self.nodewise.is_none() && dump.wants_operators())
    }
}

impl Observer for RunInspection<'_> {
    fn before(&self, step: &StepView<'_>) {
        self.inner.before(step);
        self.step_dump().inspect(|dump| dump.before_step(step));
        self.timing.as_ref().inspect(|timing| timing.before());
    }

    fn after(&self, step: &StepView<'_>) {
        self.timing.as_ref().inspect(|timing| timing.after(step));
        self.step_dump().inspect(|dump| dump.after_step(step));
        self.inner.after(step);
    }

    fn failed(&self, step: &StepView<'_>, error: &Error) {
        self.timing.as_ref().inspect(|timing| timing.after(step));
        self.dump.as_ref().inspect(|dump| dump.failed_step(step));
        self.inner.failed(step, error);
    }
}

//! The times of the operators in one run of a model.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;

use super::recorder::{Event, Recorder, Track, microseconds};
use super::subscription::{self, Record, Sink};
use super::{kinds, recorder};
use crate::csv;
use plan::{Label, StepView};
use runtime::observer::Subject;
use sys::clock::since_boot;
use tensor::TensorType;

/// Nothing is written until it is dropped, so that writing does not come between the operators.
pub struct TimedRun<'a> {
    subject: Subject<'a>,
    recorder: Option<Arc<Recorder>>,
    subscriber: Option<Arc<Sink>>,
    start: Duration,
    step_start: Mutex<Duration>,
    operators: Mutex<Vec<Timed>>,
}

struct Timed {
    label: Label,
    kernels: Vec<&'static str>,
    start: Duration,
    end: Duration,
    inputs: Vec<TensorType>,
    outputs: Vec<TensorType>,
}

impl<'a> TimedRun<'a> {
    /// `None` if neither a profile nor a subscription needs the times.
    pub fn begin(subject: Subject<'a>) -> Option<Self> {
        let (recorder, subscriber) = (recorder(kinds::TASKS, Some(subject.device.id)), subscription::sink(subject.id));
        (recorder.is_some() || subscriber.is_some()).then(|| {
            let (step_start, operators) = Default::default();
            Self { subject, recorder, subscriber, start: since_boot(), step_start, operators }
        })
    }

    pub fn before(&self) {
        *self.step_start.lock() = since_boot();
    }

    pub fn after(&self, view: &StepView<'_>) {
        let (end, start) = (since_boot(), *self.step_start.lock());
        let mut operators = self.operators.lock();
        // One node may take several steps.
        let is_same = |last: &mut Timed| last.label.name == view.label.name && last.label.op_type == view.label.op_type;
        let mut timed = operators.pop_if(is_same).unwrap_or_else(|| {
            let inputs = view.inputs().map(|input| input.ty().clone()).collect();
            Timed { label: view.label.clone(), kernels: Vec::new(), start, end, inputs, outputs: Vec::new() }
        });
        timed.kernels.extend(Some(view.label.kernel).filter(|kernel| !kernel.is_empty()));
        (timed.end, timed.outputs) = (end, view.outputs().map(|output| output.ty().clone()).collect());
        operators.push(timed);
    }

    fn write(&self, recorder: &Recorder, operators: &[Timed]) {
        let Subject { name, id, device, task } = self.subject;
        let track = task.map_or_else(|| Track::Blocking(device.id, sys::thread::kernel_id()), Track::of);
        let whole = Event::span(track, "model", name, self.start, since_boot() - self.start, json!({ "model": id }));
        let event = |timed: &Timed| {
            let details = json!({
                "type": timed.label.op_type,
                "kernel": timed.kernels.join("+"),
                "fused": timed.label.origins,
                "inputs": csv::types(&timed.inputs),
                "outputs": csv::types(&timed.outputs),
            });
            Event::span(track, "operator", &timed.label.name, timed.start, timed.end - timed.start, details)
        };
        recorder.trace(&[whole].into_iter().chain(operators.iter().map(event)).collect::<Vec<_>>());
        recorder.list_operators(operators.iter().map(|timed| {
            [
                csv::text(name),
                id.to_string(),
                device.id.to_string(),
                task.map(|task| task.stream.to_string()).unwrap_or_default(),
                task.map(|task| task.task.to_string()).unwrap_or_default(),
                csv::text(&timed.label.name),
                csv::text(&timed.label.op_type),
                timed.kernels.join("+"),
                format!("{:.3}", microseconds(timed.start)),
                format!("{:.3}", microseconds(timed.end - timed.start)),
                csv::types(&timed.inputs),
                csv::types(&timed.outputs),
                csv::text(&timed.label.origins.join(";")),
            ]
        }));
    }
}

impl Drop for TimedRun<'_> {
    fn drop(&mut self) {
        let operators = self.operators.lock();
        if let Some(recorder) = &self.recorder {
            self.write(recorder, &operators);
        }
        if let Some(subscriber) = &self.subscriber {
            let record = |timed: &Timed| Record::new(self.subject.id, &timed.label, timed.start, timed.end);
            subscriber.send(operators.iter().map(record).collect());
        }
    }
}

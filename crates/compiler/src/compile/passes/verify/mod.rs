//! `--verify_passes`: runs the graph on seeded inputs after each pass, and compares with the results before the first.

mod expected;
mod trials;

use expected::Expected;
use trials::{Trial, evaluate};

use crate::compile::error::{Code, Result};
use crate::compile::event::Event;
use graph::Graph;
use plan::{Program, Settings};
use tensor::{ErrorKind, TensorType};

pub struct Verifier<'a> {
    samples: Vec<Vec<TensorType>>,
    /// Whether the samples are all the shapes that the model takes.
    exhaustive: bool,
    settings: &'a Settings,
    /// The results of the first graph that could run, so that small differences cannot add up.
    trials: tensor::Result<Vec<Trial>>,
}

impl<'a> Verifier<'a> {
    pub fn new(samples: &[Vec<TensorType>], exhaustive: bool, settings: &'a Settings) -> Self {
        Self { samples: samples.to_vec(), exhaustive, settings, trials: Ok(Vec::new()) }
    }

    pub fn start(&mut self, graph: &Graph) {
        self.trials = trials::record(graph, &self.samples, self.exhaustive, self.settings);
    }

    /// Compares the graph that `pass` left with the graph before the passes.
    pub fn check(&mut self, pass: &str, graph: &Graph, report: &mut dyn FnMut(Event)) -> Result<()> {
        let mut warn = |text: String| report(Event::Warning(format!("--verify_passes: pass '{pass}' {text}")));
        let failure = |text: String| Code::PassFailed.because(format!("--verify_passes: pass '{pass}' {text}"));
        let trials = match &self.trials {
            Ok(trials) => trials,
            // The pass may be the only definition of an operator, so there is nothing to compare it with.
            Err(error) if error.kind == ErrorKind::Unsupported => {
                warn(format!("is not verified, since the graph before it cannot run: {error}"));
                self.start(graph);
                return Ok(());
            }
            Err(error) => return Err(failure(format!("cannot be verified, since no seeded input runs: {error}"))),
        };
        let broken = |error| failure(format!("leaves a graph that fails where the one before it ran: {error}"));
        let program = match Program::new(graph.clone(), self.settings.clone()) {
            Err(error) if error.kind == ErrorKind::Unsupported => {
                warn(format!("is verified together with the next, since the graph after it cannot run: {error}"));
                return Ok(());
            }
            program => program.map_err(broken)?,
        };
        for Trial { inputs, expected } in trials {
            let results = evaluate(&program, inputs).map_err(broken)?;
            for (position, (expected, result)) in expected.iter().zip(results).enumerate() {
                let Some(expected) = expected else { continue };
                if let Some(difference) = expected.difference(&result)? {
                    let shapes: Vec<_> = inputs.iter().map(|input| input.ty().to_string()).collect();
                    let place = format!("for inputs {}, output {position}", shapes.join(", "));
                    return Err(failure(format!("changes the results: {place} {difference}")));
                }
            }
        }
        let is_compared = |output: &usize| {
            trials.iter().any(|trial| trial.expected[*output].as_ref().is_some_and(Expected::is_informative))
        };
        let skipped: Vec<_> = (0..graph.outputs.len()).filter(|output| !is_compared(output)).collect();
        if skipped.len() == graph.outputs.len() {
            return Err(failure("cannot be verified, since every output is random, empty or all NaN".to_owned()));
        }
        if !skipped.is_empty() {
            warn(format!("is not verified on the outputs that are random, empty or all NaN: {skipped:?}"));
        }
        Ok(())
    }
}

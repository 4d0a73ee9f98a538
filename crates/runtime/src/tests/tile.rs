//! Tile programs, written in Rust.

use std::sync::Arc;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::Index;

use super::support::*;
use crate::kernel::call::{Engine, Inputs, Kernel, KernelCode, KernelContext, TensorTable};
use crate::tile::control::Collector;
use crate::tile::launcher::{self, Options};
use crate::tile::program::{Program, ProgramCode, Tensor};
use error::*;

/// The dependencies of each task.
struct Tasks(Vec<Vec<i64>>);

impl ProgramCode for Tasks {
    fn control(&self, _: &[Tensor], collector: &mut Collector<'_>) -> i32 {
        for (id, dependencies) in self.0.iter().enumerate() {
            collector.attempt(|collector| collector.add(0, &id.to_ne_bytes(), dependencies));
        }
        0
    }

    fn workspace_size(&self, _: &[Tensor]) -> usize {
        0
    }

    fn tensor_table(&self, _: &[Tensor]) -> Box<TensorTable> {
        Box::new(())
    }
}

impl KernelCode for Log {
    fn call(&self, inputs: &Inputs<'_>, _: &mut KernelContext<'_>) -> i32 {
        self.push(bytemuck::pod_read_unaligned(inputs.arguments));
        0
    }
}

/// The ids of the tasks, in the order in which they ran.
fn run(tasks: Vec<Vec<i64>>) -> Result<Vec<usize>> {
    let fixture = Fixture::new();
    let code = Arc::new(fixture.log.clone());
    let kernels = vec![Kernel { name: "log".into(), engine: Engine::Cube, parameter_sizes: None, code }];
    let code = Box::new(Tasks(tasks));
    let program = Program { name: "test".into(), identity: [0; 8], kernels, cores: 0, is_in_place: false, code };
    launcher::launch(program.into(), Vec::new(), Options { synchronizes: true, ..Options::default() })?;
    Ok(fixture.log.take())
}

proptest! {
    #![proptest_config(seeded(30))]

    /// Each task depends on some that come before it in a shuffled order, so some dependencies are added later.
    #[test]
    fn each_task_runs_once_after_its_dependencies(
        order in Just(Vec::from_iter(0..40usize)).prop_shuffle(),
        choices in vec(vec(any::<Index>(), 0..3), 40),
    ) {
        let mut tasks = vec![Vec::new(); order.len()];
        for rank in 1..order.len() {
            tasks[order[rank]] = choices[rank].iter().map(|choice| order[choice.index(rank)] as i64).collect();
        }
        let ran = run(tasks.clone()).unwrap();
        prop_assert_eq!(ran.len(), tasks.len());
        for (position, &id) in ran.iter().enumerate() {
            let has_run = |id: usize| ran[..position].contains(&id);
            prop_assert!(!has_run(id) && tasks[id].iter().all(|&dependency| has_run(dependency as usize)));
        }
    }
}

#[test]
fn a_cycle_and_a_missing_task_are_named() {
    let cases =
        [(vec![vec![1], vec![0]], "task 0 (log) -> task 1 (log) -> task 0"), (vec![vec![5]], "depends on task 5")];
    for (tasks, expected) in cases {
        let error = run(tasks).unwrap_err();
        assert_eq!(error.code, ACL_ERROR_RT_AICPU_EXCEPTION);
        assert!(error.to_string().contains(expected), "{error}");
    }
}

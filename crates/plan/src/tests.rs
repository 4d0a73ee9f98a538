//! The memory plan, on random graphs: sharing memory must never change a result.

use kernels::simd::Cpu;
use ops::{Builder, Value};
use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use tensor::{Block, Buffer, DType, Frame, Result, Tensor, TensorType};

use crate::compiled::{Optimizations, Plan, Segment};
use crate::memory::OwnedMemory;
use crate::observer::Run;
use crate::typed::{Label, TypedGraph, TypedNode};
use crate::weights::Weights;

const SIDE: usize = 6;

/// An operator, and the two earlier values that it reads.
type Call = (usize, usize, usize);

/// Every value is a square matrix, so that any operator takes any operands.
fn apply(b: &mut Builder, operator: usize, x: Value, y: Value) -> Result<Value> {
    match operator {
        0 => ops::add(b, x, y),
        1 => ops::cos(b, x),
        2 => ops::transpose(b, x),
        3 => ops::matmul(b, x, y),
        4 => ops::softmax(b, x, 1),
        5 => ops::slice(b, x, 0, 2..3).and_then(|row| ops::mul(b, y, row)),
        6 => {
            let parts = [ops::slice(b, x, 1, 2..SIDE)?, ops::slice(b, y, 1, 0..2)?];
            ops::concat(b, &parts, 1)
        }
        _ => ops::cast(b, x, DType::F64).and_then(|wide| ops::cast(b, wide, DType::F32)),
    }
}

fn matrix_type() -> TensorType {
    TensorType::new(DType::F32, &[SIDE, SIDE])
}

/// Its outputs are the last value and one in the middle.
fn plan(calls: &[Call], reuse_memory: bool) -> Plan {
    let mut b = Builder::planned();
    let mut values = vec![b.operand(matrix_type())];
    for &(operator, x, y) in calls {
        let [x, y] = [x, y].map(|back| values[values.len() - 1 - back % values.len()]);
        values.push(apply(&mut b, operator, x, y).unwrap());
    }
    let nodes = b.take_nodes().into_iter().map(|node| TypedNode { node, label: Label::default() }).collect();
    let (inputs, outputs) = (vec![values[0]], vec![values[calls.len()], values[calls.len() / 2]]);
    let mut typed = TypedGraph { values: b.into_values(), nodes, inputs, outputs };
    typed.remove_dead();
    let segment = Segment { typed, reads: Vec::new(), results: Vec::new(), remainder: None };
    let optimizations = Optimizations { rewrites: true, cpu: Some(Cpu::chosen()), reuse_memory };
    Plan::new(segment, optimizations, Weights::shared()).unwrap()
}

fn input() -> Tensor {
    Tensor::new(&[SIDE, SIDE], (0..SIDE * SIDE).map(|index| (index as f32).sin() / 2.0).collect())
}

fn run(plan: &Plan) -> Vec<Tensor> {
    let mut memory = OwnedMemory::default();
    plan.run(&[Buffer::from(input().bytes())], &mut memory, &Run::default()).unwrap();
    memory.take_outputs()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 400, ..ProptestConfig::default() })]

    #[test]
    fn reused_memory_gives_the_same_results(calls in vec((0..8usize, 0..2usize, 0..6usize), 1..20)) {
        let (shared, apart) = (plan(&calls, true), plan(&calls, false));
        prop_assert_eq!(run(&shared), run(&apart));
        prop_assert!(shared.memory.peak_bytes <= shared.memory.arena_bytes && shared.work_bytes() <= apart.work_bytes());
    }

    #[test]
    fn the_input_may_also_be_an_output(calls in vec((0..8usize, 0..2usize, 0..6usize), 1..8)) {
        let (plan, len) = (plan(&calls, true), matrix_type().bytes());
        let [mut other, mut work] = [len, plan.work_bytes()].map(|len| Block::zeroed(len).unwrap());
        let (mut both, mut copies) = (Block::copy_of(input().bytes()).unwrap(), Vec::new());
        let mut frame = Frame::default();
        frame.push(Buffer::from(&mut both[..]));
        frame.push_alias(0);
        frame.push(Buffer::from(&mut other[..]));
        frame.push(Buffer::from(&mut work[..]));
        plan.memory.schedule.protect_inputs(&mut frame, &mut copies).unwrap();
        plan.run_steps(&mut frame, &Run::default()).unwrap();
        let expected = run(&plan);
        prop_assert_eq!([frame.bytes(1), frame.bytes(2)], [expected[0].bytes(), expected[1].bytes()]);
    }
}

#[test]
fn a_chain_of_element_wise_steps_needs_one_block() {
    assert_eq!(plan(&[(1, 0, 0); 8], true).memory.arena_bytes, matrix_type().bytes().next_multiple_of(64));
}

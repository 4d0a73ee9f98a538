//! The vector clocks against reachability in the happens-before graph.

use std::collections::{HashMap, VecDeque};

use proptest::collection::vec;
use proptest::prelude::*;

use crate::order::{Actor, Epoch, HOST, Order, Snapshot};

const ACTORS: usize = 4;

#[derive(Clone, Copy, Debug)]
enum Step {
    Submit(Actor),
    /// Starts the stream's next task, or a step of a replay if none is queued.
    Start(Actor),
    Release(Actor, usize),
    Acquire(Actor, usize),
    HappensAfter(Actor, Actor),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        (1..ACTORS).prop_map(Step::Submit),
        (1..ACTORS).prop_map(Step::Start),
        (0..ACTORS, 0..3_usize).prop_map(|(actor, key)| Step::Release(actor, key)),
        (0..ACTORS, 0..3_usize).prop_map(|(actor, key)| Step::Acquire(actor, key)),
        (0..ACTORS, 0..ACTORS).prop_map(|(later, earlier)| Step::HappensAfter(later, earlier)),
    ]
}

/// Each node is an access, with its epoch and the nodes directly before it.
#[derive(Default)]
struct Graph {
    nodes: Vec<(Epoch, Vec<usize>)>,
    last: [Option<usize>; ACTORS],
}

impl Graph {
    fn add(&mut self, epoch: Epoch, mut before: Vec<usize>) {
        before.extend(self.last[epoch.actor].replace(self.nodes.len()));
        self.nodes.push((epoch, before));
    }

    /// For each node: whether a path leads from it to `target`.
    fn reaching(&self, target: usize) -> Vec<bool> {
        let (mut reaches, mut stack) = (vec![false; self.nodes.len()], vec![target]);
        while let Some(node) = stack.pop() {
            if !std::mem::replace(&mut reaches[node], true) {
                stack.extend(&self.nodes[node].1);
            }
        }
        reaches
    }
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn a_clock_knows_exactly_the_accesses_that_happen_before(steps in vec(step(), 0..50)) {
        let (mut order, mut graph) = (Order::new(), Graph::default());
        let mut queues: [VecDeque<(Snapshot, usize)>; ACTORS] = Default::default();
        let mut releases = HashMap::<usize, Vec<usize>>::new();
        for stream in 1..ACTORS {
            let actor = order.actor(stream as u32);
            order.start(actor, None);
        }
        (0..ACTORS).for_each(|actor| graph.add(order.now(actor), Vec::new()));
        for step in steps {
            let last = graph.last.map(Option::unwrap);
            let mut before = [const { Vec::new() }; ACTORS];
            match step {
                Step::Submit(actor) => queues[actor].push_back((order.submit(), last[HOST])),
                Step::Start(actor) => {
                    let task = queues[actor].pop_front();
                    order.start(actor, task.as_ref().map(|(snapshot, _)| snapshot));
                    before[actor].extend(task.map(|(_, submission)| submission));
                }
                Step::Release(actor, key) => {
                    order.release(actor, key);
                    releases.entry(key).or_default().push(last[actor]);
                }
                Step::Acquire(actor, key) => {
                    order.acquire(actor, key..key + 1);
                    before[actor].extend(releases.get(&key).into_iter().flatten());
                }
                Step::HappensAfter(later, earlier) => {
                    order.happens_after(later, earlier);
                    before[later].push(last[earlier]);
                }
            }
            before.into_iter().enumerate().for_each(|(actor, before)| graph.add(order.now(actor), before));
            let known = |knows: &dyn Fn(Epoch) -> bool| graph.nodes.iter().map(|node| knows(node.0)).collect::<Vec<_>>();
            for actor in 0..ACTORS {
                let reaching = graph.reaching(graph.last[actor].unwrap());
                prop_assert_eq!(known(&|epoch| order.clock(actor).knows(epoch)), reaching);
            }
            for (snapshot, submission) in queues.iter().filter_map(VecDeque::back) {
                prop_assert_eq!(known(&|epoch| snapshot.knows(epoch)), graph.reaching(*submission));
            }
        }
    }
}

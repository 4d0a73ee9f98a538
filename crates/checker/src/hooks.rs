//! Turns what the runtime and the fault handler tell into steps of the checker. Stacks and effects are gathered here,
//! before the checker's lock is taken.

use std::cell::Cell;
use std::sync::Arc;

use crate::blocks::{Shadow, UNGUARDED};
use crate::history::Agent;
use crate::leftovers::{self, Object};
use crate::order::HOST;
use crate::report::PendingFinding;
use crate::site::{Site, UNKNOWN_SITE, intern_name};
use crate::tasks::{Run, TaskNote};
use crate::{backlog, call, is_busy, is_lock_orphaned, rules, with_state};
use error::Result;
use runtime::memory::{Block, Direction, MemoryObserver, Origin, Range};
use runtime::observer::{Note, Observer, Work};
use runtime::stream::{Effect, Execution, Stream, Task};
use runtime::table::HandleObserver;
use sys::segv::Fault;
use sys::thread;

thread_local! {
    /// The task that this thread is running. What the thread does meanwhile is the task's doing.
    static RUNNING: Cell<Option<Agent>> = const { Cell::new(None) };
}

pub struct Hooks;

fn note<'a>(execution: &'a Execution<'_>) -> Option<&'a TaskNote> {
    execution.note()?.downcast_ref()
}

fn agent(execution: &Execution<'_>) -> Agent {
    let site = note(execution).map_or(&UNKNOWN_SITE, |note| note.site);
    Agent { stream: Some(execution.stream.id), name: intern_name(execution.task().name()), site }
}

fn run<'a>(execution: &'a Execution<'_>) -> Run<'a> {
    Run {
        stream: execution.stream.id,
        agent: agent(execution),
        queued: note(execution).and_then(|note| note.queued.as_ref()),
        work: Work::of(execution.task()),
        is_open_wait: execution.task().is_open_wait(),
    }
}

impl MemoryObserver for Hooks {
    fn mapped(&self, block: &Block) {
        if block.origin != Origin::Library {
            let site = call::site();
            with_state(|state| {
                let shadow = Shadow::new(block, state.shares_memory, site);
                // Registered memory is the program's own, and is never closed.
                if !shadow.guard() && !matches!(block.origin, Origin::Registered { .. }) {
                    state.reporter.lose_coverage(UNGUARDED);
                }
                state.blocks.insert(shadow);
            });
        }
    }

    fn unmapped(&self, block: &Block, by_reset: bool) {
        if block.origin == Origin::Library {
            return;
        }
        // A reset holds its device's lock, under which Python's must not be taken.
        let site = if by_reset { Site::of_native_call(call::name()) } else { call::site() };
        with_state(|state| {
            // A stream's allocator is called from within a task, after all the stream's earlier work.
            if let Some(stream) = RUNNING.get().and_then(|agent| agent.stream) {
                state.see_stream(stream);
            }
            if let Some(shadow) = state.blocks.at(block.range.address).filter(|_| by_reset) {
                let block = shadow.provenance;
                state.report_leak(block);
            }
            state.free(block.range, Agent::host(site));
        });
    }

    fn resolved(&self, range: Range) {
        with_state(|state| state.count_as_written(range.addresses()));
    }

    fn holds_freed(&self, address: usize) -> bool {
        with_state(|state| state.blocks.at(address).is_some_and(|shadow| shadow.freed.is_some()))
    }
}

impl HandleObserver for Hooks {
    fn created(&self, kind: &'static str, handle: usize) {
        if call::name().is_some_and(|call| leftovers::is_owned(kind, call)) {
            let site = call::site();
            with_state(|state| state.objects.insert(handle, Object { kind, site }));
        }
    }

    fn destroyed(&self, handle: usize) {
        if !call::name().is_some_and(leftovers::destroys_implicitly) {
            with_state(|state| state.objects.remove(&handle));
        }
    }
}

impl Observer for Hooks {
    fn performing(&self, work: &Work<'_>) {
        let agent = RUNNING.get().unwrap_or_else(|| Agent::host(call::site()));
        if let [Effect::Reads(range), _] = work.effects[..] {
            call::note_read(range.addresses());
        }
        with_state(|state| {
            let actor = agent.stream.map_or(HOST, |stream| state.order.actor(stream));
            state.perform(actor, agent, work, work.computes);
        });
    }

    fn corrected(&self, stated: Direction, actual: Direction) {
        let message = format!("kind says {stated:?}, but the copy is {actual:?}");
        let pending = PendingFinding::new(rules::COPY_KIND, message).at("copied", call::site());
        with_state(|state| {
            // On a board every address is both.
            if !state.shares_memory {
                state.reporter.report(pending);
            }
        });
    }

    fn outgrew(&self, output: &str, declared: usize, written: usize) {
        let message = format!("{output} takes {written} bytes, but its data buffer declares {declared}");
        let pending = PendingFinding::new(rules::OVERRUN, message).at("run", call::site());
        with_state(|state| state.reporter.report(pending));
    }

    fn submitted(&self, stream: &Stream, task: &dyn Task, is_stored: bool) -> Note {
        let (site, work) = (call::site(), Work::of(task));
        let is_from_host = !is_stored && (site.call.is_some() || !stream.is_internal());
        let queued = is_from_host.then(|| with_state(|state| state.queue(stream.id, &work, task.is_open_wait())));
        Arc::new(TaskNote { site, queued })
    }

    fn handed_over(&self, stream: &Stream) {
        backlog::wait_for_start(stream.id);
    }

    fn starting(&self, execution: &Execution<'_>, is_wanted: bool) {
        let run = run(execution);
        RUNNING.set(Some(run.agent));
        with_state(|state| state.start(&run, is_wanted));
    }

    fn declared(&self, execution: &Execution<'_>, effect: Effect) {
        let agent = agent(execution);
        let work = Work { name: agent.name, computes: true, model: None, effects: vec![effect] };
        with_state(|state| state.declare(execution.stream.id, agent, &work));
    }

    fn finished(&self, execution: &Execution<'_>, outcome: &Result<()>) {
        let run = run(execution);
        RUNNING.set(None);
        with_state(|state| state.finish(&run, outcome.as_ref().err()));
    }

    fn saw_stream(&self, stream: &Stream) {
        with_state(|state| state.see_stream(stream.id));
    }

    fn saw_release(&self, key: usize) {
        with_state(|state| {
            state.order.acquire(HOST, key..key + 1);
            state.host_synchronized();
        });
    }

    fn retired(&self, key: usize) {
        with_state(|state| state.order.retire_keys(key..key + 1));
    }

    fn closed(&self, stream: &Stream) {
        let (failure, is_idle) = (stream.unreported_failure(), stream.is_idle());
        with_state(|state| {
            failure.inspect(|failure| state.report_unseen_failure(stream.id, failure));
            state.failures.remove(&stream.id);
            state.see_stream(stream.id);
            state.order.retire_keys(stream.handle..stream.handle + 1);
            if is_idle {
                state.order.retire_stream(stream.id);
            }
        });
    }
}

pub fn claims_fault(address: usize) -> bool {
    !is_busy() && !is_lock_orphaned() && with_state(|state| state.blocks.at(address).is_some())
}

/// The fault is in the program's own flow of control, so locks and allocation are as safe as in any call.
pub fn on_fault(fault: &Fault) -> bool {
    let agent = (!thread::runs_library()).then(|| Agent::host(Site::of_fault()));
    with_state(|state| state.trap(fault.address, fault.is_write, agent))
}

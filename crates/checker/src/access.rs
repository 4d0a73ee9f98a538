//! Judges each use of memory: where it lies, whether it races, and whether it was ever written.

use std::ops::Range;

use crate::blocks::{Shadow, UNGUARDED};
use crate::history::{Access, Agent, Kind};
use crate::order::{Actor, HOST};
use crate::report::PendingFinding;
use crate::{State, rules};
use runtime::memory;
use runtime::observer::Work;
use runtime::stream::Effect;

/// A model's buffers start at multiples of this.
const ALIGNMENT: usize = 64;
const MOST_DEFERRED: usize = 64;

type Use = (Kind, Range<usize>);

/// What a piece of work does to memory, reads first.
pub fn uses(work: &Work<'_>) -> Vec<Use> {
    let key = work.effects.iter().find_map(|effect| match effect {
        Effect::Awaits(key) | Effect::Releases(key) => Some(*key),
        _ => None,
    });
    let mut uses = Vec::new();
    for effect in &work.effects {
        match effect {
            Effect::Reads(range) | Effect::Writes(range) if Some(range.address) == key => {
                uses.push((Kind::Signal, range.addresses()));
            }
            Effect::Reads(range) => uses.push((Kind::Read, range.addresses())),
            Effect::Writes(range) => uses.push((Kind::Write, range.addresses())),
            Effect::ReadsStrided(bytes) => uses.extend(bytes.runs().map(|run| (Kind::Read, run))),
            Effect::WritesStrided(bytes) => uses.extend(bytes.runs().map(|run| (Kind::Write, run))),
            Effect::Releases(_) | Effect::Awaits(_) => {}
        }
    }
    uses.retain(|(_, range)| !range.is_empty());
    uses.sort_by_key(|(kind, _)| *kind != Kind::Read);
    uses
}

impl State {
    /// Work that is `on_device` cannot reach ordinary host memory.
    pub(crate) fn perform(&mut self, actor: Actor, agent: Agent, work: &Work<'_>, on_device: bool) {
        let epoch = self.order.now(actor);
        if let Some(model) = work.model {
            self.run_model(model, Access { kind: Kind::Write, epoch, agent });
        }
        let uses = uses(work);
        let mut reads = &uses[..uses.partition_point(|(kind, _)| *kind == Kind::Read)];
        while !reads.is_empty() {
            reads = self.judge_contents(reads, Access { kind: Kind::Read, epoch, agent }, work.model.is_none());
        }
        for (kind, range) in uses {
            let (access, address) = (Access { kind, epoch, agent }, range.start);
            if self.blocks.at(address).is_some() {
                self.touch(range, access, work);
            } else if on_device && !self.shares_memory && memory::find(address).is_none() {
                let message = format!("the device is given {address:#x}, which is not device or pinned memory");
                self.reporter
                    .report(PendingFinding::new(rules::HOST_POINTER, message).at(access.describe(), agent.site));
            }
        }
        if self.unfinished == 0 || self.deferred.len() > MOST_DEFERRED {
            self.report_deferred();
        }
    }

    /// Looks whether the first of the reads finds written bytes, and returns the rest. With `has_rows`, the reads
    /// that follow in the same block count as parts of it.
    fn judge_contents<'a>(&mut self, reads: &'a [Use], read: Access, has_rows: bool) -> &'a [Use] {
        let Some(shadow) = self.blocks.at(reads[0].1.start) else { return &reads[1..] };
        let block = shadow.addresses();
        let inside = reads.iter().take_while(|(_, range)| block.start <= range.start && range.end <= block.end);
        let count = inside.take(if has_rows { usize::MAX } else { 1 }).count();
        let Some(written) = shadow.written.as_ref().filter(|_| count > 0) else { return &reads[count.max(1)..] };
        let (rows, rest) = reads.split_at(count);
        let len: usize = rows.iter().map(|(_, row)| row.len()).sum();
        let (rule, cause) = match rows.iter().map(|(_, row)| written.covered(row.clone())).sum::<usize>() {
            0 => (rules::UNINITIALIZED, "memory is read that was never written".to_owned()),
            found if found == len || shadow.holds_results => return rest,
            found => (rules::PARTLY_UNINITIALIZED, format!("only {found} bytes of a read were ever written")),
        };
        let start = rows[0].1.start;
        let pending = PendingFinding::new(rule, format!("{cause}: {}", shadow.locate(&(start..start + len))));
        let pending = pending.at(read.describe(), read.agent.site).about(shadow.provenance);
        if self.unfinished > 0 {
            self.reporter.hold(&pending);
        }
        self.deferred.push(pending);
        rest
    }

    pub(crate) fn count_as_written(&mut self, range: Range<usize>) {
        if let Some(written) = self.blocks.at(range.start).and_then(|shadow| shadow.written.as_mut()) {
            written.set(range, ());
        }
    }

    fn run_model(&mut self, model: u32, run: Access) {
        let clock = self.order.clock(run.epoch.actor);
        if let Some(other) = self.model_runs.insert(model, run).filter(|other| !clock.knows(other.epoch)) {
            let pending = PendingFinding::new(rules::MODEL_RACE, format!("nothing orders two runs of model {model}"));
            let [first, second] = in_fixed_order(other, run).map(|run| run.agent);
            let pending = pending.at(first.describe("run"), first.site).at(second.describe("run"), second.site);
            self.reporter.report(pending);
        }
    }

    pub(crate) fn touch(&mut self, range: Range<usize>, access: Access, work: &Work<'_>) {
        let finding =
            |rule, message: String| PendingFinding::new(rule, message).at(access.describe(), access.agent.site);
        let Some(shadow) = self.blocks.at(range.start) else { return };
        let (block, place) = (shadow.provenance, |shadow: &Shadow| shadow.locate(&range));
        if let Some(free) = shadow.freed {
            let pending = match self.order.clock(access.epoch.actor).knows(free.epoch) {
                true => finding(rules::USE_AFTER_FREE, format!("a freed block is used: {}", place(shadow)))
                    .at(free.describe(), free.agent.site),
                false => race(shadow, &range, free, access),
            };
            return self.reporter.report(pending.about(block));
        }
        if range.start < block.range.address || range.end > block.range.end() {
            let message = format!("an access leaves its block: {}", place(shadow));
            return self.reporter.report(finding(rules::OVERRUN, message).about(block));
        }
        if work.model.is_some() && !range.start.is_multiple_of(ALIGNMENT) {
            let message = format!("a model's buffer is not aligned to {ALIGNMENT} bytes: {}", place(shadow));
            self.reporter.report(finding(rules::MISALIGNED, message).about(block));
        }
        shadow.holds_results |= access.kind == Kind::Write && work.computes;
        self.record(range, access);
    }

    /// Adds an access to the history of its live block, and reports its races.
    pub(crate) fn record(&mut self, range: Range<usize>, access: Access) {
        let Some(shadow) = self.blocks.at(range.start) else { return };
        let block = shadow.provenance;
        shadow.history.prune(self.order.clock(HOST));
        for (part, earlier) in shadow.history.add(range.clone(), access, self.order.clock(access.epoch.actor)) {
            self.deferred.retain(|pending| pending.block.is_none_or(|other| other.range != block.range));
            self.reporter.report(race(shadow, &part, earlier, access).about(block));
        }
        if shadow.is_visible && access.kind != Kind::Read {
            self.sources.forget_overlapping(&range);
        }
    }

    /// A read of unwritten memory may only have overtaken the write, and is then reported as that race. So it is held
    /// back while tasks are unfinished.
    pub(crate) fn report_deferred(&mut self) {
        self.deferred.drain(..).for_each(|pending| self.reporter.report(pending));
        self.reporter.settle();
    }

    pub(crate) fn free(&mut self, block: memory::Range, agent: Agent) {
        let free = Access { kind: Kind::Free, epoch: self.order.now(HOST), agent };
        self.record(block.addresses(), free);
        self.pending_results.remove(&block.address);
        self.order.retire_keys(block.addresses());
        if !self.blocks.free(block.address, free) {
            self.reporter.lose_coverage(UNGUARDED);
        }
    }
}

/// Which of two racing accesses came first is chance, and must not show in the report.
fn in_fixed_order(one: Access, other: Access) -> [Access; 2] {
    let mut pair = [one, other];
    pair.sort_by_key(|access| access.agent.stream.unwrap_or(u32::MAX));
    pair
}

fn race(shadow: &Shadow, range: &Range<usize>, one: Access, other: Access) -> PendingFinding {
    let [task, second] = in_fixed_order(one, other);
    let (rule, cause) = match (second.agent.stream, second.kind) {
        (Some(_), _) => (rules::STREAM_RACE, "nothing orders two streams' uses of the same memory"),
        (None, Kind::Free) => (rules::FREE_IN_USE, "a block is freed while a task may still use it"),
        (None, Kind::Read) => (rules::READ_BEFORE_SYNC, "the host reads what a task may still be writing"),
        (None, _) => (rules::WRITE_IN_FLIGHT, "the host writes what a task may still be using"),
    };
    PendingFinding::new(rule, format!("{cause}: {}", shadow.locate(range)))
        .at(task.describe(), task.agent.site)
        .at(second.describe(), second.agent.site)
}

//! Replaces plain float32 kernels with tuned, fused ones, and chooses the memory order of their tensors.
//!
//! Matching comes first: it gathers items into groups that one kernel can compute. Then each group is emitted where
//! its last member stood, when everything that it reads exists. Emitted values are strided views (`Placed`), so
//! transposes, slices and channel-last layouts cost nothing until an operator needs dense, row-major data.

mod attention;
mod concat;
mod conv;
mod elementwise;
mod emitter;
mod epilogue;
mod layer;
mod links;
mod matcher;
mod matmul;
mod norm;
mod placed;
mod spatial;
mod survey;
#[cfg(test)]
mod tests;
mod views;

use emitter::Emitter;
use matcher::{Group, Matcher};

use super::Settings;
use super::typed::Typed;
use tensor::Result;

/// Each looks for a group around one item. Earlier ones get first pick.
const PATTERNS: [fn(&mut Matcher<'_>, usize) -> Option<Group>; 5] =
    [attention::find, norm::find, conv::find, matmul::find, elementwise::find];

pub fn tune(mut typed: Typed, settings: &Settings) -> Result<Typed> {
    let items = std::mem::take(&mut typed.items);
    let mut matcher = Matcher::new(&mut typed, &items, settings.cpu, settings.rewrites);
    let mut groups: Vec<Option<Group>> = items.iter().map(|_| None).collect();
    for find in PATTERNS {
        for position in 0..items.len() {
            if let Some(group) = matcher.is_free(position).then(|| find(&mut matcher, position)).flatten() {
                let last = matcher.claim(&group.members);
                groups[last] = Some(group);
            }
        }
    }
    let homes = concat::homes(&matcher);
    let grouped = matcher.into_claims();

    let mut emitter = Emitter::new(typed, settings.cpu, homes);
    for ((item, group), grouped) in items.into_iter().zip(groups).zip(grouped) {
        if let Some(Group { label, emit, .. }) = group {
            emitter.label = label;
            emit(&mut emitter)?;
        } else if !grouped {
            emitter.label = item.label.clone();
            let tuned = matcher::is_tunable(&emitter.typed, &item)
                && (views::emit(&mut emitter, &item)?
                    || concat::emit(&mut emitter, &item)?
                    || spatial::emit(&mut emitter, &item)?);
            if !tuned {
                emitter.plain(item)?;
            }
        }
    }
    emitter.finish()
}

//! Concatenation, which costs nothing where the producers of its parts write straight into it.

use std::collections::HashMap;

use super::emitter::{Emitter, copy_into};
use super::matcher::{Matcher, is_tunable};
use super::placed::{Placed, row_major};
use super::views::views;
use crate::typed::{Id, Item, Typed};
use ops::Kernel;
use tensor::Result;

/// The place in a concatenation where a value belongs.
#[derive(Clone, Copy)]
pub struct Home {
    pub joined: Id,
    pub axis: usize,
    pub first: usize,
}

/// The joined axis, and each part that has elements with its first position along it.
fn parts(typed: &Typed, item: &Item) -> Option<(usize, Vec<(Id, usize)>)> {
    let axis =
        (item.op == "Concat").then(|| typed.ty(item.outputs[0]).axis(item.attributes.int("axis").ok()??).ok())??;
    let place = |next: &mut usize, id| Some((id, std::mem::replace(next, *next + typed.ty(id).dims[axis])));
    Some((axis, item.reads().filter(|&id| typed.ty(id).count() > 0).scan(0, place).collect()))
}

pub fn homes(matcher: &Matcher<'_>) -> HashMap<Id, Home> {
    let mut homes = HashMap::new();
    for item in matcher.items.iter().filter(|item| matcher.fuses && is_tunable(matcher.typed, item)) {
        let Some((axis, parts)) = parts(matcher.typed, item) else { continue };
        // A value that is split and joined again, as in a cross-stage block, belongs where its pieces go.
        let mut covered: HashMap<(Id, usize), usize> = HashMap::new();
        for (part, first) in parts {
            let home = |first| Home { joined: item.outputs[0], axis, first };
            homes.entry(part).or_insert(home(first));
            let Some((whole, at)) = piece_of(matcher, part, axis).filter(|&(_, at)| at <= first) else { continue };
            let covered = covered.entry((whole, first - at)).or_default();
            *covered += matcher.dims(part)[axis];
            if *covered == matcher.dims(whole)[axis] {
                homes.entry(whole).or_insert(home(first - at));
            }
        }
    }
    homes
}

/// The value that `part` is a stretch of along `axis`, and where the stretch starts.
fn piece_of(matcher: &Matcher<'_>, part: Id, axis: usize) -> Option<(Id, usize)> {
    const MOST_PIECES: usize = 8;
    let item = &matcher.items[matcher.producer(part)?];
    let whole = item.input(0).filter(|_| matches!(item.op, "Slice" | "Split") && item.outputs.len() <= MOST_PIECES)?;
    let all = Placed::whole(whole, matcher.dims(whole), &row_major(matcher.dims(whole).len()));
    let piece = views(matcher.typed, item, all.clone())?.swap_remove(item.outputs.iter().position(|&id| id == part)?);
    let first = piece.offset / all.steps[axis];
    (piece == all.cut(axis, first, piece.dims[axis], 1)).then_some((whole, first))
}

pub fn emit(emitter: &mut Emitter, item: &Item) -> Result<bool> {
    let Some((axis, parts)) = parts(&emitter.typed, item) else { return Ok(false) };
    let joined = item.outputs[0];
    let order = match emitter.begun.get(&joined) {
        Some(order) => order.clone(),
        None => {
            let viewed = parts.iter().filter(|(id, _)| emitter.is_view(*id)).map(|&(id, _)| emitter.place(id));
            let Some(largest) = viewed.max_by_key(Placed::count) else { return Ok(false) };
            let order = if emitter.is_output(joined) { row_major(largest.rank()) } else { largest.order() };
            emitter.allocate(joined, &order);
            order
        }
    };
    let target = emitter.place(joined);
    let (mut sources, mut copies) = (Vec::new(), Vec::new());
    for (id, first) in parts {
        let mut source = emitter.place(id);
        let window = target.clone().cut(axis, first, source.dims[axis], 1);
        if source == window {
            continue;
        }
        if source.base == target.base {
            source = emitter.copied(&source, &order)?;
        }
        copies.push(copy_into(&source, &order, window.offset, &target.dims));
        sources.push(source);
    }
    if !copies.is_empty() {
        let kernel = Kernel::new([], move |io| {
            let target = io.view_mut(0).bytes;
            copies.iter().enumerate().for_each(|(index, copy)| copy.copy(io.workers, io.view(index).bytes, target));
            Ok(())
        });
        emitter.step("copy", &sources, &target, kernel);
    }
    Ok(true)
}

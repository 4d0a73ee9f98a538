//! Mixtures of experts: choosing the experts of each token, sorting the tokens by expert, and merging the results.

use std::ops::Range;

use tensor::{DType, Dims, Result, TensorType, ensure};

use super::rows::{map_rows, row_len};
use crate::engine::{Builder, Kernel, Value};
use crate::movement::reshape;
use crate::op::Op;
use crate::util::each_row;
use crate::validate::{checked_index, dims_of};

/// Limits the choice to the best `kept` of `count` equal groups of experts.
#[derive(Clone, Copy)]
pub struct ExpertGroups {
    pub count: usize,
    pub kept: usize,
    /// A group's score is the sum of this many of its best scores.
    pub ranked_by: usize,
}

/// The indices of the scores, best first. Equal scores keep their order.
fn best_first(scores: &[f32], mut indices: Vec<usize>) -> Vec<usize> {
    indices.sort_by(|&left, &right| (scores[right] + 0.0).total_cmp(&(scores[left] + 0.0)));
    indices
}

/// The int32 indices of the `k` best scores along the last axis, best first.
pub fn choose_experts(b: &mut Builder, scores: Value, k: usize, groups: Option<ExpertGroups>) -> Result<Value> {
    let (len, ExpertGroups { count, kept, ranked_by }) =
        (row_len(b, scores), groups.unwrap_or(ExpertGroups { count: 1, kept: 1, ranked_by: 1 }));
    ensure!(len <= 1 << f32::MANTISSA_DIGITS, "{len} experts are too many");
    ensure!(
        count > 0 && len.is_multiple_of(count) && kept <= count,
        "cannot keep {kept} of {count} groups of {len} experts"
    );
    let size = len / count;
    ensure!(k <= kept * size, "k is {k}, but only {} experts can be chosen", kept * size);
    let [chosen] = map_rows(b, "choose_experts", [scores], [(DType::I32, k)], move |[scores], [chosen]| {
        let members = |group: usize| group * size..(group + 1) * size;
        let total =
            |group| best_first(scores, members(group).collect()).iter().take(ranked_by).map(|&at| scores[at]).sum();
        let mut groups: Vec<_> = (0..count).collect();
        if kept < count {
            groups = best_first(&(0..count).map(total).collect::<Vec<f32>>(), groups);
            groups[..kept].sort_unstable();
        }
        let ranked = best_first(scores, groups[..kept].iter().copied().flat_map(members).collect());
        chosen.iter_mut().zip(ranked).for_each(|(chosen, expert)| *chosen = expert as f32);
    })?;
    Ok(chosen)
}

/// The int64 vectors that [`route`] gives.
pub struct Routing {
    /// For each slot, the choice that fills it, or -1.
    pub choices: Value,
    /// For each choice, its slot, or -1 if it is dropped.
    pub slots: Value,
    /// For each expert, how often it was chosen.
    pub counts: Value,
}

/// Sorts choices of experts into slots, by expert and then in their own order. Choices outside `active` are dropped.
/// With a `capacity`, each expert has exactly that many slots. Without `active`, all choices stay and none is counted.
pub fn route(
    b: &mut Builder,
    experts: Value,
    active: Option<Range<usize>>,
    capacity: Option<usize>,
) -> Result<Routing> {
    let (len, count) = (b.ty(experts).count(), active.as_ref().map_or(0, Range::len));
    ensure!(active.is_some() || capacity.is_none(), "a capacity needs the number of experts");
    let lens = [capacity.map_or(len, |capacity| capacity.saturating_mul(count)), len, count];
    let kernel = Kernel::new(lens.map(|len| TensorType::new(DType::I64, &[len])), move |io| {
        let (experts, [choices, slots, counts]) = (io.tensor(0).to_i64s()?, [0, 1, 2].map(|at| io.output::<i64>(at)));
        let is_active = |&at: &usize| active.as_ref().is_none_or(|active| active.contains(&(experts[at] as usize)));
        let mut order: Vec<_> = (0..len).filter(is_active).collect();
        order.sort_by_key(|&at| experts[at]);
        choices.fill(-1);
        slots.fill(-1);
        counts.fill(0);
        for (mut slot, choice) in order.into_iter().enumerate() {
            if let Some(expert) = active.as_ref().map(|active| experts[choice] as usize - active.start) {
                let earlier = counts[expert] as usize;
                counts[expert] += 1;
                match capacity {
                    Some(capacity) if earlier >= capacity => continue,
                    Some(capacity) => slot = expert * capacity + earlier,
                    None => {}
                }
            }
            (choices[slot], slots[choice]) = (choice as i64, slot as i64);
        }
        Ok(())
    });
    let results = b.add_many(Op::Other("route"), [experts], kernel)?;
    Ok(Routing { choices: results[0], slots: results[1], counts: results[2] })
}

/// The running totals of a vector of counts.
pub fn running_ends(b: &mut Builder, counts: Value) -> Result<Value> {
    let kernel = Kernel::new([b.ty(counts).clone()], |io| {
        let (counts, mut total) = (io.input::<i64>(0), 0);
        for (end, count) in io.output::<i64>(0).iter_mut().zip(counts) {
            total += count;
            *end = total;
        }
        Ok(())
    });
    b.add(Op::Other("running_ends"), [counts], kernel)
}

/// `len` pairs of an expert and its count, for the counts that are not 0. Zeros follow. The first count is that of `first`.
pub fn nonzero_counts(b: &mut Builder, counts: Value, first: usize, len: usize) -> Result<Value> {
    let kernel = Kernel::new([TensorType::new(DType::I64, &[len, 2])], move |io| {
        let mut used = (first as i64..).zip(io.input::<i64>(0)).filter(|&(_, &count)| count > 0);
        io.output::<i64>(0)
            .as_chunks_mut()
            .0
            .fill_with(|| used.next().map_or([0; 2], |(expert, &count)| [expert, count]));
        Ok(())
    });
    b.add(Op::Other("nonzero_counts"), [counts], kernel)
}

/// Row `index / repeats` of a matrix, for each index. An index of -1 gives zeros. So does one past the rows but below the
/// number of indices, which names a slot that was cut off.
pub fn take_rows(b: &mut Builder, x: Value, indices: Value, repeats: usize) -> Result<Value> {
    let ([rows, columns], count) = (dims_of(b.ty(x), "the rows")?, b.ty(indices).count());
    let (dims, len) =
        (b.dims(indices).iter().copied().chain([columns]).collect::<Dims>(), b.dtype(x).bytes_of(columns));
    let kernel = Kernel::new([b.ty(x).with_dims(&dims)], move |io| {
        let (source, indices, repeats) = (io.tensor(0).bytes, io.tensor(1).to_i64s()?, repeats.max(1));
        each_row(io.workers, io.tensor_mut(0).bytes, len, 1, &|at, row| {
            let index =
                (indices[at] != -1).then(|| checked_index("row", indices[at], rows.saturating_mul(repeats).max(count)));
            match index.transpose()?.map(|index| index / repeats).filter(|&index| index < rows) {
                Some(index) => row.copy_from_slice(&source[index * len..][..len]),
                None => row.fill(0),
            }
            Ok(())
        })
    });
    b.add(Op::Other("take_rows"), [x, indices], kernel)
}

/// The float32 sum of `[tokens, k, width]` over its middle axis, weighted by `[tokens, k]` if that is given.
pub fn weighted_sum(b: &mut Builder, rows: Value, weights: Option<Value>) -> Result<Value> {
    let [tokens, k, width] = dims_of(b.ty(rows), "the rows")?;
    let inputs =
        [Some(reshape(b, rows, &[tokens, k * width])?), weights.map(|it| reshape(b, it, &[tokens, k])).transpose()?];
    let [total] = map_rows(b, "weighted_sum", inputs, [(DType::F32, width)], move |[rows, weights], [total]| {
        total.fill(0.0);
        for (row, weight) in rows.chunks_exact(width).zip(weights.iter().chain(std::iter::repeat(&1.0))) {
            total.iter_mut().zip(row).for_each(|(total, x)| *total += x * weight);
        }
    })?;
    Ok(total)
}

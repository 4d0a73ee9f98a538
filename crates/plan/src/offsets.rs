//! Gives blocks with known lifetimes their offsets in one arena.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

/// A block that is alive from step `first` to step `last`, both included.
#[derive(Clone, Copy, Debug)]
pub struct Lifetime {
    pub bytes: usize,
    pub first: usize,
    pub last: usize,
}

/// Placing by size packs tighter but looks at every pair that is alive together, so very wide graphs skip it.
const PAIRS_PER_BLOCK: usize = 256;

pub fn assign(blocks: &[Lifetime]) -> Vec<usize> {
    let mut by_birth: Vec<usize> = (0..blocks.len()).collect();
    by_birth.sort_by_key(|&block| blocks[block].first);
    let in_order = place_in_time_order(blocks, &by_birth);
    let by_size = neighbours(blocks, &by_birth).map(|neighbours| place_largest_first(blocks, &neighbours));
    by_size.filter(|by_size| extent(blocks, by_size) <= extent(blocks, &in_order)).unwrap_or(in_order)
}

pub fn extent(blocks: &[Lifetime], offsets: &[usize]) -> usize {
    blocks.iter().zip(offsets).map(|(block, offset)| offset + block.bytes).max().unwrap_or(0)
}

/// The most bytes alive at one step, which no placement can beat.
pub fn peak(blocks: &[Lifetime]) -> usize {
    let births = blocks.iter().map(|block| (block.first, block.bytes as i64));
    let mut changes: Vec<_> =
        births.chain(blocks.iter().map(|block| (block.last + 1, -(block.bytes as i64)))).collect();
    changes.sort_unstable();
    let totals = changes.iter().scan(0, |alive, (_, change)| {
        *alive += change;
        Some(*alive)
    });
    totals.max().unwrap_or(0) as usize
}

fn neighbours(blocks: &[Lifetime], by_birth: &[usize]) -> Option<Vec<Vec<usize>>> {
    let mut neighbours = vec![Vec::new(); blocks.len()];
    let (mut alive, mut pairs) = (Vec::<usize>::new(), 0);
    for &block in by_birth {
        alive.retain(|&other| blocks[other].last >= blocks[block].first);
        pairs += alive.len();
        if pairs > PAIRS_PER_BLOCK * blocks.len() {
            return None;
        }
        alive.iter().for_each(|&other| neighbours[other].push(block));
        neighbours[block].extend(&alive);
        alive.push(block);
    }
    Some(neighbours)
}

fn place_largest_first(blocks: &[Lifetime], neighbours: &[Vec<usize>]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..blocks.len()).collect();
    order.sort_by_key(|&block| (Reverse(blocks[block].bytes), blocks[block].first));
    let mut offsets = vec![None; blocks.len()];
    for block in order {
        let placed = neighbours[block].iter().filter_map(|&other| Some((offsets[other]?, blocks[other].bytes)));
        let mut taken: Vec<(usize, usize)> = placed.collect();
        taken.sort_unstable();
        let mut offset = 0;
        for (start, bytes) in taken {
            if offset + blocks[block].bytes <= start {
                break;
            }
            offset = offset.max(start + bytes);
        }
        offsets[block] = Some(offset);
    }
    offsets.into_iter().flatten().collect()
}

fn place_in_time_order(blocks: &[Lifetime], by_birth: &[usize]) -> Vec<usize> {
    let mut gaps = Gaps::default();
    let mut offsets = vec![0; blocks.len()];
    let mut alive = BinaryHeap::new();
    for &block in by_birth {
        while let Some(&Reverse((last, dead))) = alive.peek()
            && last < blocks[block].first
        {
            alive.pop();
            let dead: usize = dead;
            gaps.release(offsets[dead], blocks[dead].bytes);
        }
        offsets[block] = gaps.take(blocks[block].bytes);
        alive.push(Reverse((blocks[block].last, block)));
    }
    offsets
}

/// The free ranges below the arena's top.
#[derive(Default)]
struct Gaps {
    by_start: BTreeMap<usize, usize>,
    by_size: BTreeSet<(usize, usize)>,
    top: usize,
}

impl Gaps {
    fn take(&mut self, bytes: usize) -> usize {
        let Some(&(size, start)) = self.by_size.range((bytes, 0)..).next() else {
            self.top += bytes;
            return self.top - bytes;
        };
        self.remove(start, size);
        self.release(start + bytes, size - bytes);
        start
    }

    fn release(&mut self, mut start: usize, mut bytes: usize) {
        if bytes == 0 {
            return;
        }
        if let Some((&before, &size)) = self.by_start.range(..start).next_back()
            && before + size == start
        {
            self.remove(before, size);
            (start, bytes) = (before, bytes + size);
        }
        if let Some(&size) = self.by_start.get(&(start + bytes)) {
            self.remove(start + bytes, size);
            bytes += size;
        }
        if start + bytes == self.top {
            self.top = start;
        } else {
            self.by_start.insert(start, bytes);
            self.by_size.insert((bytes, start));
        }
    }

    fn remove(&mut self, start: usize, bytes: usize) {
        self.by_start.remove(&start);
        self.by_size.remove(&(bytes, start));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_alive_together_never_overlap() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let block = |_| {
                let first = random.usize(..30);
                Lifetime { bytes: random.usize(1..1000), first, last: first + random.usize(..8) }
            };
            let blocks: Vec<_> = (0..40).map(block).collect();
            let mut by_birth: Vec<usize> = (0..blocks.len()).collect();
            by_birth.sort_by_key(|&block| blocks[block].first);
            for offsets in [assign(&blocks), place_in_time_order(&blocks, &by_birth)] {
                assert!(extent(&blocks, &offsets) >= peak(&blocks));
                for (i, a) in blocks.iter().enumerate() {
                    for (j, b) in blocks.iter().enumerate().take(i) {
                        let apart = offsets[i] + a.bytes <= offsets[j] || offsets[j] + b.bytes <= offsets[i];
                        assert!(apart || a.last < b.first || b.last < a.first);
                    }
                }
            }
        }
    }

    #[test]
    fn a_chain_needs_two_blocks() {
        let blocks: Vec<_> = (0..1000).map(|step| Lifetime { bytes: 64, first: step, last: step + 1 }).collect();
        assert_eq!(extent(&blocks, &assign(&blocks)), 128);
    }
}

//! Values over stretches of addresses.

use std::collections::BTreeMap;
use std::ops::Range;

/// Stretches never overlap. Equal neighbours are merged.
pub struct Stretches<T> {
    /// From each start to its end and value.
    map: BTreeMap<usize, (usize, T)>,
}

impl<T> Default for Stretches<T> {
    fn default() -> Self {
        Self { map: BTreeMap::new() }
    }
}

impl<T: Clone + PartialEq> Stretches<T> {
    pub fn len(&self) -> usize {
        self.map.len()
    }

    /// The parts of stretches that lie in `range`, in order.
    pub fn within(&self, range: Range<usize>) -> impl Iterator<Item = (Range<usize>, &T)> {
        let first = self.map.range(..=range.start).next_back().map_or(range.start, |(&start, _)| start);
        let stretches = self.map.range(first..range.end);
        let parts = stretches.map(move |(&start, (end, value))| (start.max(range.start)..range.end.min(*end), value));
        parts.filter(|(part, _)| !part.is_empty())
    }

    /// How many addresses of `range` have a value.
    pub fn covered(&self, range: Range<usize>) -> usize {
        self.within(range).map(|(part, _)| part.len()).sum()
    }

    pub fn set(&mut self, mut range: Range<usize>, value: T) {
        if range.is_empty() {
            return;
        }
        self.split(range.start);
        self.split(range.end);
        self.map.extract_if(range.clone(), |_, _| true).for_each(drop);
        if let Some((&start, (end, before))) = self.map.range(..range.start).next_back()
            && *end == range.start
            && *before == value
        {
            range.start = start;
        }
        if let Some(&(end, _)) = self.map.get(&range.end).filter(|(_, after)| *after == value) {
            self.map.remove(&range.end);
            range.end = end;
        }
        self.map.insert(range.start, (range.end, value));
    }

    /// Gives each part of `range` a value that follows from the one that it has.
    pub fn update(&mut self, range: Range<usize>, change: impl Fn(Option<&T>) -> T) {
        let (mut parts, mut reached) = (Vec::new(), range.start);
        for (part, value) in self.within(range.clone()) {
            if reached < part.start {
                parts.push((reached..part.start, change(None)));
            }
            reached = part.end;
            parts.push((part, change(Some(value))));
        }
        if reached < range.end {
            parts.push((reached..range.end, change(None)));
        }
        parts.into_iter().for_each(|(part, value)| self.set(part, value));
    }

    pub fn take_if(&mut self, goes: impl Fn(&T) -> bool) -> Vec<Range<usize>> {
        self.map.extract_if(.., |_, (_, value)| goes(value)).map(|(start, (end, _))| start..end).collect()
    }

    fn split(&mut self, at: usize) {
        if let Some((_, (end, value))) = self.map.range_mut(..at).next_back().filter(|(_, (end, _))| *end > at) {
            let tail = (std::mem::replace(end, at), value.clone());
            self.map.insert(at, tail);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Stretches;

    #[test]
    fn stretches_agree_with_an_array() {
        let mut random = fastrand::Rng::with_seed(9);
        let (mut stretches, mut array) = (Stretches::default(), [None::<u8>; 48]);
        for _ in 0..2000 {
            let start = random.usize(..array.len());
            let (range, value) = (start..random.usize(start..=array.len()), random.u8(..3));
            let change = |old: Option<&u8>| old.map_or(value, |old| (old + value) % 3);
            match random.u8(..3) {
                0 => {
                    stretches.set(range.clone(), value);
                    array[range.clone()].fill(Some(value));
                }
                1 => {
                    stretches.update(range.clone(), change);
                    array[range.clone()].iter_mut().for_each(|cell| *cell = Some(change(cell.as_ref())));
                }
                _ => {
                    stretches.take_if(|&old| old == value);
                    array.iter_mut().for_each(|cell| _ = cell.take_if(|old| *old == value));
                }
            }
            let mut seen = [None; 48];
            stretches.within(0..seen.len()).for_each(|(part, &value)| seen[part].fill(Some(value)));
            assert_eq!(seen, array);
            assert_eq!(stretches.covered(range.clone()), array[range].iter().flatten().count());
            assert_eq!(stretches.len(), array.chunk_by(PartialEq::eq).filter(|run| run[0].is_some()).count());
        }
    }
}

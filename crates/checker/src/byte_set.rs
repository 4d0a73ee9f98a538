//! A set of addresses that stays small under strided insertions.

use std::collections::BTreeMap;
use std::ops::Range;

use rangemap::RangeSet;

use crate::region::{Region, intersection};

/// The addresses that one bitmap stands for.
const CHUNK: usize = 4096;
const WORD: usize = u64::BITS as usize;

/// The union of `ranges` and `bitmaps`.
#[derive(Default)]
pub struct ByteSet {
    ranges: RangeSet<usize>,
    /// By address divided by `CHUNK`. They hold short runs, at one bit per address.
    bitmaps: BTreeMap<usize, Box<[u64; CHUNK / WORD]>>,
}

impl ByteSet {
    pub fn insert(&mut self, region: &Region) {
        if self.ranges_hold(region) {
            return;
        }
        // A range costs about as much memory as this many bits.
        const RANGE_BITS: usize = 256;
        if !region.is_strided() || region.extent().len() / region.run_count() >= RANGE_BITS {
            return self.ranges.extend(region.runs());
        }
        let mut words = region.runs().flat_map(words).peekable();
        while let Some(chunk) = words.peek().map(|(address, _)| address / CHUNK) {
            let bitmap = self.bitmaps.entry(chunk).or_insert_with(|| Box::new([0; _]));
            while let Some((address, mask)) = words.next_if(|(address, _)| address / CHUNK == chunk) {
                bitmap[address % CHUNK / WORD] |= mask;
            }
            if bitmap.iter().all(|&word| word == u64::MAX) {
                self.bitmaps.remove(&chunk);
                self.ranges.insert(chunk * CHUNK..(chunk + 1) * CHUNK);
            }
        }
    }

    /// The range must start and end at multiples of 4 KiB.
    pub fn remove(&mut self, range: Range<usize>) {
        self.bitmaps.extract_if(range.start / CHUNK..range.end / CHUNK, |_, _| true).for_each(drop);
        self.ranges.remove(range);
    }

    /// The number of bytes of the region's runs that are in the set.
    pub fn count(&self, region: &Region) -> usize {
        if self.ranges_hold(region) {
            return region.len();
        }
        let missing = |run| self.ranges.gaps(&run).map(|gap| gap.len() - self.count_bits(&gap)).sum::<usize>();
        region.len() - region.runs().map(missing).sum::<usize>()
    }

    /// The parts of a range that are in the set. The range must start and end at multiples of 4 KiB.
    pub fn within(&self, range: &Range<usize>) -> impl Iterator<Item = Range<usize>> + use<> {
        let mut parts: RangeSet<_> = self.ranges.overlapping(range).map(|part| intersection(part, range)).collect();
        for (chunk, bitmap) in self.bitmaps.range(range.start / CHUNK..range.end / CHUNK) {
            let held = (0..CHUNK).filter(|bit| bitmap[bit / WORD] >> (bit % WORD) & 1 == 1);
            parts.extend(held.map(|bit| chunk * CHUNK + bit).map(|address| address..address + 1));
        }
        parts.into_iter()
    }

    fn ranges_hold(&self, region: &Region) -> bool {
        self.ranges.get(&region.start()).is_some_and(|range| region.is_within(range))
    }

    fn count_bits(&self, range: &Range<usize>) -> usize {
        let bitmaps = self.bitmaps.range(range.start / CHUNK..range.end.div_ceil(CHUNK));
        let bits = bitmaps.flat_map(|(chunk, bitmap)| {
            let part = intersection(range, &(chunk * CHUNK..(chunk + 1) * CHUNK));
            words(part).map(|(address, mask)| bitmap[address % CHUNK / WORD] & mask)
        });
        bits.map(|bits| bits.count_ones() as usize).sum()
    }
}

/// For each bitmap word that a range touches: the word's first address, and the range's bits in it.
fn words(range: Range<usize>) -> impl Iterator<Item = (usize, u64)> {
    (range.start / WORD..range.end.div_ceil(WORD)).map(move |word| {
        let part = intersection(&range, &(word * WORD..(word + 1) * WORD));
        (word * WORD, u64::MAX >> (WORD - part.len()) << (part.start % WORD))
    })
}

//! Writes tokens to a paged cache of keys or values, and reads them back.

use tensor::{Result, TensorType, ensure};

use super::grouped::ranges;
use crate::engine::{Builder, Kernel, Value};
use crate::op::Op;
use crate::util::product;
use crate::validate::{checked_index, dims_of};

/// A cache whose elements lie as `[blocks, parts, tokens, width]`, whatever its dims are. A token has a piece in each part.
#[derive(Clone, Copy)]
pub struct Paging {
    pub blocks: usize,
    pub parts: usize,
    pub tokens: usize,
    pub width: usize,
}

impl Paging {
    /// Checks a cache and a tensor with one entry for each of `count` tokens, and gives the bytes in a piece.
    fn piece(self, cache: &TensorType, entries: &TensorType, count: usize) -> Result<usize> {
        let Self { blocks, parts, tokens, width } = self;
        let fits = cache.count() == product(&[blocks, parts, tokens, width])
            && entries.count() == product(&[count, parts, width]);
        ensure!(fits && cache.dtype == entries.dtype, "{count} tokens in {entries} do not fit the cache {cache}");
        Ok(cache.dtype.bytes_of(width))
    }

    /// The number of each piece of the token in a slot.
    fn pieces(self, slot: usize) -> impl Iterator<Item = usize> {
        (0..self.parts).map(move |part| (slot / self.tokens * self.parts + part) * self.tokens + slot % self.tokens)
    }
}

/// Replaces the tokens in these slots. A negative slot is skipped. With `by_block`, the slots are `[blocks, count]`, and
/// each row counts from the start of its own block.
pub fn store_tokens(
    b: &mut Builder,
    cache: Value,
    paging: Paging,
    entries: Value,
    slots: Value,
    by_block: bool,
) -> Result<Value> {
    let count = b.ty(slots).count();
    let piece = paging.piece(b.ty(cache), b.ty(entries), count)?;
    ensure!(
        !by_block || b.dims(slots).first() == Some(&paging.blocks),
        "the slots {} need a row for each item of the cache",
        b.ty(slots)
    );
    let kernel = Kernel::new([b.ty(cache).clone()], move |io| {
        let (entries, slots, cache) = (io.tensor(1).bytes, io.tensor(2).to_i64s()?, io.tensor_mut(0).bytes);
        for (at, slot) in slots.into_iter().enumerate().filter(|&(_, slot)| slot >= 0) {
            let slot = match by_block {
                true => at / (count / paging.blocks) * paging.tokens + checked_index("slot", slot, paging.tokens)?,
                false => checked_index("slot", slot, paging.blocks * paging.tokens)?,
            };
            for (from, to) in (at * paging.parts..).zip(paging.pieces(slot)) {
                cache[to * piece..][..piece].copy_from_slice(&entries[from * piece..][..piece]);
            }
        }
        Ok(())
    });
    b.add(Op::Other("store_tokens"), [cache, entries, slots], kernel.updating(0))
}

/// Where sequences lie in a paged cache.
#[derive(Clone, Copy)]
pub struct PagedSequences {
    /// `[sequences, blocks]`.
    pub block_table: Value,
    pub lengths: Value,
    /// Whether the lengths are running totals that start with a 0.
    pub has_totals: bool,
    /// The first token to take of each sequence.
    pub starts: Option<Value>,
}

/// Replaces the first entries of `entries` by the tokens of the sequences, end to end.
pub fn load_tokens(
    b: &mut Builder,
    entries: Value,
    cache: Value,
    paging: Paging,
    sequences: PagedSequences,
) -> Result<Value> {
    let PagedSequences { block_table, lengths, has_totals, starts } = sequences;
    let (count, [rows, columns]) =
        (b.dims(entries).first().copied().unwrap_or(1), dims_of(b.ty(block_table), "the block table")?);
    let (piece, skipped) = (paging.piece(b.ty(cache), b.ty(entries), count)?, usize::from(has_totals));
    let fits = b.dims(lengths) == [rows + skipped] && starts.is_none_or(|starts| b.dims(starts) == [rows]);
    ensure!(fits, "the lengths {} or the offsets do not fit the block table {}", b.ty(lengths), b.ty(block_table));
    let kernel = Kernel::new([b.ty(entries).clone()], move |io| {
        let (cache, table, entries) = (io.tensor(1).bytes, io.tensor(2).to_i64s()?, io.tensor_mut(0).bytes);
        let starts = io.optional_tensor(4).map(|starts| starts.to_i64s()).transpose()?;
        for (row, range) in ranges(&io.tensor(3).to_i64s()?[skipped..], !has_totals, count)?.into_iter().enumerate() {
            let start = starts.as_ref().map_or(0, |starts| starts[row]);
            for (step, at) in (0..).zip(range) {
                let token = checked_index("token", start.saturating_add(step), columns.saturating_mul(paging.tokens))?;
                let block = checked_index("block", table[row * columns + token / paging.tokens], paging.blocks)?;
                for (to, from) in
                    (at * paging.parts..).zip(paging.pieces(block * paging.tokens + token % paging.tokens))
                {
                    entries[to * piece..][..piece].copy_from_slice(&cache[from * piece..][..piece]);
                }
            }
        }
        Ok(())
    });
    b.add(
        Op::Other("load_tokens"),
        [Some(entries), Some(cache), Some(block_table), Some(lengths), starts],
        kernel.updating(0),
    )
}

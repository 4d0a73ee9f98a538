//! Fresh memory holds a pattern, since on a card it holds leftovers and not zeros.

use sys::shared_pages::SharedPages;

use super::block::Block;
use super::observer::MEMORY_OBSERVER;
use super::range::Range;

/// This byte, repeated, is a finite number far from zero in every element type.
const PATTERN: u8 = 0xcd;
/// 1 MiB, and the padding of such a block.
const ALWAYS_FILLED: usize = (1 << 20) + 64;
/// Host code's first use of a page cannot be seen, so a block that it can reach is filled at once: this much at each end.
const FILLED_AT_EACH_END: usize = 64 << 20;

/// Call it once the observer knows the block, and before anyone uses it.
pub fn fill(block: &Block) {
    let Range { address, len } = block.range;
    if len > ALWAYS_FILLED && MEMORY_OBSERVER.get().is_none() {
        return;
    }
    match block.dual_mapping() {
        Some(dual_mapping) if dual_mapping.is_sealed() && len > ALWAYS_FILLED => {
            dual_mapping.fill_on_first_use(PATTERN)
        }
        dual_mapping => {
            let start = dual_mapping.map_or(address, |dual_mapping| dual_mapping.library_address(address));
            for (offset, count) in ends(len) {
                // SAFETY: the part lies in the block, whose address nobody has been given yet.
                unsafe { ((start + offset) as *mut u8).write_bytes(PATTERN, count) };
            }
        }
    }
}

pub fn fill_physical(pages: &mut SharedPages, len: usize) {
    if MEMORY_OBSERVER.get().is_some() {
        ends(len).into_iter().for_each(|(offset, count)| pages.fill(offset..offset + count, PATTERN));
    }
}

/// The offset and the length of each part that is filled at once.
fn ends(len: usize) -> [(usize, usize); 2] {
    let head = len.min(FILLED_AT_EACH_END);
    let tail = (len - head).min(FILLED_AT_EACH_END);
    [(0, head), (len - tail, tail)]
}

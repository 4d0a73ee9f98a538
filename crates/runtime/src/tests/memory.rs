//! Translation, copies and freeing.

use std::sync::Arc;

use proptest::prelude::*;

use super::support::*;
use crate::copy::{Fill, Rows, Transfer};
use crate::memory::{self, Allocation, Direction, HostMemory, Origin, Padding, Policy, Range};
use error::*;

fn allocate(fixture: &Fixture, size: usize) -> Allocation {
    Allocation::on_device(fixture.context.device, size, Origin::Device, Policy::HugeFirst, Padding::None).unwrap()
}

proptest! {
    #![proptest_config(seeded(200))]

    #[test]
    fn a_range_resolves_only_inside_its_block(size in 1..300usize, start: prop::sample::Index, len in 0..300usize) {
        let (block, start) = (allocate(&Fixture::new(), size), start.index(size));
        let bytes: Vec<_> = (0..size).map(|index| index as u8).collect();
        block.span(size).unwrap().write(&bytes);
        let found = Range::new(block.address() + start, len).resolve().map(|span| span.with_bytes(<[u8]>::to_vec));
        prop_assert_eq!(found.as_deref().ok(), bytes.get(start..start + len));
        prop_assert!(Range::new(block.address() + start, usize::MAX).resolve().is_err());
    }

    #[test]
    fn a_copy_of_rows_leaves_the_gaps_alone(width in 1..9usize, height in 1..9usize, gaps in [0..5usize, 0..5usize]) {
        let (fixture, pitches) = (Fixture::new(), gaps.map(|gap| width + gap));
        let (stream, blocks) = (fixture.stream(), pitches.map(|pitch| allocate(&fixture, pitch * height)));
        let [target, source] = [0, 1].map(|side| Rows { address: blocks[side].address(), pitch: pitches[side] });
        let bytes: Vec<_> = (0..source.pitch * height).map(|index| index as u8).collect();
        blocks[1].span(bytes.len()).unwrap().write(&bytes);
        let whole = Range::new(target.address, target.pitch * height);
        stream.submit(Arc::new(Fill { range: whole, pattern: [255; 4] })).unwrap();
        Transfer { target, source, width, height }.submit(&stream, Direction::Unstated, HostMemory::NONE).unwrap();
        prop_assert_eq!(synchronize(&stream), 0);
        let expected = bytes.chunks(source.pitch).flat_map(|row| [&row[..width], &[255; 4][..gaps[0]]].concat());
        prop_assert_eq!(whole.resolve().unwrap().with_bytes(<[u8]>::to_vec), expected.collect::<Vec<_>>());
    }
}

#[test]
fn a_copy_refuses_host_memory_that_nobody_vouches_for() {
    let (block, host) = (allocate(&Fixture::new(), 8), [1u8; 8]);
    let transfer = Transfer::linear(block.address(), host.as_ptr().addr(), 8);
    assert_eq!(code(transfer.run_now(HostMemory::NONE)), ACL_ERROR_RT_PARAM_INVALID);
}

#[test]
fn only_the_start_of_a_live_block_of_the_right_origin_is_freed() {
    let address = allocate(&Fixture::new(), 64).hand_over();
    let span = Range::new(address, 64).resolve().unwrap();
    span.fill([1, 2, 3, 4]);
    let free = |address, wanted| code(memory::free(address, |origin| origin == wanted));
    assert_eq!([free(address + 1, Origin::Device), free(address, Origin::Pinned)], [ACL_ERROR_RT_PARAM_INVALID; 2]);
    assert_eq!([free(address, Origin::Device), free(address, Origin::Device)], [0, ACL_ERROR_RT_PARAM_INVALID]);
    assert!(Range::new(address, 1).resolve().is_err());
    assert_eq!(span.with_bytes(<[u8]>::to_vec), [1, 2, 3, 4].repeat(16), "a span keeps freed bytes alive");
}

#[test]
fn a_queued_task_fails_if_its_memory_is_freed_first() {
    let fixture = Fixture::new();
    let (stream, block) = (fixture.stream(), allocate(&fixture, 8));
    // The span keeps other tests from being given the same address.
    let (_span, latch) = (block.span(8).unwrap(), Latch::block(&stream));
    stream.submit(Arc::new(Fill { range: Range::new(block.address(), 8), pattern: [0; 4] })).unwrap();
    drop(block);
    latch.open();
    assert_eq!(synchronize(&stream), ACL_ERROR_RT_SYS_DMA);
}

//! Layouts, footprints and bindings against plain index arithmetic.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{Bindings, Block, Buffer, DType, Footprint, Frame, Layout, Slot, Source, View, int4_in};

const WIDTH: usize = size_of::<u32>();

/// Where each element lies, in row-major order of its index.
fn offsets(layout: &Layout) -> Vec<isize> {
    layout.dims.iter().zip(&layout.strides).fold(vec![layout.offset as isize], |outer, (&dim, &stride)| {
        outer.into_iter().flat_map(|start| (0..dim as isize).map(move |index| start + index * stride)).collect()
    })
}

fn bytes(layout: &Layout) -> BTreeSet<usize> {
    offsets(layout).into_iter().flat_map(|offset| offset as usize * WIDTH..(offset as usize + 1) * WIDTH).collect()
}

/// Any dims and strides, including ones that overlap themselves or reach below zero.
fn any_layout() -> impl Strategy<Value = Layout> {
    let layout = |(axes, offset): (Vec<(usize, isize)>, _)| {
        let (dims, strides) = axes.into_iter().unzip();
        Layout { dims, strides, offset }
    };
    (vec((0..5usize, -6..25isize), 0..4), 0..40usize).prop_map(layout)
}

fn valid_layout() -> impl Strategy<Value = Layout> {
    any_layout().prop_filter("it reaches below zero", |layout| layout.extent().is_some())
}

fn slot(layout: &Layout) -> Slot {
    Slot::new(DType::U32, layout.clone()).unwrap()
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..ProptestConfig::default() })]

    #[test]
    fn facts_about_a_layout_match_its_offsets(layout in any_layout()) {
        let all = offsets(&layout);
        let extent = match (all.iter().min(), all.iter().max()) {
            (Some(&low), Some(&high)) => (low >= 0).then(|| low as usize..high as usize + 1),
            _ => Some(0..0),
        };
        prop_assert_eq!(layout.extent(), extent);
        prop_assert!(all.iter().enumerate().all(|(position, &offset)| layout.offset_of(position) as isize == offset));
        prop_assert_eq!(layout.is_row_major(), all.windows(2).all(|pair| pair[1] == pair[0] + 1));
        prop_assert!(layout.may_overlap_itself() || all.iter().collect::<BTreeSet<_>>().len() == all.len());
    }

    #[test]
    fn a_slice_takes_its_elements(len in 1..9usize, stride in 1..4isize, first in 0..8usize, step in -3..4isize) {
        let whole = Layout { dims: [len].as_slice().into(), strides: [stride].as_slice().into(), offset: 2 };
        let indices = (0..4).map(|count| first as isize + count * step).take_while(|index| (0..len as isize).contains(index));
        let expected: Vec<isize> = indices.map(|index| 2 + index * stride).collect();
        prop_assert_eq!(offsets(&whole.sliced(0, first, expected.len(), step)), expected);
    }

    #[test]
    fn a_reshape_keeps_the_order_of_the_elements(layout in valid_layout(), factor in 1..5usize) {
        let count = layout.count();
        let factor = if count.is_multiple_of(factor) { factor } else { 1 };
        for dims in [vec![count], vec![factor, 1, count / factor], vec![count / factor, factor]] {
            let reshaped = layout.reshaped(&dims);
            prop_assert!(reshaped.is_some() || !layout.is_row_major());
            prop_assert!(reshaped.is_none_or(|reshaped| offsets(&reshaped) == offsets(&layout)));
        }
    }

    #[test]
    fn a_footprint_has_exactly_the_bytes(one in valid_layout(), other in valid_layout()) {
        let [first, second] = [&one, &other].map(|layout| Footprint::new(0, WIDTH, layout));
        prop_assert_eq!(first.runs().flatten().collect::<BTreeSet<_>>(), bytes(&one));
        prop_assert!(!first.is_disjoint(&second) || bytes(&one).is_disjoint(&bytes(&other)));
    }

    #[test]
    fn int4_slots_cover_the_bytes_of_their_elements(layout in valid_layout()) {
        let (slot, all) = (Slot::new(DType::I4, layout.clone()).unwrap(), offsets(&layout));
        let touched: BTreeSet<_> = all.iter().map(|&offset| offset as usize / 2).collect();
        prop_assert_eq!(slot.extent(), touched.first().zip(touched.last()).map_or(0..0, |(&low, &high)| low..high + 1));
        let covered: BTreeSet<_> = slot.footprint(0).runs().flatten().collect();
        prop_assert!(covered.is_superset(&touched) && covered.iter().all(|byte| slot.extent().contains(byte)));
        prop_assert!(covered == touched || layout.long_axes().any(|(_, stride)| stride.abs() > 1 && stride % 2 != 0));

        // Each element holds its own position, modulo 16.
        let bytes: Vec<u8> = (0..slot.extent().end).map(|at| (at % 8 * 0x22 + 0x10) as u8).collect();
        let copy = View::new(&slot, &bytes).unwrap().to_tensor().unwrap();
        for (position, offset) in all.into_iter().enumerate() {
            prop_assert_eq!(int4_in(copy.bytes()[position / 2], position) as isize, (offset + 8) % 16 - 8);
        }
    }

    #[test]
    fn bindings_admit_nothing_out_of_bounds_or_overlapping(
        output in valid_layout(),
        input in valid_layout(),
        len in 0..150usize,
        in_place: bool,
    ) {
        let (mut block, slots) = (Block::zeroed(len * WIDTH).unwrap(), [slot(&output), slot(&input)]);
        let mut frame = Frame::default();
        frame.push(Buffer::from(&mut block[..]));
        let mut bindings = Bindings::new(&mut frame);
        let outcome =
            bindings.add_output(0, 0, &slots[0]).and_then(|()| bindings.add_input(Source::Frame(0), 0, &slots[1], in_place));
        let (written, read) = (bytes(&output), bytes(&input));
        let is_inside = written.iter().chain(&read).all(|&byte| byte < len * WIDTH);
        let is_distinct = written.len() == output.count() * WIDTH;
        let is_apart = written.is_disjoint(&read) || in_place && offsets(&output) == offsets(&input);
        prop_assert!(outcome.is_err() || is_inside && is_distinct && is_apart);
        let is_plain = output.is_row_major() && input.is_row_major() && written.is_disjoint(&read);
        prop_assert!(outcome.is_ok() || !(is_inside && is_plain));
    }
}

#[test]
fn interleaved_columns_get_views_but_no_slices() {
    let [even, odd] = [0, 1].map(|first| slot(&Layout::row_major(&[1, 8]).sliced(1, first, 4, 2)));
    let mut block = Block::zeroed(8 * WIDTH).unwrap();
    let mut frame = Frame::default();
    frame.push(Buffer::from(&mut block[..]));
    let mut bindings = Bindings::new(&mut frame);
    bindings.add_output(0, 0, &even).unwrap();
    bindings.add_input(Source::Frame(0), 0, &odd, false).unwrap();
    let access = bindings.access();
    assert_eq!(access.input(0).unwrap().layout().offset, 1);
    assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| access.dense_input(0))).is_err());
}

#[test]
fn misaligned_and_read_only_buffers_are_refused() {
    let (mut block, constant, scalar) = (Block::zeroed(16).unwrap(), [0; 16], slot(&Layout::row_major(&[])));
    let mut frame = Frame::default();
    frame.push(Buffer::from(&mut block[..]));
    frame.push(Buffer::from(&constant[..]));
    let mut bindings = Bindings::new(&mut frame);
    assert!(bindings.add_output(0, 1, &scalar).unwrap_err().message.contains("not aligned"));
    assert!(bindings.add_output(1, 0, &scalar).is_err());
}

//! Regions, the set of written bytes and the access history, against models that list each byte.

use std::collections::BTreeSet;

use proptest::collection::vec;
use proptest::prelude::*;

use crate::byte_set::ByteSet;
use crate::history::{Access, Agent, History, Kind};
use crate::order::Order;
use crate::region::Region;
use crate::site::Site;
use tensor::{Footprint, Layout};

/// Bytes near it lie in two of `ByteSet`'s chunks.
const BASE: usize = 4000;

type Bytes = BTreeSet<usize>;

fn range() -> impl Strategy<Value = (Region, Bytes)> {
    (BASE..BASE + 300, 1..120_usize)
        .prop_map(|(start, len)| (Region::Range(start..start + len), (start..start + len).collect()))
}

/// Its axes may interleave or overlap. Its bytes come from index arithmetic.
fn strided() -> impl Strategy<Value = (Region, Bytes)> {
    let strides = (1..9_isize, prop_oneof![1..70_isize, Just(600)]);
    (BASE..BASE + 100, 1..4_usize, (1..30_usize, 1..4_usize), strides).prop_map(|(start, width, dims, strides)| {
        let layout =
            Layout { dims: [dims.0, dims.1][..].into(), strides: [strides.0, strides.1][..].into(), offset: 0 };
        let elements = (0..layout.count()).map(|index| start + layout.offset_of(index) * width);
        let bytes = elements.flat_map(|element| element..element + width).collect();
        (Region::Strided(Footprint::new(start, width, &layout).into()), bytes)
    })
}

fn region() -> impl Strategy<Value = (Region, Bytes)> {
    prop_oneof![range(), strided()]
}

/// An actor, a kind, a place in the list of regions, and maybe an actor that it first synchronises with.
type Step = (usize, usize, usize, Option<usize>);

fn steps() -> impl Strategy<Value = Vec<Step>> {
    vec((0..3_usize, 0..3_usize, 0..6_usize, proptest::option::of(0..3_usize)), 0..24)
}

/// The model keeps each byte's last write, and each actor's last other accesses since.
fn compare_history(regions: &[(Region, Bytes)], steps: &[Step], is_exact: bool) {
    let (mut order, mut history) = (Order::new(), History::default());
    for stream in 1..3 {
        let actor = order.actor(stream);
        order.start(actor, None);
    }
    let mut model = vec![Vec::<usize>::new(); 3 * BASE];
    let mut log: Vec<(Access, &Bytes)> = Vec::new();
    for (index, &(actor, kind, place, synchronised)) in steps.iter().enumerate() {
        synchronised.into_iter().for_each(|earlier| order.happens_after(actor, earlier));
        let ((region, bytes), kind) = (&regions[place], [Kind::Read, Kind::Write, Kind::Signal][kind]);
        let access = Access { kind, epoch: order.now(actor), agent: Agent::host(Site::numbered(index)) };
        let is_racy = |earlier: &usize| {
            let earlier = log[*earlier].0;
            let kinds = [earlier.kind, kind];
            kinds.contains(&Kind::Write) && !kinds.contains(&Kind::Signal) && !order.clock(actor).knows(earlier.epoch)
        };
        let expected: BTreeSet<_> = bytes.iter().flat_map(|&byte| model[byte].clone()).filter(is_racy).collect();
        let mut found = BTreeSet::new();
        for (mut shared, earlier) in history.add(region, access, order.clock(actor)) {
            let earlier = log.iter().position(|(logged, _)| *logged == earlier).unwrap();
            assert!(is_racy(&earlier) && found.insert(earlier) && !shared.is_empty());
            assert!(shared.all(|byte| bytes.contains(&byte) && log[earlier].1.contains(&byte)));
        }
        assert!(if is_exact { found == expected } else { found.is_superset(&expected) }, "{found:?} for {expected:?}");
        for &byte in bytes {
            let stays = |old: Access| kind != Kind::Write && (old.kind != kind || old.epoch.actor != actor);
            model[byte].retain(|&old| stays(log[old].0));
            model[byte].push(index);
        }
        log.push((access, bytes));
    }
}

proptest! {
    #![proptest_config(super::config())]

    #[test]
    fn the_history_of_ranges_finds_the_races_of_each_byte(regions in vec(range(), 6), steps in steps()) {
        compare_history(&regions, &steps, true);
    }

    #[test]
    fn the_history_of_footprints_misses_no_race_and_invents_none(regions in vec(region(), 6), steps in steps()) {
        compare_history(&regions, &steps, false);
    }

    #[test]
    fn the_first_overlap_begins_at_the_first_shared_byte((one, own) in region(), (other, others) in region()) {
        let first = one.first_overlap(&other).map(|shared| shared.start);
        prop_assert_eq!(first, own.intersection(&others).next().copied());
    }

    #[test]
    fn a_byte_set_holds_the_inserted_bytes_and_no_gap(regions in vec(region(), 1..8)) {
        let (mut set, mut model) = (ByteSet::default(), Bytes::new());
        for (region, bytes) in &regions {
            prop_assert_eq!(set.count(region), region.runs().flatten().filter(|byte| model.contains(byte)).count());
            set.insert(region);
            model.extend(bytes);
            prop_assert_eq!(set.count(&Region::Range(0..3 * BASE)), model.len());
        }
    }
}

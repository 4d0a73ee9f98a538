//! Histograms and look-up tables. The program reaches both through plain pointers, hence the atomics.

use std::array;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32};

use super::job::{Rows, Step};
use super::picture::Descriptor;
use super::rules::Rules;
use super::vpc::check_output_size;
use error::Result;
use error::require;

pub const COMPONENTS: usize = 3;
pub const LEVELS: usize = 256;

pub struct Histogram(pub [[AtomicU32; LEVELS]; COMPONENTS]);

impl Default for Histogram {
    fn default() -> Self {
        Self(array::from_fn(|_| array::from_fn(|_| AtomicU32::new(0))))
    }
}

impl Histogram {
    pub fn clear(&self) {
        self.0.as_flattened().iter().for_each(|count| count.store(0, Relaxed));
    }
}

pub struct LookUp(pub [[AtomicU8; LEVELS]; COMPONENTS]);

impl Default for LookUp {
    /// Changes nothing.
    fn default() -> Self {
        Self(array::from_fn(|_| array::from_fn(|level| AtomicU8::new(level as u8))))
    }
}

pub fn count_levels(rules: Rules, input: &Descriptor, histogram: Arc<Histogram>) -> Result<Step> {
    rules.require_after_first("histograms")?;
    let source = rules.vpc_input(input)?.whole();
    Ok(Step::new(source.footprint(), None::<Rows>, move |_| {
        let planes = source.load()?;
        histogram.clear();
        for (plane, published) in planes.iter().zip(&histogram.0) {
            let mut counts = [0; LEVELS];
            plane.samples.iter().for_each(|&level| counts[usize::from(level)] += 1);
            published.iter().zip(counts).for_each(|(slot, count)| slot.store(count, Relaxed));
        }
        Ok(())
    }))
}

pub fn look_up(rules: Rules, input: &Descriptor, output: &Descriptor, tables: &LookUp) -> Result<Step> {
    rules.require_after_first("look-up tables")?;
    let (source, target) = (rules.vpc_input(input)?.whole(), rules.vpc_output(output)?.whole());
    let (from, to) = (source.picture.format, target.picture.format);
    require!(matches!(from.code, 0..=4 | 11..=13), ACL_ERROR_INVALID_PARAM, "tables cannot be applied to {from}");
    require!(from == to, ACL_ERROR_INVALID_PARAM, "the output picture is {to}, but the input is {from}");
    check_output_size(output, source.picture.size, "that of the input")?;
    let tables = tables.0.each_ref().map(|table| table.each_ref().map(|level| level.load(Relaxed)));
    Ok(Step::new(source.footprint(), target.footprint(), move |_| {
        let mut planes = source.load()?;
        for (plane, table) in planes.iter_mut().zip(&tables) {
            plane.samples.iter_mut().for_each(|level| *level = table[usize::from(*level)]);
        }
        target.store(&planes)
    }))
}

//! Tests of the checker without a runtime: its parts against simple models, and sequences of events.

mod clocks;
mod events;
mod regions;

use proptest::test_runner::{Config, RngSeed};

fn config() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(16), failure_persistence: None, ..Config::default() }
}

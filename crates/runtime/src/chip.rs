//! The chips that can be emulated.

use std::time::Duration;

const GIB: usize = 1 << 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Ascend310,
    Ascend310B,
    Ascend310P,
    Ascend910,
    A2,
    A3,
    Ascend950,
}

#[derive(Debug)]
pub struct Chip {
    pub name: &'static str,
    pub family: Family,
    pub cube_cores: u32,
    pub vector_cores: u32,
    pub ai_cpus: u32,
    pub memory_bytes: usize,
    pub l2_bytes: usize,
}

/// The numbers of streams, events and notifies that a device has.
pub struct Limits {
    pub streams: usize,
    pub events: usize,
    pub notifies: usize,
}

const fn chip(name: &'static str, family: Family, cores: [u32; 3], memory_bytes: usize, l2_mib: usize) -> Chip {
    let [cube_cores, vector_cores, ai_cpus] = cores;
    Chip { name, family, cube_cores, vector_cores, ai_cpus, memory_bytes, l2_bytes: l2_mib << 20 }
}

/// The first is the default.
pub const CHIPS: &[Chip] = &[
    chip("Ascend910B1", Family::A2, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910B2", Family::A2, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910B2C", Family::A2, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910B3", Family::A2, [20, 40, 6], 64 * GIB, 192),
    chip("Ascend910B4", Family::A2, [20, 40, 6], 32 * GIB, 96),
    chip("Ascend910B4-1", Family::A2, [20, 40, 6], 32 * GIB, 168),
    chip("Ascend310", Family::Ascend310, [2, 0, 4], 8 * GIB, 8),
    chip("Ascend310B1", Family::Ascend310B, [1, 1, 4], 32 * GIB, 4),
    chip("Ascend310B2", Family::Ascend310B, [1, 1, 4], 32 * GIB, 4),
    chip("Ascend310B3", Family::Ascend310B, [1, 1, 4], 32 * GIB, 4),
    chip("Ascend310B4", Family::Ascend310B, [1, 1, 4], 32 * GIB, 4),
    chip("Ascend310P1", Family::Ascend310P, [10, 8, 8], 24_000_000_000, 16),
    chip("Ascend310P3", Family::Ascend310P, [8, 7, 7], 24_000_000_000, 16),
    // Older toolkits call the 310P3 and the 910A by these two names.
    chip("Ascend710", Family::Ascend310P, [8, 7, 7], 24_000_000_000, 16),
    chip("Ascend910", Family::Ascend910, [32, 0, 4], 32 * GIB, 32),
    chip("Ascend910A", Family::Ascend910, [32, 0, 4], 32 * GIB, 32),
    chip("Ascend910ProA", Family::Ascend910, [32, 0, 4], 32 * GIB, 32),
    chip("Ascend910PremiumA", Family::Ascend910, [32, 0, 4], 32 * GIB, 32),
    chip("Ascend910B", Family::Ascend910, [30, 0, 6], 32 * GIB, 32),
    chip("Ascend910ProB", Family::Ascend910, [30, 0, 4], 32 * GIB, 32),
    chip("Ascend910_9381", Family::A3, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910_9382", Family::A3, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910_9391", Family::A3, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910_9392", Family::A3, [24, 48, 6], 64 * GIB, 192),
    chip("Ascend910_9372", Family::A3, [20, 40, 6], 64 * GIB, 192),
    chip("Ascend910_9362", Family::A3, [20, 40, 6], 64 * GIB, 168),
    chip("Ascend910_9363", Family::A3, [20, 40, 6], 32 * GIB, 168),
    chip("Ascend950PR_9579", Family::Ascend950, [28, 56, 7], 128 * GIB, 128),
    chip("Ascend950PR_9589", Family::Ascend950, [32, 64, 6], 128 * GIB, 128),
    chip("Ascend950PR_9599", Family::Ascend950, [36, 72, 6], 128 * GIB, 128),
];

impl Chip {
    pub fn named(name: &str) -> Option<&'static Self> {
        CHIPS.iter().find(|chip| chip.name == name)
    }
}

impl Family {
    pub fn architecture(self) -> u32 {
        match self {
            Self::Ascend310B => 3002,
            Self::Ascend310P => 2002,
            Self::Ascend310 | Self::Ascend910 => 1001,
            Self::A2 | Self::A3 => 2201,
            Self::Ascend950 => 3510,
        }
    }

    pub fn limits(self) -> Limits {
        match self {
            Self::Ascend310 | Self::Ascend310P => Limits { streams: 1024, events: 1023, notifies: 1024 },
            Self::Ascend310B => Limits { streams: 1024, events: 65535, notifies: 1024 },
            Self::Ascend910 => Limits { streams: 2048, events: 65535, notifies: 1024 },
            Self::A2 | Self::A3 => Limits { streams: 1984, events: 65536, notifies: 8192 },
            Self::Ascend950 => Limits { streams: 1984, events: 65536, notifies: 65535 },
        }
    }

    /// The default timeout of an operator.
    pub fn task_timeout(self) -> Duration {
        Duration::from_secs(match self {
            Self::Ascend310 | Self::Ascend310P => 547,
            Self::Ascend910 => 68,
            Self::Ascend310B | Self::A2 | Self::A3 | Self::Ascend950 => 1091,
        })
    }

    pub fn is_a2_or_later(self) -> bool {
        matches!(self, Self::A2 | Self::A3 | Self::Ascend950)
    }

    pub fn has_hbm(self) -> bool {
        !matches!(self, Self::Ascend310 | Self::Ascend310B | Self::Ascend310P)
    }
}

//! Blocks of memory, and how they are allocated.

use std::sync::Arc;

use parking_lot::Mutex;

use super::{Range, Span, fresh, quarantine};
use crate::chip::Family;
use crate::device::Device;
use crate::observer::OBSERVER;
use crate::quota::Claim;
use error::require;
use error::{ACL_ERROR_RT_MEMORY_ALLOCATION, Error, Result};
use sys::dual_mapping::DualMapping;
use sys::pages::Pages;

pub const PAGE: usize = 4 << 10;
pub const DVPP_ALIGNMENT: usize = 128;
const HUGE_PAGE: usize = 2 << 20;
const GIANT_PAGE: usize = 1 << 30;
const GRAIN: usize = 32;

/// Which call made a block, and so which may free it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Device,
    Dvpp,
    Managed,
    /// Device memory that the library owns, such as a queue's bufs.
    Library,
    Pinned,
    Registered {
        mapped: bool,
    },
}

impl Origin {
    pub fn describe(self) -> &'static str {
        match self {
            Self::Device => "device memory, which aclrtFree releases",
            Self::Dvpp => "DVPP memory, which acldvppFree releases",
            Self::Managed => "managed memory, which aclrtFree releases",
            Self::Library => "device memory that the library owns",
            Self::Pinned => "pinned host memory, which aclrtFreeHost releases",
            Self::Registered { .. } => "registered host memory, which aclrtHostUnregister releases",
        }
    }
}

/// The choice of page size.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Policy {
    #[default]
    HugeFirst,
    HugeOnly,
    NormalOnly,
    Giant,
    Unknown,
}

/// What is usable beyond the size that was asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Padding {
    None,
    Rounded,
    RoundedWithTail,
}

pub struct Block {
    pub range: Range,
    /// How many of its last bytes lie beyond the size that was asked for.
    pub padding: usize,
    pub origin: Origin,
    /// `None` for host memory.
    pub device: Option<&'static Device>,
    pub page_size: usize,
    /// For pinned memory that the program has registered as well: whether as mapped.
    pub(super) registration: Mutex<Option<bool>>,
    pages: Option<Pages>,
    _claim: Option<Claim>,
}

impl Block {
    pub fn is_mapped_host_memory(&self) -> bool {
        self.origin == Origin::Registered { mapped: true } || *self.registration.lock() == Some(true)
    }

    /// Under an observer, the program's view of a block can be closed.
    pub fn dual_mapping(&self) -> Option<&Arc<DualMapping>> {
        self.pages.as_ref()?.dual_mapping()
    }

    /// Where the library finds these addresses of the block, which it is about to use.
    #[inline]
    pub(super) fn prepare(&self, range: Range) -> usize {
        self.pages.as_ref().inspect(|pages| pages.expect_use(range.len));
        let Some(dual_mapping) = self.dual_mapping() else { return range.address };
        dual_mapping.prepare(range.addresses());
        dual_mapping.behind(range.address)
    }

    pub(super) fn registered(range: Range, mapped: bool) -> Self {
        Self {
            range,
            padding: 0,
            origin: Origin::Registered { mapped },
            device: None,
            page_size: PAGE,
            registration: Mutex::new(None),
            pages: None,
            _claim: None,
        }
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(pages) = self.pages.take().filter(|_| self.origin != Origin::Library) {
            quarantine::admit(self.range, pages);
        }
    }
}

/// A block that leaves the address space when this is dropped.
pub struct Allocation {
    block: Arc<Block>,
    handed_over: bool,
}

impl Allocation {
    /// As by `aclrtMalloc`. Follow it with `hand_over`.
    pub fn for_program(device: &'static Device, size: usize) -> Result<Self> {
        Self::on_device(device, size, Origin::Device, Policy::HugeFirst, Padding::RoundedWithTail)
    }

    /// Device memory that the program can use but not free. It may be empty.
    pub fn for_library(device: &'static Device, size: usize) -> Result<Self> {
        Self::on_device(device, size.max(1), Origin::Library, Policy::NormalOnly, Padding::RoundedWithTail)
    }

    pub fn on_device(
        device: &'static Device,
        size: usize,
        origin: Origin,
        policy: Policy,
        padding: Padding,
    ) -> Result<Self> {
        let chip = device.chip();
        let is_possible = policy != Policy::Giant || chip.family.is_a2_or_later();
        require!(is_possible, ACL_ERROR_RT_FEATURE_NOT_SUPPORT, "{} has no 1 GiB pages", chip.name);
        let has_tail =
            padding == Padding::RoundedWithTail && chip.family != Family::Ascend950 && policy != Policy::Giant;
        let len = match padding {
            Padding::None => Some(size),
            _ => size.checked_next_multiple_of(GRAIN).and_then(|len| len.checked_add(GRAIN * usize::from(has_tail))),
        };
        let len = len.ok_or_else(|| Error::invalid_param(format!("size {size} overflows when it is padded")))?;
        let page_size = match policy {
            Policy::Giant => GIANT_PAGE,
            Policy::HugeOnly => HUGE_PAGE,
            Policy::HugeFirst if size > HUGE_PAGE / 2 => HUGE_PAGE,
            Policy::Unknown if size >= HUGE_PAGE => HUGE_PAGE,
            _ => PAGE,
        };
        let claim = device.memory.claim(len.checked_next_multiple_of(page_size).unwrap_or(len))?;
        Self::new(len, len - size, origin, Some(device), page_size, Some(claim))
    }

    pub fn pinned(size: usize) -> Result<Self> {
        Self::new(size, 0, Origin::Pinned, None, PAGE, None)
    }

    fn new(
        len: usize,
        padding: usize,
        origin: Origin,
        device: Option<&'static Device>,
        page_size: usize,
        claim: Option<Claim>,
    ) -> Result<Self> {
        let alignment = match origin {
            // Only what starts on a page can be registered.
            Origin::Pinned => PAGE,
            Origin::Dvpp => DVPP_ALIGNMENT,
            _ => Pages::ALIGNMENT,
        };
        let is_watched = OBSERVER.get().is_some() && origin != Origin::Library;
        let dual_mapped = is_watched.then(|| Pages::dual_mapped(len)).flatten();
        let pages = dual_mapped
            .or_else(|| Pages::aligned(len, alignment))
            .or_else(|| {
                quarantine::clear();
                Pages::aligned(len, alignment)
            })
            .ok_or_else(|| {
                Error::new(ACL_ERROR_RT_MEMORY_ALLOCATION, format!("the host has no room for {len} bytes"))
            })?;
        let range = Range::new(pages.address(), len);
        let block = Arc::new(Block {
            range,
            padding,
            origin,
            device,
            page_size,
            registration: Mutex::new(None),
            pages: Some(pages),
            _claim: claim,
        });
        super::map(block.clone());
        fresh::fill(&block);
        Ok(Self { block, handed_over: false })
    }

    pub fn address(&self) -> usize {
        self.block.range.address
    }

    /// Its first `len` bytes.
    pub fn span(&self, len: usize) -> Result<Span> {
        Span::within(self.block.clone(), Range::new(self.address(), len))
    }

    /// Leaves it to the program to free, and returns its address.
    pub fn hand_over(mut self) -> usize {
        self.handed_over = true;
        self.address()
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        if !self.handed_over {
            super::unmap(&self.block);
        }
    }
}

//! A video channel's descriptor is a row of numbers, which named functions and a generic pair both reach.

use bytemuck::NoUninit;

use super::record::{self, Records};
use crate::args::write_field;
use crate::prelude::*;
use runtime::table::{Handle, Table};

/// More than either kind of channel has.
const MOST_PARAMETERS: usize = 32;

/// The descriptors whose parameters the C enum `Key` names. All are kept in 64 bits.
pub(super) struct Descriptors<Key: 'static> {
    records: Records<[u64; MOST_PARAMETERS]>,
    /// The parameters that are also passed in 64 bits, and not in 32.
    wide: &'static [Key],
}

impl<Key: CheckedBitPattern + NoUninit + PartialEq> Descriptors<Key> {
    pub const fn new(wide: &'static [Key]) -> Self {
        Self { records: Table::new("channelDesc", ACL_ERROR_INVALID_PARAM), wide }
    }

    pub fn create<Opaque>(&self, call: &str) -> *mut Opaque {
        record::create(call, &self.records, Default::default())
    }

    pub fn destroy(&self, call: &str, handle: impl Handle) -> aclError {
        record::destroy(call, &self.records, handle)
    }

    pub fn set(&self, call: &str, handle: impl Handle, key: Key, value: impl Into<u64>) -> aclError {
        record::set(call, &self.records, handle, |all| all[position(key)] = value.into())
    }

    pub fn get(&self, call: &str, handle: impl Handle, key: Key) -> u64 {
        record::get(call, &self.records, handle, |all| all[position(key)])
    }

    pub fn check(&self, handle: impl Handle) -> Result<()> {
        self.records.get(handle).map(drop)
    }

    pub fn set_from(&self, handle: impl Handle, key: Enum<Key>, length: usize, param: In<c_void>) -> Result<()> {
        let key = key.get("paramType")?;
        let value = match self.wide.contains(&key) {
            true => param.sized(length, "param")?,
            false => param.sized::<u32>(length, "param")?.into(),
        };
        self.records.get(handle)?.lock()[position(key)] = value;
        Ok(())
    }

    pub fn get_into(
        &self,
        handle: impl Handle,
        key: Enum<Key>,
        length: usize,
        size: Out<usize>,
        param: Out<c_void>,
    ) -> Result<()> {
        let key = key.get("paramType")?;
        let value = self.records.get(handle)?.lock()[position(key)];
        match self.wide.contains(&key) {
            true => write_field(value, length, size, param),
            false => write_field(value as u32, length, size, param),
        }
    }
}

fn position(key: impl NoUninit) -> usize {
    bytemuck::cast::<_, u32>(key) as usize
}

//! Descriptors and configs are plain records behind a handle. Setters check nothing, and a getter gives 0 on an error.

use parking_lot::Mutex;

use crate::prelude::*;
use runtime::table::{Handle, Table};

pub type Records<T> = Table<Mutex<T>>;

pub fn create<T, Opaque>(call: &str, table: &Records<T>, record: T) -> *mut Opaque {
    boundary_or(call, std::ptr::null_mut(), || Ok(table.create(Mutex::new(record))))
}

pub fn destroy<T>(call: &str, table: &Table<T>, handle: impl Handle) -> aclError {
    boundary(call, || table.remove(handle).map(drop))
}

pub fn set<T>(call: &str, table: &Records<T>, handle: impl Handle, change: impl FnOnce(&mut T)) -> aclError {
    boundary(call, || table.get(handle).map(|record| change(&mut record.lock())))
}

pub fn get<T, V: Default>(call: &str, table: &Records<T>, handle: impl Handle, read: impl FnOnce(&T) -> V) -> V {
    boundary_or(call, V::default(), || Ok(read(&table.get(handle)?.lock())))
}

/// An operation keeps the settings that held when it was called.
pub fn copy_of<T: Copy>(table: &Records<T>, handle: impl Handle) -> Result<T> {
    Ok(*table.get(handle)?.lock())
}

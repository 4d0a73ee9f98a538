//! Data transfer: queues, bufs, routes and channels.

pub mod buf;
pub mod channel;
pub mod dataset;
pub mod queue;
pub mod route;

use super::prelude::*;

/// Reads an attribute's value. `len` may fall short of the field, as on a card, but not exceed it.
fn read_field<T: bytemuck::Pod>(value: In<c_void>, len: usize) -> Result<T> {
    require!(len <= size_of::<T>(), ACL_ERROR_INVALID_PARAM, "len {len} exceeds the field's {} bytes", size_of::<T>());
    value.cast::<u8>().read("the value")?;
    let mut field = T::zeroed();
    bytemuck::bytes_of_mut(&mut field)[..len].copy_from_slice(value.cast().slice(len, "the value")?);
    Ok(field)
}

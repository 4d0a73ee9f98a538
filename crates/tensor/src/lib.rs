//! Element types, strided layouts, buffers and views: the vocabulary of the engine.
//!
//! A [`Buffer`] keeps bytes alive, and a [`Slot`] gives a tensor's element type and [`Layout`] inside them. Before each
//! step, [`Bindings`] checks bounds, alignment and overlap. It then hands out slices ([`TensorRef`], [`TensorMut`]) for
//! dense tensors that overlap nothing, and raw views ([`View`], [`ViewMut`]) for all others.

mod bindings;
mod block;
mod borrowed;
mod buffer;
mod dtype;
mod error;
mod footprint;
mod layout;
mod list;
mod owned;
mod shape;
#[cfg(test)]
mod tests;
mod view;

pub use bindings::{Access, Bindings, Frame, Source, Views};
pub use block::{ALIGNMENT, Block};
pub use borrowed::{TensorMut, TensorRef};
pub use buffer::Buffer;
pub use dtype::{DType, Element, int4_in, with_int4};
pub use error::{Error, ErrorKind, Result};
pub use footprint::Footprint;
#[doc(hidden)]
pub use half;
pub use layout::{Layout, Order, Strides, permuted, row_major_order, with_innermost};
pub use list::{try_collect, try_reserve};
pub use owned::Tensor;
pub use shape::{Dims, TensorType, broadcast_dims, broadcast_strides, dense_strides};
pub use view::{Slot, Subview, View, ViewMut};

//! Element types, shapes, tensors and the engine's error type: the vocabulary of every folder above.

mod block;
mod dtype;
mod error;
mod footprint;
mod layout;
mod list;
mod owned;
mod region;
mod shape;
mod view;

pub use block::{ALIGNMENT, Block};
pub use dtype::{DType, Element};
pub use error::{Error, ErrorKind, Result};
pub use footprint::Footprint;
#[doc(hidden)]
pub use half;
pub use layout::{Layout, Order, Strides, permuted, row_major_order, with_innermost};
pub use list::{try_collect, try_reserve};
pub use owned::Tensor;
pub use region::Region;
pub use shape::{Dims, TensorType, broadcast_dims, broadcast_strides, dense_strides};
pub use view::{View, ViewMut};

//! Tensors while a computation is being built.

use std::ops::Deref;

use tensor::{DType, Layout, Tensor, TensorType};

/// A tensor in a builder, by number.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Value(pub usize);

/// What is known of a value: its type, and its contents if it is a constant.
#[derive(Clone, Debug)]
pub struct Operand {
    pub ty: TensorType,
    pub value: Option<Tensor>,
}

impl From<Tensor> for Operand {
    fn from(tensor: Tensor) -> Self {
        Self { ty: tensor.ty().clone(), value: Some(tensor) }
    }
}

impl From<TensorType> for Operand {
    fn from(ty: TensorType) -> Self {
        Self { ty, value: None }
    }
}

/// Where the elements of a value lie: a layout within the memory that `base` owns.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Placement {
    pub base: Value,
    pub dtype: DType,
    pub layout: Layout,
}

impl Placement {
    /// Other elements of the same memory.
    pub fn with(&self, layout: Layout) -> Self {
        Self { layout, ..*self }
    }
}

impl Deref for Placement {
    type Target = Layout;

    fn deref(&self) -> &Layout {
        &self.layout
    }
}

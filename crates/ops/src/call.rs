//! What an operator is told about one use of it.

use super::Attributes;
use tensor::ensure;
use tensor::{DType, Error, ErrorKind, Result, Tensor, TensorType};

/// An input while planning: its type, and its value if that is known.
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

#[derive(Clone, Copy)]
pub struct Call<'a> {
    /// The version of the operator's domain that the node was written against.
    pub opset: i64,
    pub attributes: &'a Attributes,
    /// `None` is an optional input that was left out.
    pub inputs: &'a [Option<Operand>],
    /// How many outputs the node lists. A kernel may make more; the extra ones are computed and dropped.
    pub outputs: usize,
}

impl<'a> Call<'a> {
    pub fn optional(&self, index: usize) -> Option<&'a TensorType> {
        Some(&self.inputs.get(index)?.as_ref()?.ty)
    }

    pub fn input(&self, index: usize) -> Result<&'a TensorType> {
        self.optional(index).ok_or_else(|| Error::invalid(format!("input {index} is missing")))
    }

    /// Every input of a variadic operator: at least one, and none left out.
    pub fn all_inputs(&self) -> Result<Vec<&'a TensorType>> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    /// The element type that these inputs must share, absent optional ones aside.
    pub fn shared_dtype(&self, indexes: impl IntoIterator<Item = usize>) -> Result<DType> {
        let mut present = indexes.into_iter().filter_map(|index| self.optional(index));
        let first = present.next().ok_or_else(|| Error::invalid("an input is missing"))?;
        for other in present {
            ensure!(other.dtype == first.dtype, "inputs {first} and {other} must have one element type");
        }
        Ok(first.dtype)
    }

    /// An input's value if it happens to be known, for choosing a faster kernel.
    pub fn known(&self, index: usize) -> Option<&'a Tensor> {
        self.inputs.get(index)?.as_ref()?.value.as_ref()
    }

    /// The value of an input that decides an output's shape. When it is computed, the error that this returns makes
    /// the planner run the graph up to here and ask again, so use it for nothing else: it makes a model dynamic.
    pub fn value(&self, index: usize) -> Result<&'a Tensor> {
        self.input(index)?;
        self.known(index).ok_or_else(|| Error::new(ErrorKind::NeedsValue(index), "a shape depends on data"))
    }

    /// [`Self::value`] for an optional list of integers.
    pub fn ints(&self, index: usize) -> Result<Option<Vec<i64>>> {
        self.optional(index).map(|_| self.value(index)?.view().to_i64s()).transpose()
    }

    /// A list that was an attribute in early opsets and became input `index` later.
    pub fn ints_or_attribute(&self, index: usize, attribute: &str) -> Result<Option<Vec<i64>>> {
        match self.attributes.ints(attribute)? {
            Some(list) => Ok(Some(list.to_vec())),
            None => self.ints(index),
        }
    }
}

//! The symbolic dims and elements of a tensor.

use super::integer::{Algebra, Int};
use tensor::{DType, Tensor};

/// Elements are tracked only in tensors up to this size.
const MAX_ELEMENTS: usize = 128;
pub const MAX_RANK: usize = 64;

#[derive(Clone, Copy)]
pub enum Element<'a> {
    /// An integer or a bool.
    Int(Int<'a>),
    /// The least and the greatest value. An infinite end is no bound; the value itself is never NaN.
    Float(f64, f64),
}

impl<'a> Element<'a> {
    pub fn int(self) -> Option<Int<'a>> {
        if let Self::Int(int) = self { Some(int) } else { None }
    }

    pub fn float(self) -> Option<(f64, f64)> {
        if let Self::Float(low, high) = self { Some((low, high)) } else { None }
    }

    pub fn either(self, other: Self) -> Option<Self> {
        match (self, other) {
            (Self::Int(one), Self::Int(other)) => Some(Self::Int(one.either(other))),
            (Self::Float(a, b), Self::Float(c, d)) => Some(Self::Float(a.min(c), b.max(d))),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub struct Symbolic<'a> {
    pub dims: Vec<Int<'a>>,
    /// In row-major order. Only a small tensor with fixed dims has them.
    pub elements: Option<(DType, Vec<Element<'a>>)>,
}

/// A value, or `None` if not even its rank is known.
pub type Known<'a> = Option<Symbolic<'a>>;

/// Whether elements of this type are tracked.
pub fn is_tracked(dtype: DType) -> bool {
    !dtype.is_half() && dtype != DType::U64
}

impl<'a> Symbolic<'a> {
    pub fn new(dims: Vec<Int<'a>>) -> Self {
        Self { dims, elements: None }
    }

    pub fn of_dims(algebra: &'a Algebra, dims: &[usize]) -> Self {
        Self::new(dims.iter().map(|&dim| algebra.constant(dim as i128)).collect())
    }

    pub fn of_ints(dims: Vec<Int<'a>>, dtype: DType, ints: &[Int<'a>]) -> Self {
        Self { dims, elements: Some((dtype, ints.iter().copied().map(Element::Int).collect())) }
    }

    pub fn of_tensor(algebra: &'a Algebra, tensor: &Tensor) -> Self {
        let dtype = tensor.dtype();
        let elements = || match dtype.is_float() {
            true => {
                let floats = tensor.view().to_f64s().ok()?.into_iter();
                floats.map(|float| float.is_finite().then_some(Element::Float(float, float))).collect()
            }
            false => {
                let ints = tensor.view().to_i64s().ok()?.into_iter();
                let ints = ints.map(|int| if dtype == DType::Bool { i64::from(int != 0) } else { int });
                Some(ints.map(|int| Element::Int(algebra.constant(int))).collect())
            }
        };
        let elements = (is_tracked(dtype) && tensor.ty().count() <= MAX_ELEMENTS).then(elements).flatten();
        Self { elements: elements.map(|elements| (dtype, elements)), ..Self::of_dims(algebra, tensor.dims()) }
    }

    /// The same elements under other dims.
    pub fn reshaped(&self, dims: Vec<Int<'a>>) -> Self {
        Self { dims, elements: self.elements.clone() }
    }

    /// A tensor of `dims`, whose element at each position is this one's at the position that `source` gives.
    pub fn gathered(&self, dims: Vec<Int<'a>>, source: impl Fn(&[usize]) -> Option<Vec<usize>>) -> Self {
        let elements = || {
            let ((dtype, elements), own, sizes) = (self.elements.as_ref()?, small(&self.dims)?, small(&dims)?);
            let element = |mut flat: usize| {
                let mut position = sizes.clone();
                position.iter_mut().rev().for_each(|size| (*size, flat) = (flat % *size, flat / *size));
                let mut from = source(&position)?.into_iter().zip(&own);
                let flat = from.try_fold(0, |flat, (index, &size)| (index < size).then(|| flat * size + index))?;
                elements.get(flat).copied()
            };
            Some((*dtype, (0..sizes.iter().product()).map(element).collect::<Option<_>>()?))
        };
        Self { elements: elements(), dims }
    }

    pub fn broadcast_to(&self, dims: Vec<Int<'a>>) -> Self {
        self.gathered(dims, |position| {
            let trailing = position.get(position.len().checked_sub(self.dims.len())?..)?.iter().zip(&self.dims);
            Some(trailing.map(|(&index, dim)| if dim.fixed() == Some(1) { 0 } else { index }).collect())
        })
    }

    /// Clamps the dims to 0 and above, and drops the elements if their count does not match the dims.
    pub fn checked(mut self) -> Known<'a> {
        self.dims.iter_mut().filter(|dim| dim.range.low < 0).for_each(|dim| *dim = dim.max(0));
        let count = small_count(&self.dims);
        self.elements.take_if(|(_, elements)| Some(elements.len()) != count);
        (self.dims.len() <= MAX_RANK).then_some(self)
    }
}

/// The sizes, if they are fixed and hold few enough elements to track.
fn small(dims: &[Int<'_>]) -> Option<Vec<usize>> {
    let sizes: Vec<usize> = dims.iter().map(|dim| usize::try_from(dim.fixed()?).ok()).collect::<Option<_>>()?;
    let occupied = sizes.iter().fold(1usize, |count, &size| count.saturating_mul(size.max(1)));
    (occupied <= MAX_ELEMENTS).then_some(sizes)
}

pub fn small_count(dims: &[Int<'_>]) -> Option<usize> {
    Some(small(dims)?.iter().product())
}

/// An axis that may count from the end, as a position below `rank`.
pub fn axis_in(axis: i64, rank: usize) -> Option<usize> {
    usize::try_from(if axis < 0 { axis + rank as i64 } else { axis }).ok().filter(|&axis| axis < rank)
}

pub fn broadcast<'a>(one: &[Int<'a>], other: &[Int<'a>]) -> Vec<Int<'a>> {
    let (long, short) = if one.len() >= other.len() { (one, other) } else { (other, one) };
    let mut dims = long.to_vec();
    dims.iter_mut().rev().zip(short.iter().rev()).for_each(|(dim, &other)| *dim = dim.broadcast(other));
    dims
}

/// The positions of the listed axes, or all of them if the list is empty.
pub fn axes_or_all(axes: &[i64], rank: usize) -> Option<Vec<usize>> {
    if axes.is_empty() { Some((0..rank).collect()) } else { axes.iter().map(|&axis| axis_in(axis, rank)).collect() }
}

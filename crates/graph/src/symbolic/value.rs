//! What is known of a tensor, and a rule's view of its node.

use super::integer::{Algebra, Int};
use super::interval::Interval;
use super::{Inference, Known};
use crate::Node;
use tensor::{DType, Tensor};

/// Elements are followed only in tensors up to this size.
const MAX_ELEMENTS: usize = 128;
const MAX_RANK: usize = 64;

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

/// Whether elements of this type are followed.
pub fn is_followed(dtype: DType) -> bool {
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
        let elements = (is_followed(dtype) && tensor.ty().count() <= MAX_ELEMENTS).then(elements).flatten();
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

    /// With what holds for every tensor applied, and without elements that do not fill its dims.
    pub fn checked(mut self) -> Known<'a> {
        self.dims.iter_mut().filter(|dim| dim.range.low < 0).for_each(|dim| *dim = dim.max(0));
        let count = small_count(&self.dims);
        self.elements.take_if(|(_, elements)| Some(elements.len()) != count);
        (self.dims.len() <= MAX_RANK).then_some(self)
    }
}

/// The sizes, if they are fixed and hold few enough elements to follow.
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

/// A node and what is known of its inputs. Each getter gives `None` when it cannot tell.
pub struct Context<'c, 'a> {
    pub inference: &'c Inference<'a>,
    pub node: &'c Node,
    pub values: &'c [Known<'a>],
}

impl<'c, 'a> Context<'c, 'a> {
    pub fn algebra(&self) -> &'a Algebra {
        self.inference.algebra
    }

    pub fn constant(&self, value: i64) -> Int<'a> {
        self.algebra().constant(value)
    }

    pub fn any_size(&self) -> Int<'a> {
        self.algebra().unknown(Interval::NATURAL)
    }

    pub fn product(&self, dims: &[Int<'a>]) -> Int<'a> {
        dims.iter().fold(self.constant(1), |product, &dim| product * dim)
    }

    pub fn has(&self, index: usize) -> bool {
        self.node.inputs.get(index).is_some_and(Option::is_some)
    }

    pub fn input(&self, index: usize) -> Option<&'c Symbolic<'a>> {
        self.values[(*self.node.inputs.get(index)?)?.0].as_ref()
    }

    pub fn dims(&self, index: usize) -> Option<&'c [Int<'a>]> {
        Some(&self.input(index)?.dims)
    }

    pub fn dims_of<const RANK: usize>(&self, index: usize) -> Option<[Int<'a>; RANK]> {
        self.dims(index)?.try_into().ok()
    }

    /// The elements of an input that is read as integers. Those that come from data are unknowns.
    pub fn ints(&self, index: usize) -> Option<Vec<Int<'a>>> {
        let input = self.input(index)?;
        let known = input.elements.as_ref().and_then(|(_, all)| all.iter().map(|element| element.int()).collect());
        known.or_else(|| Some((0..small_count(&input.dims)?).map(|_| self.algebra().unknown(Interval::ALL)).collect()))
    }

    /// An input that holds one integer.
    pub fn scalar(&self, index: usize) -> Int<'a> {
        let only = self.ints(index).filter(|ints| ints.len() == 1);
        only.map_or_else(|| self.algebra().unknown(Interval::ALL), |ints| ints[0])
    }

    pub fn floats(&self, index: usize) -> Option<Vec<(f64, f64)>> {
        self.input(index)?.elements.as_ref()?.1.iter().map(|element| element.float()).collect()
    }

    /// A list that is an attribute in early opsets and an input later. It is empty when absent.
    pub fn list(&self, index: usize, name: &str) -> Option<Vec<Int<'a>>> {
        match self.node.attributes.ints(name).ok()? {
            Some(_) => self.attribute_ints(name),
            None if self.has(index) => self.ints(index),
            None => Some(Vec::new()),
        }
    }

    pub fn fixed_list(&self, index: usize, name: &str) -> Option<Vec<i64>> {
        self.list(index, name)?.into_iter().map(Int::fixed).collect()
    }

    pub fn int(&self, name: &str, default: i64) -> Option<i64> {
        self.node.attributes.int_or(name, default).ok()
    }

    pub fn flag(&self, name: &str, default: bool) -> Option<bool> {
        self.node.attributes.flag_or(name, default).ok()
    }

    pub fn text(&self, name: &str) -> Option<&'c str> {
        self.node.attributes.text_or(name, "").ok()
    }

    /// A list attribute, which is empty when absent.
    pub fn attribute_list(&self, name: &str) -> Option<&'c [i64]> {
        Some(self.node.attributes.ints(name).ok()?.unwrap_or_default())
    }

    pub fn attribute_ints(&self, name: &str) -> Option<Vec<Int<'a>>> {
        Some(self.attribute_list(name)?.iter().map(|&entry| self.constant(entry)).collect())
    }

    pub fn axis(&self, default: i64, rank: usize) -> Option<usize> {
        axis_in(self.int("axis", default)?, rank)
    }
}

/// The positions of the listed axes, or all of them if the list is empty.
pub fn axes_or_all(axes: &[i64], rank: usize) -> Option<Vec<usize>> {
    if axes.is_empty() { Some((0..rank).collect()) } else { axes.iter().map(|&axis| axis_in(axis, rank)).collect() }
}

//! Phase one: the arguments of an operator, and a card's checks on them.

use std::ops::{Deref, DerefMut};

use error::{ACLNN_ERR_INNER, ACLNN_ERR_INNER_FIND_KERNEL_ERROR, ACLNN_ERR_PARAM_INVALID};
use ops::{Builder, Value};
use runtime::chip::{Chip, Family};
use runtime::kernel::call::Engine;
use runtime::table::Handle;
use smallvec::SmallVec;
use tensor::{DType, Error, ErrorKind, Result, TensorType, ensure};

use crate::descriptor::{SCALARS, TENSORS};
use crate::executor::{Argument, Executor};
use crate::lowering::lower;
use crate::promotion::{ALL_TYPES, CUBE_TYPES, can_cast, promote, type_name};

const MAX_RANK: usize = 8;

/// A `const aclTensor *`.
#[derive(Clone, Copy)]
pub struct Input {
    pub(crate) value: Value,
    name: &'static str,
}

/// An `aclTensor *` that the operator writes.
#[derive(Clone, Copy)]
pub struct Output {
    before: Input,
    argument: usize,
}

/// A `const aclScalar *`.
#[derive(Clone, Copy)]
pub struct Scalar {
    pub(crate) value: ops::Scalar,
    pub(crate) dtype: DType,
    name: &'static str,
}

/// One call of an operator. It is a [`Builder`] that also knows the arguments and the chip.
pub struct Call {
    builder: Builder,
    chip: &'static Chip,
    /// The core on which a card would run it.
    engine: Engine,
    arguments: SmallVec<[Argument; 4]>,
}

impl Deref for Call {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.builder
    }
}

impl DerefMut for Call {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.builder
    }
}

/// Decoding, which the generated exports do. `name` is that of the C parameter.
impl Call {
    pub fn input(&mut self, name: &'static str, handle: impl Handle) -> Result<Input> {
        let tensor = TENSORS.get(handle).map_err(|error| Error::invalid(error.message).within(name))?;
        let dtype = *tensor.dtype.as_ref().map_err(|reason| self.unsupported(name, reason))?;
        let ty = TensorType::new(dtype, &tensor.layout.dims);
        ensure!(ty.rank() <= MAX_RANK, "{name} has {} dims; the limit is {MAX_RANK}", ty.rank());
        ty.check_size().map_err(|error| error.within(name))?;
        let value = self.builder.operand(ty);
        self.arguments.push(Argument { name, tensor, dtype, value, is_read: false, result: None });
        Ok(Input { value, name })
    }

    pub fn output(&mut self, name: &'static str, handle: impl Handle) -> Result<Output> {
        let (argument, before) = (self.arguments.len(), self.input(name, handle)?);
        let layout = &self.arguments[argument].tensor.layout;
        let (dims, strides) = (&layout.dims, &layout.strides);
        ensure!(!layout.may_overlap_itself(), "{name} overlaps itself, with dims {dims:?} and strides {strides:?}");
        Ok(Output { before, argument })
    }

    pub fn host_scalar(&self, name: &'static str, handle: impl Handle) -> Result<Scalar> {
        let scalar = SCALARS.get(handle).map_err(|error| Error::invalid(error.message).within(name))?;
        let &(dtype, value) = scalar.0.as_ref().map_err(|reason| self.unsupported(name, reason))?;
        Ok(Scalar { value, dtype, name })
    }

    fn unsupported(&self, name: &str, reason: &str) -> Error {
        let types = self.type_list(ALL_TYPES);
        Error::invalid(format!("{name} {reason}, which is not supported; operators take strided tensors of {types}"))
    }
}

/// Checks, which the front ends do.
impl Call {
    /// The chips before A2, except the 310B, have no bfloat16, and their cube core has no float32.
    fn is_float16_chip(&self) -> bool {
        matches!(self.chip.family, Family::Ascend310 | Family::Ascend310P | Family::Ascend910)
    }

    fn chip_has(&self, dtype: DType) -> bool {
        dtype != DType::BF16 || !self.is_float16_chip()
    }

    fn type_list(&self, types: &[DType]) -> String {
        let names: Vec<_> = types.iter().copied().filter(|&dtype| self.chip_has(dtype)).map(type_name).collect();
        format!("[{}]", names.join(", "))
    }

    /// The tensor's type, which must be one of `allowed` that the chip has.
    pub(crate) fn expect_type(&self, x: Input, allowed: &[DType]) -> Result<DType> {
        let (name, dtype, chip) = (x.name, self.dtype(x.value), self.chip.name);
        ensure!(
            allowed.contains(&dtype) && self.chip_has(dtype),
            "{name} is {}, but on {chip} it must be one of {}",
            type_name(dtype),
            self.type_list(allowed)
        );
        Ok(dtype)
    }

    pub(crate) fn expect_same_dims(&self, x: Input, y: Input) -> Result<()> {
        let (own, other) = (self.dims(x.value), self.dims(y.value));
        ensure!(own == other, "{} has shape {own:?}, but {} has shape {other:?}", x.name, y.name);
        Ok(())
    }

    /// Checks the types of two tensors, and converts both to their common type.
    pub(crate) fn promote(&mut self, x: Input, y: Input, allowed: &[DType]) -> Result<(Value, Value)> {
        let (first, second) = (self.expect_type(x, allowed)?, self.expect_type(y, allowed)?);
        let common = promote(first, second).ok_or_else(|| {
            let (first, second) = (type_name(first), type_name(second));
            Error::invalid(format!("{} is {first} and {} is {second}, which have no common type", x.name, y.name))
        })?;
        Ok((ops::cast(self, x.value, common)?, ops::cast(self, y.value, common)?))
    }

    /// Resolves an axis that counts from the end when negative. A tensor of rank 0 counts as a vector.
    pub(crate) fn axis(&self, x: Input, name: &str, axis: i64) -> Result<usize> {
        let rank = self.rank(x.value).max(1) as i64;
        ensure!(
            (-rank..rank).contains(&axis),
            "{name} is {axis}, but for {} it must be {} to {}",
            x.name,
            -rank,
            rank - 1
        );
        Ok(axis.rem_euclid(rank) as usize)
    }

    /// Checks the operands of a product on the cube core. A card may round float32 ones, but softacl never does.
    pub(crate) fn use_cube_core(&mut self, x: Input, y: Input, math_type: i8) -> Result<()> {
        let types = [self.expect_type(x, CUBE_TYPES)?, self.expect_type(y, CUBE_TYPES)?];
        ensure!((0..=4).contains(&math_type), "cubeMathType is {math_type}, but it must be 0 to 4");
        ensure!(
            !types.contains(&DType::F32) || !self.is_float16_chip() || matches!(math_type, 1 | 2),
            "cubeMathType is {math_type}, but {} cannot multiply DT_FLOAT; pass 1 or 2, which allow DT_FLOAT16",
            self.chip.name
        );
        self.engine = Engine::Cube;
        Ok(())
    }
}

/// Adds the names of two operands to an operator's error.
pub(crate) fn about(x: Input, y: Input) -> impl Fn(Error) -> Error {
    move |error| error.within(format_args!("{} and {}", x.name, y.name))
}

impl Output {
    /// The tensor's contents before the call, for an in-place operator.
    pub(crate) fn as_input(self) -> Input {
        self.before
    }

    /// Stores a result, which must have the output's shape and a type that can be cast to the output's.
    pub(crate) fn assign(self, b: &mut Call, result: Value) -> Result<()> {
        let (name, ty, given) = (self.before.name, b.ty(self.before.value), b.ty(result));
        ensure!(ty.dims == given.dims, "{name} has shape {:?}, but the result has shape {:?}", ty.dims, given.dims);
        let (from, to) = (given.dtype, ty.dtype);
        if !can_cast(from, to) {
            let allowed: Vec<_> = ALL_TYPES.iter().copied().filter(|&dtype| can_cast(from, dtype)).collect();
            let (to, from, allowed) = (type_name(to), type_name(from), b.type_list(&allowed));
            return Err(Error::invalid(format!("{name} is {to}, but a result of {from} needs one of {allowed}")));
        }
        b.arguments[self.argument].result = Some(ops::convert(b, result, to)?);
        Ok(())
    }
}

impl Scalar {
    pub(crate) fn to_f64(self) -> f64 {
        self.value.to()
    }

    /// The scalar as a factor for tensors of `dtype`. A float cannot scale integers.
    pub(crate) fn factor_for(self, dtype: DType) -> Result<ops::Scalar> {
        ensure!(
            dtype.is_float() || !self.dtype.is_float(),
            "{} is {}, but for tensors of {} it must be an integer or a bool",
            self.name,
            type_name(self.dtype),
            type_name(dtype)
        );
        Ok(if dtype == DType::Bool { ops::Scalar::from(u8::from(self.to_f64() != 0.0)) } else { self.value })
    }
}

impl Call {
    /// Runs a front end, and lowers the operators that it calls.
    pub fn prepare(
        name: &'static str,
        chip: &'static Chip,
        front_end: impl FnOnce(&mut Self) -> Result<()>,
    ) -> error::Result<Executor> {
        let mut call = Self { builder: Builder::default(), chip, engine: Engine::Vector, arguments: SmallVec::new() };
        front_end(&mut call).and_then(|()| call.finish(name)).map_err(|error| {
            let code = match error.kind {
                ErrorKind::Invalid => ACLNN_ERR_PARAM_INVALID,
                ErrorKind::Unsupported => ACLNN_ERR_INNER_FIND_KERNEL_ERROR,
                _ => ACLNN_ERR_INNER,
            };
            error::Error::new(code, error.message)
        })
    }

    fn finish(self, name: &'static str) -> Result<Executor> {
        for &Argument { name, value, .. } in &self.arguments {
            self.expect_type(Input { value, name }, ALL_TYPES)?;
        }
        let Self { builder, engine, mut arguments, .. } = self;
        let executable = lower(builder, &mut arguments)?;
        Ok(Executor { name, engine, arguments, executable })
    }
}

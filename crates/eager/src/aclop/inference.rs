//! Checks an operator and finds the types of its results, without running it.

use runtime::chip::Chip;
use tensor::{Error, ErrorKind, Result, TensorType, ensure};

use super::node::{input_name, output_name};
use super::signature::{Operand, Signature, UNKNOWN_DIM, UNKNOWN_RANK};
use crate::call::Call;
use crate::promotion::type_name;

/// Stands for a dim without a limit. A result's dim that follows it has no limit either.
const LARGE_DIM: i64 = 1 << 12;

/// An output takes a result of another shape if the numbers of elements agree.
pub(super) fn expect_fit(index: usize, output: &TensorType, result: &TensorType) -> Result<()> {
    let (name, dims, given) = (output_name(index), &output.dims, &result.dims);
    ensure!(output.count() == result.count(), "{name} has shape {dims:?}, but the result has shape {given:?}");
    Ok(())
}

impl Signature {
    pub(super) fn result_types(&self, chip: &'static Chip) -> Result<Vec<TensorType>> {
        let mut b = Call::new(chip);
        let mut add = |input: &Operand| {
            Ok(Some(match input.constant()? {
                _ if input.is_absent() => return Ok(None),
                Some(constant) => b.constant(constant),
                None => b.operand(input.ty()?),
            }))
        };
        let named = |(index, input)| add(input).map_err(|error: Error| error.within(input_name(index)));
        let inputs = self.inputs.iter().enumerate().map(named).collect::<Result<_>>()?;
        let results = self.translate(&mut b, inputs)?;
        Ok(results.into_iter().map(|result| b.ty(result).clone()).collect())
    }

    /// `None` if a shape depends on an input whose elements are not known.
    fn known_result_types(&self, chip: &'static Chip) -> Result<Option<Vec<TensorType>>> {
        match self.result_types(chip) {
            Err(Error { kind: ErrorKind::NeedsValue(_), .. }) => Ok(None),
            types => types.map(Some),
        }
    }

    /// The position of the next input whose elements decide a shape, and are not known.
    pub fn missing_shape_input(&self, chip: &'static Chip) -> Option<usize> {
        match self.with_dims(|[low, _]| low).result_types(chip) {
            Err(Error { kind: ErrorKind::NeedsValue(index), .. }) if self.inputs[index].is_static() => Some(index),
            _ => None,
        }
    }

    /// Replaces each dim of the inputs by a value from its range.
    fn with_dims(&self, choose: fn([i64; 2]) -> i64) -> Self {
        let mut fixed = self.clone();
        fixed.inputs.iter_mut().for_each(|input| input.dims = input.bounds().into_iter().map(choose).collect());
        fixed
    }

    /// Refuses what a card's compiler would, as far as the shapes are known.
    pub fn check(&self, chip: &'static Chip) -> Result<()> {
        let (name, _) = self.operator()?;
        self.check_types(chip).and_then(|()| self.check_shapes(chip)).map_err(|error| error.within(name))
    }

    pub(super) fn check_types(&self, chip: &'static Chip) -> Result<()> {
        let b = Call::new(chip);
        let names = (0..self.inputs.len()).map(input_name).chain((0..).map(output_name));
        for (operand, name) in self.operands().zip(names).filter(|(operand, _)| !operand.is_absent()) {
            let dtype = operand.dtype().map_err(|error| error.within(name))?;
            ensure!(b.chip_has(dtype), "{name} is {}, which {} does not have", type_name(dtype), chip.name);
        }
        Ok(())
    }

    fn check_shapes(&self, chip: &'static Chip) -> Result<()> {
        if !self.inputs.iter().all(Operand::is_static) {
            return Ok(());
        }
        let results = self.known_result_types(chip)?.unwrap_or_default();
        let mut pairs = self.outputs.iter().zip(&results).enumerate();
        pairs.try_for_each(|(index, (output, result))| match output.is_static() && !output.is_absent() {
            true => expect_fit(index, &output.ty()?, result),
            false => Ok(()),
        })
    }

    /// The outputs with their types and dims. A dim that depends on an unknown one is -1, and has a range.
    pub fn infer(&self, chip: &'static Chip) -> Result<Vec<Operand>> {
        let (name, _) = self.operator()?;
        let is_ranked = self.inputs.iter().all(|input| input.dims != [UNKNOWN_RANK]);
        let at = |choose: fn([i64; 2]) -> i64| {
            if is_ranked { self.with_dims(choose).known_result_types(chip) } else { Ok(None) }
        };
        let lowest = at(|[low, _]| low);
        let highest = at(|[low, high]| if high < 0 { low.max(LARGE_DIM) } else { high });
        let further = at(|[low, high]| if high < 0 { low.max(LARGE_DIM).saturating_mul(2) } else { high });
        // An end of a range may not suit the operator, as when it is smaller than a window.
        let (lowest, highest) = match (lowest, highest) {
            (Err(error), Err(_)) => return Err(error.within(name)),
            (lowest, highest) => (lowest.ok().flatten(), highest.ok().flatten()),
        };
        let further = further.ok().flatten();
        let describe = |(index, output): (usize, &Operand)| {
            let Some(ty) = highest.as_ref().or(lowest.as_ref()).map(|types| &types[index]) else {
                return Operand { dims: vec![UNKNOWN_RANK], ranges: Vec::new(), ..output.clone() };
            };
            let dim =
                |types: &Option<Vec<TensorType>>, axis: usize| Some(*types.as_ref()?[index].dims.get(axis)? as i64);
            let range = |axis| {
                let high = dim(&highest, axis).filter(|&high| Some(high) == dim(&further, axis));
                [dim(&lowest, axis).unwrap_or(0), high.unwrap_or(-1)]
            };
            let mut ranges: Vec<_> = (0..ty.rank()).map(range).collect();
            let dims: Vec<_> = ranges.iter().map(|&[low, high]| if low == high { low } else { UNKNOWN_DIM }).collect();
            if !dims.contains(&UNKNOWN_DIM) {
                ranges.clear();
            }
            Operand { data_type: ty.dtype.to_acl(), dims, ranges, ..output.clone() }
        };
        Ok(self.outputs.iter().enumerate().map(describe).collect())
    }
}

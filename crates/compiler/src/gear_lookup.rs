//! Finds the gear that a caller asks for.

use error::*;

use crate::signature::{Axis, Gears, Signature};

impl Gears {
    pub fn position(&self, values: &[usize]) -> Result<usize> {
        self.list.iter().position(|gear| gear.values == values).ok_or_else(|| self.no_match(values))
    }

    pub fn no_match(&self, wanted: impl std::fmt::Debug) -> Error {
        let list: Vec<_> = self.list.iter().map(|gear| &gear.values).collect();
        Error::new(ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID, format!("{wanted:?} matches none of the gears {list:?}"))
    }

    fn named_axes<'a>(&'a self, signature: &'a Signature) -> impl Iterator<Item = Axis> + 'a {
        self.named_inputs.iter().flat_map(|&input| signature.inputs[input].axes.iter().flatten().copied())
    }

    /// The dims of the named inputs under a gear, end to end.
    pub fn all_dims<'a>(&'a self, signature: &'a Signature, values: &'a [usize]) -> impl Iterator<Item = i64> + 'a {
        self.named_axes(signature).map(|axis| match axis {
            Axis::Gear(position) => values[position] as i64,
            other => other.fixed().map_or(-1, |size| size as i64),
        })
    }

    pub fn position_of_dims(&self, signature: &Signature, dims: &[i64]) -> Result<usize> {
        let matches = |values| self.all_dims(signature, values).eq(dims.iter().copied());
        if let Some(position) = self.list.iter().position(|gear| matches(&gear.values)) {
            return Ok(position);
        }
        let axes: Vec<_> = self.named_axes(signature).collect();
        let agrees = |(axis, &dim): (&Axis, &i64)| axis.fixed().is_none_or(|size| size as i64 == dim);
        require!(
            axes.len() == dims.len() && axes.iter().zip(dims).all(agrees),
            ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID,
            "{dims:?} does not fit [{}], which is all dims of the inputs named in --input_shape",
            axes.iter().map(Axis::to_string).collect::<Vec<_>>().join(", ")
        );
        Err(self.no_match(dims))
    }
}

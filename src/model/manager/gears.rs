//! Listing a model's gears, and choosing one.

use std::sync::atomic::Ordering::Relaxed;

use super::Model;
use super::described::{Described, Side};
use super::memory::reach;
use crate::error::*;
use crate::model::signature::{Axis, GearKind, Gears, Signature};
use crate::require;
use crate::runtime::memory::Range;
use crate::tensor::Dims;

/// What a caller gives to one of the three setters.
pub enum GearChoice<'a> {
    Batch(u64),
    ImageSize([u64; 2]),
    /// All dims of the inputs that `--input_shape` names, end to end.
    Dims(&'a [i64]),
}

impl Gears {
    pub(super) fn position(&self, values: &[usize]) -> Result<usize> {
        self.list.iter().position(|gear| gear.values == values).ok_or_else(|| self.no_match(values))
    }

    pub(super) fn no_match(&self, wanted: impl std::fmt::Debug) -> Error {
        let list: Vec<_> = self.list.iter().map(|gear| &gear.values).collect();
        Error::new(ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID, format!("{wanted:?} matches none of the gears {list:?}"))
    }

    fn named_axes<'a>(&'a self, signature: &'a Signature) -> impl Iterator<Item = Axis> + 'a {
        self.named_inputs.iter().flat_map(|&input| signature.inputs[input].axes.iter().flatten().copied())
    }

    /// The dims of the named inputs under a gear, end to end.
    fn all_dims<'a>(&'a self, signature: &'a Signature, values: &'a [usize]) -> impl Iterator<Item = i64> + 'a {
        self.named_axes(signature).map(|axis| match axis {
            Axis::Gear(position) => values[position] as i64,
            other => other.fixed().map_or(-1, |size| size as i64),
        })
    }

    fn position_of_dims(&self, signature: &Signature, dims: &[i64]) -> Result<usize> {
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

impl Described {
    /// The values of each gear, if the model's gears are of this kind.
    pub fn gear_values(&self, kind: GearKind) -> impl Iterator<Item = &[usize]> {
        let gears = self.signature.gears.iter().filter(move |gears| gears.kind == kind);
        gears.flat_map(|gears| &gears.list).map(|gear| &gear.values[..])
    }

    /// For each `--dynamic_dims` gear, the list that its setter expects.
    pub fn gear_dims(&self) -> Vec<Vec<i64>> {
        let Some(gears) = &self.signature.gears else { return Vec::new() };
        self.gear_values(GearKind::Dims).map(|values| gears.all_dims(&self.signature, values).collect()).collect()
    }

    /// An output's dims under the gear that was set last.
    pub fn current_output_dims(&self, index: usize) -> Result<Vec<i64>> {
        let port = &self.port(Side::Output, index)?.port;
        self.require_loaded()?;
        let of_gear = |gears: &Gears| gears.list[self.current_gear.load(Relaxed)].outputs[index].clone();
        match self.signature.gears.as_ref().and_then(of_gear) {
            Some(dims) => Ok(dims.into_iter().map(|dim| dim as i64).collect()),
            None if !self.signature.ranged => Ok(port.dims()),
            None => Err(Error::new(ACL_ERROR_API_NOT_SUPPORT, "a range model's dims are known only from a run")
                .with_solution("Read them with aclmdlGetDatasetTensorDesc.")),
        }
    }
}

impl Model {
    /// The values of the gear that was set last, or of the largest; none for a model without gears.
    pub fn current_gear(&self) -> &[usize] {
        self.signature()
            .gears
            .as_ref()
            .map_or(&[], |gears| &gears.list[self.described.current_gear.load(Relaxed)].values)
    }

    /// Makes the gear the current one, writes its values into the selector's buffer, and returns them.
    pub fn select_gear(&self, choice: &GearChoice<'_>, selector: Range) -> Result<Dims> {
        let signature = self.signature();
        let no_gears = || Error::new(ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID, "the model was compiled without gears");
        let gears = signature.gears.as_ref().ok_or_else(no_gears)?;
        let position = match *choice {
            GearChoice::Batch(batch) => gears.position(&[batch as usize])?,
            GearChoice::ImageSize(size) => gears.position(&size.map(|side| side as usize))?,
            GearChoice::Dims(dims) => gears.position_of_dims(signature, dims)?,
        };
        let values = &gears.list[position].values;
        let width = if selector.len >= size_of::<u64>() * values.len() { size_of::<u64>() } else { size_of::<u32>() };
        let needed = width * values.len();
        require!(
            selector.len >= needed,
            ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID,
            "the gear input's buffer has {} bytes, but needs {needed}",
            selector.len
        );
        let bytes: smallvec::SmallVec<[u8; 128]> =
            values.iter().flat_map(|&value| (value as u64).to_le_bytes().into_iter().take(width)).collect();
        let target = reach(Range::new(selector.address, needed));
        target.map_err(|error| error.with_code(ACL_ERROR_GE_DYNAMIC_INPUT_ADDR_INVALID))?.write(&bytes);
        self.described.current_gear.store(position, Relaxed);
        Ok(Dims::from_slice(values))
    }
}

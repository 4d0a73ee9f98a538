//! Listing a model's gears, and choosing one.

use std::sync::atomic::Ordering::Relaxed;

use super::described::{ModelDesc, Side};
use super::memory::resolve;
use super::model::Model;
use compiler::signature::{GearKind, Gears};
use error::require;
use error::*;
use runtime::memory::Range;
use tensor::Dims;

/// The argument of one of the three gear setters.
pub enum GearChoice<'a> {
    Batch(u64),
    ImageSize([u64; 2]),
    /// All dims of the inputs that `--input_shape` names, end to end.
    Dims(&'a [i64]),
}

impl ModelDesc {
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
        let target = resolve(Range::new(selector.address, needed));
        target.map_err(|error| error.with_code(ACL_ERROR_GE_DYNAMIC_INPUT_ADDR_INVALID))?.write(&bytes);
        self.described.current_gear.store(position, Relaxed);
        Ok(Dims::from_slice(values))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use compiler::compiled::Description;
    use compiler::signature::{Axis, Format, Gear, Port, Signature};
    use tensor::DType;

    /// As from `--input_shape=a:1,-1;b:-1,3 --dynamic_dims=4,2;8,5`, where the graph has `b` first.
    fn two_gears() -> ModelDesc {
        let port = |name: &str, axes: [Axis; 2]| {
            let (name, tensor, axes) = (name.into(), name.into(), Some(axes.into()));
            Port { name, tensor, dtype: DType::F32, format: Format::Nd, axes, bytes: 0 }
        };
        let gear = |values: [usize; 2]| Gear { values: values.into(), outputs: Vec::new() };
        let list = vec![gear([4, 2]), gear([8, 5])];
        let signature = Signature {
            inputs: vec![port("b", [Axis::Gear(1), Axis::Fixed(3)]), port("a", [Axis::Fixed(1), Axis::Gear(0)])],
            gears: Some(Gears { kind: GearKind::Dims, list, largest: 1, named_inputs: vec![1, 0] }),
            ..Signature::default()
        };
        ModelDesc::new(Description { signature, ..Description::default() }, Some(1), &[])
    }

    #[test]
    fn the_listed_dims_choose_their_gear() {
        let described = two_gears();
        assert_eq!(described.gear_dims(), [[1, 4, 2, 3], [1, 8, 5, 3]]);
        let signature = &described.signature;
        let choose = |dims: &[i64]| {
            signature.gears.as_ref().unwrap().position_of_dims(signature, dims).map_err(|error| error.code)
        };
        assert_eq!(choose(&[1, 8, 5, 3]), Ok(1));
        assert_eq!(choose(&[1, 8, 2, 3]), Err(ACL_ERROR_GE_DYNAMIC_BATCH_SIZE_INVALID));
        assert_eq!(choose(&[2, 8, 5, 3]), Err(ACL_ERROR_GE_DYNAMIC_INPUT_LENGTH_INVALID));
    }

    #[test]
    fn the_selector_is_the_last_input() {
        let described = two_gears();
        assert_eq!(described.index_of(Side::Input, "ascend_mbatch_shape_data").unwrap(), 2);
        assert_eq!(described.ports(Side::Input)[2].port.bytes, 8);
    }
}

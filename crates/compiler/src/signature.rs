//! A compiled model's inputs and outputs, as callers see them. The field names are part of the .om format.

use std::fmt;

use serde::{Deserialize, Serialize};

use graph::Dim;
use media::aipp::Mode;
use tensor::ensure;
use tensor::{DType, Dims, Result, TensorType};

/// The name of the extra input that selects a gear.
pub(crate) const GEAR_INPUT: &str = "ascend_mbatch_shape_data";

/// A label only: it never reorders data.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Format {
    #[default]
    Nchw,
    Nhwc,
    Ncdhw,
    Nd,
    /// Only in the vendor's files, as is the next.
    Ndhwc,
    Nc1hwc0,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Axis {
    Fixed(usize),
    /// Takes the value at this position of the chosen gear.
    Gear(usize),
    /// Known at run time. The bounds are inclusive.
    Range {
        low: usize,
        high: Option<usize>,
    },
}

impl Axis {
    pub const OPEN: Self = Self::Range { low: 0, high: None };

    pub fn fixed(self) -> Option<usize> {
        match self {
            Self::Fixed(size) => Some(size),
            _ => None,
        }
    }

    /// Its size under these gear values, unless that is known only at run time.
    pub fn under(self, gear_values: &[usize]) -> Option<usize> {
        match self {
            Self::Gear(position) => gear_values.get(position).copied(),
            other => other.fixed(),
        }
    }

    /// The most that it can be under these gear values, if it has a bound.
    pub(crate) fn largest_under(self, gear_values: &[usize]) -> Option<usize> {
        match self {
            Self::Range { high, .. } => high,
            other => other.under(gear_values),
        }
    }

    fn admits(self, size: usize) -> bool {
        match self {
            Self::Range { low, high } => (low..=high.unwrap_or(usize::MAX)).contains(&size),
            other => other.fixed() == Some(size),
        }
    }

    fn exists_in(self, gear_values: &[usize]) -> bool {
        !matches!(self, Self::Gear(position) if position >= gear_values.len())
    }
}

impl From<&Dim> for Axis {
    fn from(dim: &Dim) -> Self {
        dim.fixed().map_or(Self::OPEN, Self::Fixed)
    }
}

/// One input or output.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Port {
    pub name: String,
    /// The name of the source's tensor, which an output's `name` only ends with.
    pub tensor: String,
    pub dtype: DType,
    pub format: Format,
    /// `None` when even the rank is unknown. A gear model's outputs have the largest gear's dims.
    pub axes: Option<Vec<Axis>>,
    /// Enough for every gear, or for the upper bounds; 0 when there is no bound.
    pub bytes: usize,
}

impl Port {
    /// The dims as AscendCL reports them: -1 for an axis that varies, and a single -2 for an unknown rank.
    pub fn dims(&self) -> Vec<i64> {
        self.dims_under(&[])
    }

    /// As [`Self::dims`], with these gear values filled in.
    pub fn dims_under(&self, gear_values: &[usize]) -> Vec<i64> {
        let reported = |axis: &Axis| axis.under(gear_values).map_or(-1, |size| size as i64);
        self.axes.as_ref().map_or(vec![-2], |axes| axes.iter().map(reported).collect())
    }

    /// Whether these dims lie within its fixed axes and ranges.
    pub fn admits(&self, dims: &[usize]) -> bool {
        let fit = |axes: &Vec<Axis>| axes.iter().zip(dims).all(|(axis, &size)| axis.admits(size));
        self.axes.as_ref().is_none_or(|axes| axes.len() == dims.len() && fit(axes))
    }

    /// Its type under these gear values, unless an axis is known only at run time.
    pub fn ty(&self, gear_values: &[usize]) -> Option<TensorType> {
        let size = |axis: &Axis| axis.under(gear_values);
        Some(TensorType { dtype: self.dtype, dims: self.axes.as_ref()?.iter().map(size).collect::<Option<Dims>>()? })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum GearKind {
    /// One value.
    Batch,
    /// Height, then width.
    ImageSize,
    /// A value for each -1 in `--input_shape`.
    Dims,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gear {
    pub values: Vec<usize>,
    /// The dims of each output; `None` where they depend on data.
    pub outputs: Vec<Option<Vec<usize>>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gears {
    pub kind: GearKind,
    /// In the order typed.
    pub list: Vec<Gear>,
    /// The position in `list` of the gear with the most input bytes, which runs when none is set.
    pub largest: usize,
    /// The positions of the inputs that `--input_shape` names, in that flag's order.
    pub named_inputs: Vec<usize>,
}

impl Gears {
    /// The extra input, which callers see after the graph's own and the graph never does.
    pub fn selector(&self) -> Port {
        let count = self.list[self.largest].values.len();
        Port {
            name: GEAR_INPUT.to_owned(),
            tensor: GEAR_INPUT.to_owned(),
            dtype: DType::I32,
            format: Format::Nd,
            axes: Some(vec![Axis::Fixed(count)]),
            bytes: count * DType::I32.size(),
        }
    }
}

/// An input that callers supply as images, which AIPP converts.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ImageInput {
    /// A position among the signature's inputs.
    pub input: usize,
    pub mode: Mode,
}

impl ImageInput {
    pub fn is_dynamic(&self) -> bool {
        matches!(self.mode, Mode::Dynamic { .. })
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Signature {
    /// The graph's inputs in order, without its variables and without the gear selector.
    pub inputs: Vec<Port>,
    /// The graph's outputs, in order.
    pub outputs: Vec<Port>,
    pub gears: Option<Gears>,
    /// A range model: an input has a range, or some shape depends on data. The latter can go with gears too.
    pub ranged: bool,
    /// Whether a range model's outputs were described by [`Self::prove_outputs`].
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub outputs_proved: bool,
    /// The inputs that callers supply as images, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub aipp: Vec<ImageInput>,
    /// Whether the gear selector comes before the extra inputs of dynamic AIPP, as on a card. The first files had it last.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub selector_first: bool,
}

impl Signature {
    /// The input types under these gear values (none for a static model), unless an input has a range.
    pub fn input_types(&self, gear_values: &[usize]) -> Option<Vec<TensorType>> {
        self.inputs.iter().map(|input| input.ty(gear_values)).collect()
    }

    /// Checks a signature that came from a file, so that its positions can be trusted.
    pub fn validate(&self) -> Result<()> {
        let mut gear_values: Vec<&[usize]> = vec![&[]];
        if let Some(gears) = &self.gears {
            ensure!(gears.largest < gears.list.len(), "the largest gear does not exist");
            ensure!(gears.named_inputs.iter().all(|&input| input < self.inputs.len()), "a gear names no input");
            let count = match gears.kind {
                GearKind::Batch => 1,
                GearKind::ImageSize => 2,
                GearKind::Dims => gears.list[0].values.len(),
            };
            let fits = |gear: &Gear| gear.values.len() == count && gear.outputs.len() == self.outputs.len();
            ensure!(gears.list.iter().all(fits), "a gear has the wrong number of values or outputs");
            gear_values = gears.list.iter().map(|gear| &gear.values[..]).collect();
        }
        for port in self.inputs.iter().chain(&self.outputs) {
            for values in &gear_values {
                let Some(ty) = port.ty(values) else {
                    let geared = port.axes.iter().flatten().all(|axis| axis.exists_in(values));
                    ensure!(self.ranged && geared, "'{}' has no shape", port.name);
                    continue;
                };
                ty.check_size()?;
                ensure!(
                    ty.bytes() <= port.bytes || self.ranged && port.bytes == 0,
                    "'{}' is larger than its recorded size",
                    port.name
                );
            }
        }
        for image in &self.aipp {
            let rank = self.inputs.get(image.input).and_then(|port| port.axes.as_ref()).map(Vec::len);
            ensure!(rank == Some(4), "AIPP names input {}, which is not an image", image.input);
        }
        ensure!(self.aipp.is_sorted_by(|one, next| one.input < next.input), "the AIPP inputs are out of order");
        Ok(())
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// Writes the axis in the syntax of `--input_shape`.
impl fmt::Display for Axis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(size) => write!(f, "{size}"),
            Self::Range { low, high: Some(high) } => write!(f, "{low}~{high}"),
            Self::Range { low: low @ 1.., high: None } => write!(f, "{low}~-1"),
            _ => f.write_str("-1"),
        }
    }
}

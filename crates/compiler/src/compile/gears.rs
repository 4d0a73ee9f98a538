//! The three flags that give a model a fixed list of shapes.

use super::error::{Code, Result, require};
use super::flags::{Flags, items};
use super::shapes::InputShape;
use crate::signature::{Axis, Format, GearKind};

const MAX_GEARS: usize = 100;
const FLAGS: [(&str, GearKind); 3] = [
    ("dynamic_batch_size", GearKind::Batch),
    ("dynamic_image_size", GearKind::ImageSize),
    ("dynamic_dims", GearKind::Dims),
];

#[derive(Clone, Debug)]
pub struct GearList {
    pub kind: GearKind,
    pub values: Vec<Vec<usize>>,
}

/// Reads the gear flag, if there is one, and turns each -1 of `shapes` into a gear axis.
pub fn parse(flags: &Flags, format: Format, shapes: &mut [InputShape]) -> Result<Option<GearList>> {
    let mut given = FLAGS.iter().filter_map(|&(flag, kind)| Some((flag, kind, flags.text(flag)?)));
    let Some((flag, kind, text)) = given.next() else { return Ok(None) };
    let conflict = given.next().map(|other| other.0).or(Some("input_shape_range").filter(|range| flags.has(range)));
    if let Some(conflict) = conflict {
        return Err(Code::TwoKindsOfGear.because(format!("--{flag} cannot be combined with --{conflict}")));
    }
    let Some(typed_shapes) = flags.text("input_shape") else {
        return Err(Code::EmptyFlag.because(format!("--{flag} needs --input_shape, with -1 on the axes that vary")));
    };
    let has_range =
        items(&typed_shapes, ';').any(|entry| entry.rsplit(':').next().is_some_and(|dims| dims.contains('~')));
    require!(!has_range, RangeWithGears, "--input_shape cannot hold a range (~) together with --{flag}");

    let width = match kind {
        GearKind::Batch => assign_batch_axis(shapes)?,
        GearKind::ImageSize => assign_image_axes(shapes, format)?,
        GearKind::Dims => assign_open_axes(shapes)?,
    };
    let mut values = Vec::new();
    for gear in items(&text, if kind == GearKind::Batch { ',' } else { ';' }) {
        let sizes = gear.split(',').map(|size| parse_size(flag, size.trim())).collect::<Result<Vec<_>>>()?;
        let is_pair = kind != GearKind::ImageSize || sizes.len() == width;
        require!(is_pair, ImageSizeNotPair, "--{flag} gear '{gear}' must be height,width");
        require!(sizes.len() == width, BadGear, "--{flag} gear '{gear}' needs {width} values, one for each -1");
        require!(!values.contains(&sizes), RepeatedGear, "--{flag} lists the gear '{gear}' twice");
        require!(values.len() < MAX_GEARS, TooManyGears, "--{flag} lists more than {MAX_GEARS} gears");
        values.push(sizes);
    }
    require!(values.len() >= 2, TooFewGears, "--{flag} needs at least 2 gears; put a single shape in --input_shape");
    Ok(Some(GearList { kind, values }))
}

/// The selector input holds int32.
fn parse_size(flag: &str, text: &str) -> Result<usize> {
    let size = text.parse::<i32>().ok().and_then(|size| usize::try_from(size).ok());
    let size = size.ok_or_else(|| Code::BadGear.because(format!("in --{flag}, '{text}' is not a positive int32")))?;
    require!(size > 0, GearNotPositive, "--{flag} cannot hold 0");
    Ok(size)
}

fn open_axes(shape: &InputShape) -> Vec<usize> {
    (0..shape.axes.len()).filter(|&axis| shape.axes[axis] == Axis::OPEN).collect()
}

/// Gives the gear's values to these axes of every input with a -1. Fails with the input whose -1s are elsewhere.
fn assign_axes(shapes: &mut [InputShape], axes: &[usize], rank: Option<usize>) -> std::result::Result<bool, String> {
    let mut found = false;
    for shape in shapes.iter_mut().filter(|shape| shape.axes.contains(&Axis::OPEN)) {
        if open_axes(shape) != axes || rank.is_some_and(|rank| rank != shape.axes.len()) {
            return Err(shape.name.clone());
        }
        axes.iter().enumerate().for_each(|(position, &axis)| shape.axes[axis] = Axis::Gear(position));
        found = true;
    }
    Ok(found)
}

fn assign_batch_axis(shapes: &mut [InputShape]) -> Result<usize> {
    let found = assign_axes(shapes, &[0], None).map_err(|name| {
        Code::BatchAxis.because(format!("with --dynamic_batch_size only the first axis may be -1, unlike in '{name}'"))
    })?;
    require!(found, NoBatchAxis, "--dynamic_batch_size needs -1 on the first axis of an input in --input_shape");
    Ok(1)
}

fn assign_image_axes(shapes: &mut [InputShape], format: Format) -> Result<usize> {
    let rule = "--dynamic_image_size needs -1 on both H and W of a 4-D NCHW or NHWC input, and nowhere else";
    let axes = match format {
        Format::Nchw => [2, 3],
        Format::Nhwc => [1, 2],
        _ => return Err(Code::ImageAxes.because(format!("{rule}; --input_format is {format}"))),
    };
    let found =
        assign_axes(shapes, &axes, Some(4)).map_err(|name| Code::ImageAxes.because(format!("{rule}; see '{name}'")))?;
    require!(found, ImageAxes, "{rule}");
    Ok(2)
}

fn assign_open_axes(shapes: &mut [InputShape]) -> Result<usize> {
    let mut count = 0;
    for axis in shapes.iter_mut().flat_map(|shape| &mut shape.axes).filter(|axis| **axis == Axis::OPEN) {
        *axis = Axis::Gear(count);
        count += 1;
    }
    require!(count > 0, BadValue, "--dynamic_dims needs at least one -1 in --input_shape");
    Ok(count)
}

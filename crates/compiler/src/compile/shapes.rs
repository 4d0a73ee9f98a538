//! `--input_shape` and the deprecated `--input_shape_range`.

use std::num::IntErrorKind;

use super::error::{Code, Result, require};
use super::flags::items;
use crate::signature::Axis;

/// One entry of the flag. A -1 is [`Axis::OPEN`] until a gear flag makes it a gear axis.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InputShape {
    pub name: String,
    pub axes: Vec<Axis>,
}

pub fn parse_shapes(text: &str) -> Result<Vec<InputShape>> {
    let mut shapes = Vec::new();
    for entry in items(text, ';') {
        let form = || Code::BadShape.because(format!("--input_shape entry '{entry}' must look like name:1,3,224,224"));
        let (name, dims) = split_entry(entry).ok_or_else(form)?;
        let dims = within_brackets(dims).unwrap_or(dims);
        shapes.push(InputShape { name: name.to_owned(), axes: parse_axes(dims, |dim| parse_axis(entry, dim))? });
    }
    Ok(shapes)
}

pub fn parse_ranges(text: &str) -> Result<Vec<InputShape>> {
    let mut shapes = Vec::new();
    for entry in items(text, ';') {
        let form =
            || Code::BadRange.because(format!("--input_shape_range entry '{entry}' must look like name:[1~8,3,-1]"));
        let (name, bracketed) = split_entry(entry).ok_or_else(form)?;
        let dims = within_brackets(bracketed).ok_or_else(form)?;
        let axis =
            |dim: &str| parse_axis(entry, dim).ok().filter(|_| dim == "-1" || !dim.contains('-')).ok_or_else(form);
        shapes.push(InputShape { name: name.to_owned(), axes: parse_axes(dims, axis)? });
    }
    Ok(shapes)
}

fn within_brackets(dims: &str) -> Option<&str> {
    Some(dims.strip_prefix('[')?.strip_suffix(']')?.trim())
}

/// Names may hold colons, so the last one counts.
fn split_entry(entry: &str) -> Option<(&str, &str)> {
    let (name, dims) = entry.rsplit_once(':')?;
    (!name.trim().is_empty()).then(|| (name.trim(), dims.trim()))
}

fn parse_axes(dims: &str, parse: impl Fn(&str) -> Result<Axis>) -> Result<Vec<Axis>> {
    if dims.is_empty() { Ok(Vec::new()) } else { dims.split(',').map(|dim| parse(dim.trim())).collect() }
}

fn parse_axis(entry: &str, dim: &str) -> Result<Axis> {
    let Some((low, high)) = dim.split_once('~') else {
        let size = parse_dim(entry, dim)?;
        require!(size >= -1, DimNotPositive, "--input_shape entry '{entry}' has the negative dim {size}");
        return Ok(usize::try_from(size).map_or(Axis::OPEN, Axis::Fixed));
    };
    let (low, high) = (parse_dim(entry, low.trim())?, parse_dim(entry, high.trim())?);
    let ordered = low >= 0 && (low <= high || high == -1);
    require!(ordered, BadRange, "--input_shape entry '{entry}' has the range {dim}, which needs 0 <= low <= high");
    Ok(Axis::Range { low: low as usize, high: usize::try_from(high).ok() })
}

fn parse_dim(entry: &str, dim: &str) -> Result<i64> {
    dim.parse().map_err(|error: std::num::ParseIntError| {
        let (code, problem) = match error.kind() {
            IntErrorKind::PosOverflow | IntErrorKind::NegOverflow => (Code::DimOverflow, "is too large"),
            _ if dim.contains(char::is_alphabetic) => (Code::DimNotNumber, "is not a number"),
            _ => (Code::BadShape, "is not an integer"),
        };
        code.because(format!("in --input_shape entry '{entry}', '{dim}' {problem}"))
    })
}

//! The inputs and outputs that a decoder requires of its chunks.

use super::Chunk;
use super::variants::Variant;
use crate::manager::described::Side;
use error::require;
use error::{Error, Result};
use tensor::{DType, TensorType};

/// The inputs of one chunk, by index. Input 0 takes the tokens, or the hidden states of the chunk before.
#[derive(PartialEq, Eq)]
pub struct InputRoles {
    pub mask: Option<usize>,
    pub window_mask: Option<usize>,
    pub positions: Option<usize>,
    /// Output `n + 1` updates the `n`th of these.
    pub caches: Vec<usize>,
}

pub struct DecoderInterface {
    /// The input roles of each chunk.
    pub roles: Vec<InputRoles>,
    /// The batch sizes, in ascending order.
    pub batch_sizes: Vec<usize>,
    pub context_length: usize,
    pub vocabulary_size: usize,
}

fn width(ty: &TensorType) -> usize {
    ty.dims.last().copied().unwrap_or(1)
}

impl InputRoles {
    fn of(variant: &Variant) -> Result<Self> {
        let mut roles = Self { mask: None, window_mask: None, positions: None, caches: Vec::new() };
        let (inputs, outputs) = (variant.types(Side::Input).len(), variant.types(Side::Output).len());
        require!(inputs > 0 && outputs > 0, ACL_ERROR_INVALID_PARAM, "it has no inputs, or no outputs");
        for index in 1..inputs {
            match variant.name(Side::Input, index) {
                "mask" => roles.mask = Some(index),
                "window_mask" => roles.window_mask = Some(index),
                "positions" => roles.positions = Some(index),
                _ => roles.caches.push(index),
            }
        }
        if roles.caches.len() != outputs - 1 {
            let message = format!("it has {} cache inputs, but {} cache outputs", roles.caches.len(), outputs - 1);
            return Err(Error::invalid_param(message)
                .with_solution("After the first, every input but mask, window_mask and positions needs an output."));
        }
        Ok(roles)
    }

    fn masks(&self) -> impl Iterator<Item = usize> {
        self.mask.into_iter().chain(self.window_mask)
    }
}

impl DecoderInterface {
    /// Checks every variant of every chunk, from their descriptions.
    pub fn of(chunks: &[Chunk]) -> Result<Self> {
        let last = chunks.last().ok_or_else(|| Error::invalid_param("a decoder needs at least one chunk"))?;
        let batch_sizes = last.variants.batch_sizes();
        let roles = chunks.iter().enumerate().map(|(index, chunk)| {
            InputRoles::of(chunk.variants.get(chunk.initial)?)
                .map_err(|error| error.within(format_args!("chunk {index}")))
        });
        let roles = roles.collect::<Result<Vec<_>>>()?;
        let mask_width = |(chunk, roles): (&Chunk, &InputRoles)| {
            Some(width(&chunk.variants.all().next()?.types(Side::Input)[roles.masks().next()?]))
        };
        let context_length = chunks.iter().zip(&roles).find_map(mask_width).filter(|&length| length > 0);
        let context_length =
            context_length.ok_or_else(|| Error::invalid_param("no chunk has a mask or window_mask input"))?;
        let vocabulary_size = width(last.variants.get(last.initial)?.ty(Side::Output, 0)?);
        let interface = Self { roles, batch_sizes, context_length, vocabulary_size };
        for index in 0..chunks.len() {
            interface.check_chunk(chunks, index).map_err(|error| error.within(format_args!("chunk {index}")))?;
        }
        Ok(interface)
    }

    fn check_chunk(&self, chunks: &[Chunk], index: usize) -> Result<()> {
        let (own, expected) = (chunks[index].variants.batch_sizes(), &self.batch_sizes);
        require!(own == *expected, ACL_ERROR_INVALID_PARAM, "its batch sizes are {own:?}, the last's {expected:?}");
        for variant in chunks[index].variants.all() {
            let check = || {
                self.check_side_inputs(variant, &self.roles[index])?;
                match index.checked_sub(1) {
                    Some(before) => check_hidden_states(chunks[before].variants.get(variant.batch_size)?, variant)?,
                    None => check_integers(variant, 0)?,
                }
                if index + 1 == chunks.len() { self.check_logits(variant) } else { Ok(()) }
            };
            check().map_err(|error| error.within(format_args!("batch size {}", variant.batch_size)))?;
        }
        Ok(())
    }

    fn check_side_inputs(&self, variant: &Variant, roles: &InputRoles) -> Result<()> {
        require!(
            InputRoles::of(variant)? == *roles,
            ACL_ERROR_INVALID_PARAM,
            "its inputs differ from the other variants'"
        );
        let (rows, columns) = (variant.batch_size, self.context_length);
        for mask in roles.masks() {
            let ty = variant.ty(Side::Input, mask)?;
            let fits = ty.dtype == DType::F32 && width(ty) == columns && ty.count() / columns == rows;
            expect(fits, variant, Side::Input, mask, format_args!("float32[{rows}, {columns}]"))?;
        }
        for (&cache, output) in roles.caches.iter().zip(1..) {
            let ty = variant.ty(Side::Input, cache)?;
            expect(variant.ty(Side::Output, output)? == ty, variant, Side::Output, output, format_args!("{ty}"))?;
        }
        roles.positions.map_or(Ok(()), |positions| check_integers(variant, positions))
    }

    fn check_logits(&self, variant: &Variant) -> Result<()> {
        let (ty, columns) = (variant.ty(Side::Output, 0)?, self.vocabulary_size);
        let fits = ty.dtype == DType::F32 && width(ty) == columns && ty.count() > 0;
        expect(fits, variant, Side::Output, 0, format_args!("rows of {columns} float32 logits"))
    }
}

fn check_integers(variant: &Variant, input: usize) -> Result<()> {
    let ty = variant.ty(Side::Input, input)?;
    let fits = matches!(ty.dtype, DType::I32 | DType::I64) && ty.count() == variant.batch_size;
    expect(fits, variant, Side::Input, input, format_args!("an int32 or int64 for each token"))
}

fn check_hidden_states(before: &Variant, variant: &Variant) -> Result<()> {
    let given = before.ty(Side::Output, 0)?;
    let fits = variant.ty(Side::Input, 0)? == given;
    expect(fits, variant, Side::Input, 0, format_args!("the {given} that the chunk before gives"))
}

fn expect(fits: bool, variant: &Variant, side: Side, index: usize, wanted: std::fmt::Arguments<'_>) -> Result<()> {
    let ty = variant.ty(side, index)?;
    require!(fits, ACL_ERROR_INVALID_PARAM, "{} is {ty}, and must be {wanted}", variant.label(side, index));
    Ok(())
}

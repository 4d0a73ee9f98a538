//! The layouts, masks and sequence lengths of attention.

use ops::{FusedAttention, KeyWindow, Tokens, Value};
use tensor::{DType, Dims, Error, Result, ensure};

use crate::aclnn::fused::{numbered, size};
use crate::call::{Call, Input, Ints};

/// The letters of a tensor's axes: batch, heads (N), tokens (S, or T for all sequences end to end), a head's width (D),
/// and all heads side by side (H).
#[derive(Clone, Copy)]
pub struct Axes<'a>(pub &'a str);

impl<'a> Axes<'a> {
    /// The layouts of the inputs and of the result.
    pub fn parse(layout: &'a str) -> Result<[Self; 2]> {
        const KNOWN: [&str; 9] = ["BSH", "SBH", "BSND", "BNSD", "NBSD", "TND", "NTD", "SH", "NSD"];
        let layout = if layout.is_empty() { KNOWN[0] } else { layout };
        let (input, output) = layout.split_once('_').unwrap_or((layout, layout));
        let is_known = KNOWN.contains(&input) && KNOWN.contains(&output) && input.contains('B') == output.contains('B');
        ensure!(is_known, "inputLayout is {layout:?}, but it must be one of {KNOWN:?}, or two of them joined by \"_\"");
        Ok([Self(input), Self(output)])
    }

    pub fn is_packed(self) -> bool {
        self.0.contains('T')
    }

    /// The axis of `[batch, heads, tokens, width]` that each axis is, once H is split and a batch is added.
    fn order(self) -> Dims {
        let axes = self.0.bytes().flat_map(|letter| match letter {
            b'B' => &[0][..],
            b'N' => &[1],
            b'S' | b'T' => &[2],
            b'D' => &[3],
            _ => &[1, 3],
        });
        (!self.0.contains('B')).then_some(0).into_iter().chain(axes.copied()).collect()
    }

    /// The number of heads, if they have an axis of their own.
    pub fn heads_in(self, b: &Call, x: Input) -> Option<usize> {
        b.dims(x.value).get(self.0.find('N')?).copied()
    }

    /// A view of a tensor as `[batch, heads, tokens, width]`.
    pub fn by_head(self, b: &mut Call, x: Input, heads: usize) -> Result<Value> {
        let (mut dims, order) = (b.ty(x.value).dims.clone(), self.order());
        let has_heads = |dims: &[usize]| match self.heads_in(b, x) {
            Some(own) => own == heads,
            None => heads > 0 && dims[dims.len() - 1].is_multiple_of(heads),
        };
        ensure!(
            dims.len() == self.0.len() && has_heads(&dims),
            "{} has shape {dims:?}, which is not {} with {heads} heads",
            x.name,
            self.0
        );
        if self.0.ends_with('H') {
            let all = std::mem::replace(&mut dims[self.0.len() - 1], heads);
            dims.push(all / heads);
        }
        dims.insert_many(0, (dims.len() < 4).then_some(1));
        let split = b.reshaped(x, &dims)?;
        let inverse: Dims = (0..4).filter_map(|axis| order.iter().position(|&own| own == axis)).collect();
        ops::permute(b, split, &inverse)
    }

    /// Undoes [`Self::by_head`].
    pub fn arrange(self, b: &mut Call, x: Value) -> Result<Value> {
        let permuted = ops::permute(b, x, &self.order())?;
        let mut dims = Dims::from_slice(&b.dims(permuted)[usize::from(!self.0.contains('B'))..]);
        if self.0.ends_with('H') {
            dims[self.0.len() - 1] *= dims[self.0.len()];
            dims.pop();
        }
        ops::reshape(b, permuted, &dims)
    }
}

/// `attenMask`, with the arguments that say how it is read.
#[derive(Clone, Copy, Default)]
pub struct Masking {
    pub mask: Option<Input>,
    pub sparse_mode: i64,
    /// `preTokens` and `nextTokens`.
    pub window: [i64; 2],
}

impl Masking {
    pub fn apply(self, b: &mut Call, attention: &mut FusedAttention) -> Result<()> {
        if (5..=8).contains(&self.sparse_mode) {
            return Err(Error::unsupported(format!("sparseMode is {}, but softacl has only 0 to 4", self.sparse_mode)));
        }
        let window = |[behind, ahead]: [i64; 2], aligns_ends| Some(KeyWindow { behind, ahead, aligns_ends });
        let causal = [i64::MAX, 0];
        let windows =
            [window(self.window, false), None, window(causal, false), window(causal, true), window(self.window, true)];
        let window = numbered("sparseMode", self.sparse_mode, &windows)?;
        let Some(mask) = b.given(self.mask, &[DType::Bool, DType::I8, DType::U8])? else { return Ok(()) };
        attention.window = window;
        // In the other modes the mask is a fixed triangle, which says nothing that the window does not.
        if self.sparse_mode < 2 {
            let dims = match *b.dims(mask.value) {
                [items, keys] if b.dims(attention.queries)[2] == 1 && items == b.dims(attention.queries)[0] => {
                    [items, 1, 1, keys]
                }
                [queries, keys] => [1, 1, queries, keys],
                [items, queries, keys] => [items, 1, queries, keys],
                _ => b.dims_at_rank(mask)?,
            };
            attention.hidden = Some(b.reshaped(mask, &dims)?);
        }
        Ok(())
    }
}

/// The sequences of a packed layout, from their running ends. Zeros after the last end are padding.
pub(super) fn running_tokens(name: &str, ends: Ints) -> Result<Vec<Tokens>> {
    ensure!(!ends.is_empty(), "{name} must be given for a packed layout");
    let (mut start, used) = (0, ends.iter().rposition(|&end| end != 0).map_or(0, |last| last + 1));
    let tokens = ends.iter().enumerate().map(|(number, &end)| {
        let end = if number < used { size(name, end, start)? } else { start };
        Ok(Tokens { item: 0, range: std::mem::replace(&mut start, end)..end })
    });
    tokens.collect()
}

//! How the values that a loop's body gives on each trip become one tensor.

use graph::frontend::empty_join_type;
use tensor::ensure;
use tensor::{Result, Tensor, TensorRef, TensorType, try_reserve};

#[derive(Clone, Copy, Default)]
pub struct Stacking {
    pub axis: i64,
    /// The last trip comes first.
    pub reversed: bool,
    /// The pieces are concatenated along an axis that they have, in place of a new one.
    pub joined: bool,
}

/// A piece as a part of a concatenation.
#[derive(Clone)]
pub struct Piece {
    ty: TensorType,
    axis: usize,
    reversed: bool,
}

impl Stacking {
    pub fn piece(self, ty: &TensorType) -> Result<Piece> {
        let mut ty = ty.clone();
        if !self.joined {
            ty.dims.push(1);
        }
        let axis = if self.joined && ty == empty_join_type() { 0 } else { ty.axis(self.axis)? };
        if !self.joined {
            ty.dims[axis..].rotate_right(1);
        }
        Ok(Piece { ty, axis, reversed: self.reversed })
    }
}

impl Piece {
    pub fn len(&self) -> usize {
        self.ty.dims[self.axis]
    }

    /// The type with `len` along the axis.
    pub fn stretched(&self, len: usize) -> TensorType {
        let mut ty = self.ty.clone();
        ty.dims[self.axis] = len;
        ty
    }

    /// Writes `bytes` into `whole`, after the `done` of its `total` entries along the axis that earlier trips gave.
    pub fn place(&self, bytes: &[u8], whole: &mut [u8], done: usize, total: usize) {
        if bytes.is_empty() {
            return;
        }
        let (outer, _, inner) = self.ty.around(self.axis);
        let (row, entry) = (bytes.len() / outer, inner * self.ty.dtype.size());
        let start = if self.reversed { (total - done) * entry - row } else { done * entry };
        for (source, target) in bytes.chunks(row).zip(whole.chunks_mut(total * entry)) {
            target[start..][..row].copy_from_slice(source);
        }
    }
}

/// Pieces whose number is not known beforehand.
pub struct Pile {
    stacking: Stacking,
    first: Option<Piece>,
    lens: Vec<usize>,
    bytes: Vec<u8>,
}

impl Pile {
    pub fn new(stacking: Stacking) -> Self {
        Self { stacking, first: None, lens: Vec::new(), bytes: Vec::new() }
    }

    pub fn push(&mut self, view: TensorRef<'_>) -> Result<()> {
        if self.stacking.joined && *view.ty == empty_join_type() {
            return Ok(());
        }
        let piece = self.stacking.piece(view.ty)?;
        let first = self.first.get_or_insert_with(|| piece.clone());
        let fits = first.stretched(piece.len()) == piece.ty;
        ensure!(fits, "a trip gives {}, which does not fit what the trips before it gave", view.ty);
        try_reserve(&mut self.bytes, view.bytes.len())?;
        try_reserve(&mut self.lens, 1)?;
        self.bytes.extend_from_slice(view.bytes);
        self.lens.push(piece.len());
        Ok(())
    }

    /// `unseen` is asked for a piece's type if there were no trips.
    pub fn finish(self, unseen: impl FnOnce() -> Result<TensorType>) -> Result<Tensor> {
        let unseen = || if self.stacking.joined { Ok(empty_join_type()) } else { unseen() };
        let piece = self.first.map_or_else(|| self.stacking.piece(&unseen()?), Ok)?;
        let (total, entry) = (self.lens.iter().sum(), piece.stretched(1).bytes());
        Tensor::build(piece.stretched(total), |whole| {
            let mut done = 0;
            for len in self.lens {
                piece.place(&self.bytes[done * entry..][..len * entry], whole.bytes, done, total);
                done += len;
            }
            Ok(())
        })
    }
}

//! The operations that a fused element-wise kernel or an epilogue is made of.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Function {
    Sigmoid,
    Tanh,
    Erf,
    /// The standard normal distribution's cumulative function.
    NormalCdf,
    Exp,
    Abs,
    Round,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Multiply,
    Subtract,
    SubtractFrom,
    Divide,
    DivideInto,
    /// Multiplies only the negative values, as PRelu does.
    Leak,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Source {
    Scalar(f32),
    /// The value that the last `FusedOp::Save` kept.
    Saved,
    /// The running value itself.
    Running,
    Operand(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FusedOp {
    /// `x * scale + shift`
    Affine(f32, f32),
    Clamp([f32; 2]),
    Apply(Function),
    Save,
    Combine(Arithmetic, Source),
}

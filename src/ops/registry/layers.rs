//! Neural-network layers.

use super::{Operator, op};
use crate::ops::layers::{conv, matmul, pool, resize};

pub const OPERATORS: &[Operator] = &[
    op("AveragePool", pool::average_pool),
    op("Col2Im", conv::col2im),
    op("Conv", conv::conv),
    op("ConvTranspose", conv::conv_transpose),
    op("Gemm", matmul::gemm),
    op("GlobalAveragePool", pool::global_average_pool),
    op("GlobalLpPool", pool::global_lp_pool),
    op("GlobalMaxPool", pool::global_max_pool),
    op("LpPool", pool::lp_pool),
    op("MatMul", matmul::mat_mul),
    op("MaxPool", pool::max_pool),
    op("MaxUnpool", pool::max_unpool),
    op("Resize", resize::resize).checked_by(resize::check),
    op("Upsample", resize::resize).checked_by(resize::check),
];

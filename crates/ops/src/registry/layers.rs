//! Neural-network layers.

use super::{MICROSOFT, Operator, op};
use crate::layers::{
    attention, bit_packing, conv, detection, determinant, einsum, fused, linear_attention, matmul, pool, qlinear,
    quantized, recurrent, resize, sampling, signal,
};

pub const OPERATORS: &[Operator] = &[
    op("Col2Im", conv::col2im),
    op("Conv", conv::conv),
    op("ConvTranspose", conv::conv_transpose),
    op("DeformConv", sampling::deform_conv),
    // Pooling.
    op("AveragePool", pool::average_pool),
    op("GlobalAveragePool", pool::global_average_pool),
    op("GlobalLpPool", pool::global_lp_pool),
    op("GlobalMaxPool", pool::global_max_pool),
    op("LpPool", pool::lp_pool),
    op("MaxPool", pool::max_pool),
    op("MaxUnpool", pool::max_unpool),
    // Linear algebra.
    op("Det", determinant::det),
    op("Einsum", einsum::einsum),
    op("Gemm", matmul::gemm),
    op("GroupedMatMul", matmul::grouped_mat_mul),
    op("MatMul", matmul::mat_mul),
    // Integer layers.
    op("ConvInteger", quantized::conv_integer),
    op("MatMulInteger", quantized::mat_mul_integer),
    op("Pack", bit_packing::pack),
    op("QLinearConv", quantized::q_linear_conv),
    op("QLinearMatMul", quantized::q_linear_mat_mul),
    op("Unpack", bit_packing::unpack),
    // Sequence models.
    op("Attention", attention::attention).taking_halves(),
    op("CausalConvWithState", linear_attention::causal_conv_with_state),
    op("GRU", recurrent::gru).checked_by(recurrent::check),
    op("LinearAttention", linear_attention::linear_attention).taking_halves(),
    op("LSTM", recurrent::lstm).checked_by(recurrent::check),
    op("RNN", recurrent::rnn).checked_by(recurrent::check),
    op("RotaryEmbedding", attention::rotary_embedding),
    // Resizing and sampling.
    op("AffineGrid", sampling::affine_grid),
    op("GridSample", sampling::grid_sample).taking_halves().checked_by(sampling::check_grid_sample),
    op("Resize", resize::resize).checked_by(resize::check),
    op("Upsample", resize::resize).checked_by(resize::check),
    // Detection.
    op("MaxRoiPool", detection::max_roi_pool),
    op("NonMaxSuppression", detection::non_max_suppression),
    op("RoiAlign", detection::roi_align),
    // Signals.
    op("BlackmanWindow", signal::blackman_window),
    op("DFT", signal::dft),
    op("HammingWindow", signal::hamming_window),
    op("HannWindow", signal::hann_window),
    op("MelWeightMatrix", signal::mel_weight_matrix).taking_halves(),
    op("STFT", signal::stft),
    // What ONNX Runtime's optimiser and quantiser emit.
    op("DynamicQuantizeMatMul", qlinear::dynamic_quantize_mat_mul).in_domain(MICROSOFT),
    op("FusedConv", fused::fused_conv).in_domain(MICROSOFT).checked_by(fused::check),
    op("FusedGemm", fused::fused_gemm).in_domain(MICROSOFT).checked_by(fused::check),
    op("FusedMatMul", fused::fused_mat_mul).in_domain(MICROSOFT),
    op("MatMulIntegerToFloat", qlinear::mat_mul_integer_to_float).in_domain(MICROSOFT),
    op("QGemm", qlinear::gemm).in_domain(MICROSOFT),
    op("QLinearAdd", qlinear::add).in_domain(MICROSOFT),
    op("QLinearAveragePool", qlinear::average_pool).in_domain(MICROSOFT),
    op("QLinearConcat", qlinear::concatenate).in_domain(MICROSOFT),
    op("QLinearGlobalAveragePool", qlinear::global_average_pool).in_domain(MICROSOFT),
    op("QLinearLeakyRelu", qlinear::leaky_relu).in_domain(MICROSOFT),
    op("QLinearMul", qlinear::mul).in_domain(MICROSOFT),
    op("QLinearSigmoid", qlinear::sigmoid).in_domain(MICROSOFT),
    op("QLinearSoftmax", qlinear::softmax).in_domain(MICROSOFT),
    op("QLinearWhere", qlinear::select).in_domain(MICROSOFT),
];

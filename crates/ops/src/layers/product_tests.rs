//! Products, convolutions, pools and resizing, on values that can be checked by hand.

use tensor::{DType, Tensor, TensorType};

use crate::geometry::{Coordinates, Interpolation, ResizeOptions, ResizeTarget, Rounding};
use crate::testing::run;
use crate::{BitCoding, ConvOptions, IntegerOperand, PoolIndexing, QuantizedWeights, WindowOptions};

/// 1, 2, 3 and so on.
fn counting(dims: &[usize]) -> Tensor {
    Tensor::new(dims, (1..=dims.iter().product()).map(|value: usize| value as f32).collect())
}

#[test]
fn addmm_scales_both_terms_and_takes_halves() {
    let y = run([counting(&[2, 2]), counting(&[2])], |b, [x, addend]| {
        let x = crate::cast(b, x, DType::F16)?;
        let y = crate::addmm(b, x, x, Some(addend), 2.0, -1.0)?;
        assert_eq!(b.dtype(y), DType::F16);
        crate::cast(b, y, DType::F64)
    });
    assert_eq!(y.unwrap().data::<f64>(), [13.0, 18.0, 29.0, 42.0]);
}

#[test]
fn einsum_takes_diagonals_sums_and_products() {
    let einsum = |equation| run([counting(&[2, 2]), counting(&[2])], |b, inputs| crate::einsum(b, equation, &inputs));
    assert_eq!(einsum("ii,i->i").unwrap().data::<f32>(), [1.0, 8.0]);
    assert_eq!(einsum("ij,i").unwrap().data::<f32>(), [7.0, 10.0]);
    assert_eq!(einsum("ij,k->k").unwrap().data::<f32>(), [10.0, 20.0]);
    assert!(einsum("ijk,i").is_err());
}

#[test]
fn convolutions_follow_strides_pads_and_groups() {
    let conv = |groups, transposed| {
        let window = WindowOptions { strides: &[2], pads: &[1, 0], ..Default::default() };
        run([counting(&[1, 1, 3]), counting(&[1, 1, 2]), counting(&[1])], |b, [x, weights, bias]| {
            crate::convolution(b, x, weights, Some(bias), ConvOptions { window, groups, transposed, exact: false })
        })
    };
    assert_eq!(conv(1, false).unwrap().data::<f32>(), [3.0, 9.0]);
    assert_eq!(conv(1, true).unwrap().data::<f32>(), [3.0, 3.0, 5.0, 4.0, 7.0]);
    assert!(conv(0, false).is_err() && conv(2, true).is_err());
}

#[test]
fn pools_treat_padding_and_indices_as_asked() {
    let (x, window) = (
        counting(&[1, 2, 3]),
        WindowOptions { kernel_shape: &[2], strides: &[2], pads: &[1, 0], ..Default::default() },
    );
    for (flag, first_mean, indices) in [(false, 1.0, [0, 2, 3, 5]), (true, 0.5, [0, 2, 0, 2])] {
        let means = run([x.clone()], |b, [x]| crate::average_pool(b, x, window, flag));
        assert_eq!(means.unwrap().data::<f32>()[..2], [first_mean, 2.5]);
        let indexing = PoolIndexing { per_plane: flag, column_major: false };
        let found = run([x.clone()], |b, [x]| Ok(crate::max_pool_with_indices(b, x, window, indexing)?[1]));
        assert_eq!(found.unwrap().data::<i64>(), indices);
    }
}

#[test]
fn linear_resizing_interpolates_between_pixel_centres() {
    let options = ResizeOptions {
        interpolation: Interpolation::Linear,
        coordinates: Coordinates::HalfPixel,
        rounding: Rounding::Floor,
        antialias: false,
        cubic_coefficient: -0.75,
        exclude_outside: false,
        extrapolation: 0.0,
    };
    let y = run([counting(&[2])], |b, [x]| crate::resize(b, x, &[0], ResizeTarget::Scales(&[2.0]), None, options));
    assert_eq!(y.unwrap().data::<f32>(), [1.0, 1.25, 1.75, 2.0]);
}

#[test]
fn integer_products_stay_exact_beyond_float32() {
    let y = run([Tensor::vector(vec![255u8; 301])], |b, [values]| {
        let x = IntegerOperand { values, zero_point: None };
        crate::integer_matmul(b, x, x, [false; 2])
    });
    assert_eq!(y.unwrap().data::<i32>(), [301 * 255 * 255]);
}

#[test]
fn int4_weights_can_be_viewed_and_multiplied_but_not_added() {
    // [[1, -2, 3], [-8, 7, 0]]
    let values = Tensor::from_bytes(TensorType::new(DType::I4, &[2, 3]), vec![0xe1, 0x83, 0x07].into()).unwrap();
    let y = run([counting(&[1, 2]), values.clone(), counting(&[2, 1])], |b, [x, values, scale]| {
        let values = crate::slice(b, values, 1, 1..3)?;
        let weights = QuantizedWeights { values, scale, offset: Some(scale), group: 1 };
        crate::weight_quant_matmul(b, x, weights, Some(x), DType::F32)
    });
    assert_eq!(y.unwrap().data::<f32>(), [36.0, 14.0]);
    assert!(run([values.clone()], |b, [x]| crate::add(b, x, x)).is_err());
    assert!(run([values], |b, [x]| crate::concat(b, &[x, x], 0)).is_err());
}

#[test]
fn codes_are_packed_low_bits_first() {
    let (codes, coding) = (Tensor::vector(vec![1u8, 2, 3]), BitCoding::new(16, 1).unwrap());
    let words = run([codes], |b, [x]| crate::pack_bits(b, x, 0, coding, DType::U8)).unwrap();
    assert_eq!(words.data::<u8>(), [0x21, 0x03]);
    assert_eq!(run([words], |b, [x]| crate::unpack_bits(b, x, 0, coding, 3)).unwrap().data::<u8>(), [1, 2, 3]);
}

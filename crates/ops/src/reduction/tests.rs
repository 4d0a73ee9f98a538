use tensor::{DType, Tensor};

use crate::testing::run;
use crate::*;

fn matrix(values: &[f32]) -> Tensor {
    Tensor::new(&[2, values.len() / 2], values.to_vec())
}

#[test]
fn reduced_axes_need_not_be_neighbours() {
    let x = Tensor::new(&[2, 2, 2], (1..=8).collect::<Vec<i32>>());
    let sums = run([x.clone()], |b, [x]| reduce(b, x, Reduction::Sum, &[2, 0])).unwrap();
    assert_eq!(sums, Tensor::new(&[1, 2, 1], vec![14, 22]));
    assert!(run([x], |b, [x]| reduce(b, x, Reduction::Max, &[3])).is_err());
}

#[test]
fn nan_is_both_extremes() {
    for (largest, expected) in [(true, [1, 2]), (false, [1, 1])] {
        let x = matrix(&[0.0, f32::NAN, 5.0, 2.0, 1.0, 3.0]);
        assert_eq!(run([x], |b, [x]| arg_extreme(b, x, 1, largest, false)).unwrap().data::<i64>(), expected);
    }
}

#[test]
fn softmax_takes_halves_and_any_axis() {
    let y = run([matrix(&[3.0, 0.0, 3.0, f32::NEG_INFINITY])], |b, [x]| {
        let x = cast(b, x, DType::F16)?;
        softmax(b, x, 0)
    });
    let y = y.unwrap();
    assert_eq!((y.dtype(), y.view().to_f64s().unwrap()), (DType::F16, vec![0.5, 1.0, 0.5, 0.0]));
}

#[test]
fn a_scan_can_be_exclusive_and_reversed() {
    let inputs = [Tensor::vector(vec![1, 2, 3]), Tensor::new(&[], vec![-1i64])];
    let y = run(inputs, |b, [x, axis]| cumsum(b, x, axis, ScanOrder { exclusive: true, reverse: true }));
    assert_eq!(y.unwrap().data::<i32>(), [5, 3, 0]);
}

#[test]
fn layer_norm_broadcasts_its_scale() {
    for scale in [Tensor::vector(vec![2f32, 2.0]), Tensor::vector(vec![2f64])] {
        let y = run([matrix(&[1.0, 3.0, 8.0, 0.0]), scale], |b, [x, scale]| {
            layer_norm(b, x, LayerNorm { axis: 1, epsilon: 0.0, centred: true, scale, bias: None })
        });
        assert_eq!(y.unwrap(), matrix(&[-2.0, 2.0, 2.0, -2.0]));
    }
}

#[test]
fn batch_norm_uses_given_or_own_statistics() {
    let inputs = || [matrix(&[2.0, 10.0]), Tensor::vector(vec![4f32])];
    assert_eq!(run(inputs(), |b, [x, p]| batch_norm(b, x, [p; 4], 0.0)).unwrap(), matrix(&[0.0, 16.0]));
    for (index, expected) in [&[0.0, 8.0][..], &[5.0], &[10.0]].into_iter().enumerate() {
        let y = run(inputs(), |b, [x, p]| Ok(batch_norm_training(b, x, [p; 4], 0.0, 0.5)?[index]));
        assert_eq!(y.unwrap().data::<f32>(), expected);
    }
}

#[test]
fn ignored_labels_have_no_weight() {
    let inputs = [matrix(&[-1.0, -2.0, -3.0, -4.0]), Tensor::vector(vec![1i32, 7])];
    assert_eq!(
        run(inputs, |b, inputs| nll_loss(b, inputs, None, 7, LossReduction::Mean)).unwrap().data::<f32>(),
        [2.0]
    );
}

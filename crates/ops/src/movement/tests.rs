use tensor::{DType, Tensor};

use crate::testing::run;
use crate::{PadMode, ScatterMode};

fn matrix() -> Tensor {
    Tensor::new(&[2, 3], vec![1i32, 2, 3, 4, 5, 6])
}

#[test]
fn indices_count_from_the_end_and_are_checked() {
    let columns =
        |indices: Vec<i64>| run([matrix(), Tensor::vector(indices)], |b, [x, at]| crate::index_select(b, x, at, 1));
    assert_eq!(columns(vec![-1, 0]).unwrap().data::<i32>(), [3, 1, 6, 4]);
    assert!(columns(vec![3]).unwrap_err().message.contains("index 3 is out of range"));
}

#[test]
fn one_known_index_selects_a_view() {
    let column = run([matrix()], |b, [x]| {
        let index = b.constant(Tensor::new(&[], vec![-2i64]));
        let column = crate::index_select(b, x, index, 1)?;
        assert!(b.nodes().iter().all(|node| matches!(node.op, crate::Op::Slice(_) | crate::Op::Reshape)));
        Ok(column)
    });
    assert_eq!(column.unwrap(), Tensor::vector(vec![2i32, 5]));
}

#[test]
fn pad_crops_before_it_fills() {
    let padded =
        |borders: [(i64, i64); 2], mode| run([matrix()], |b, [x]| crate::pad(b, x, &borders, mode, None)).unwrap();
    assert_eq!(padded([(-1, 0), (2, 1)], PadMode::Reflect).data::<i32>(), [6, 5, 4, 5, 6, 5]);
    assert_eq!(padded([(0, 0), (-1, 1)], PadMode::Wrap).data::<i32>(), [2, 3, 2, 5, 6, 5]);
    assert_eq!(padded([(1, 0), (0, -2)], PadMode::Constant).data::<i32>(), [0, 1, 4]);
    assert_eq!(padded([(0, 0), (-4, 2)], PadMode::Constant).data::<i32>(), [0, 0]);
}

#[test]
fn scatter_adds_up_repeated_indices() {
    let inputs = [matrix(), Tensor::new(&[1, 2], vec![2i64, 2]), Tensor::new(&[1, 2], vec![10i32, 20])];
    let sums = run(inputs, |b, [x, at, updates]| crate::scatter_elements(b, x, at, updates, 1, ScatterMode::Add));
    assert_eq!(sums.unwrap().data::<i32>(), [1, 2, 33, 4, 5, 6]);
}

#[test]
fn top_k_keeps_the_order_of_ties() {
    let indices = run([Tensor::vector(vec![1f32, 7.0, 3.0, 7.0])], |b, [x]| Ok(crate::top_k(b, x, 3, 0, true)?[1]));
    assert_eq!(indices.unwrap().data::<i64>(), [1, 3, 2]);
}

#[test]
fn one_hot_marks_each_class_of_a_range() {
    let hot = run([Tensor::vector(vec![0u8, 9])], |b, [values]| {
        let classes = crate::integer_range(b, DType::I64, -1, 3, 1)?;
        crate::one_hot(b, classes, values, 2, 1)
    });
    assert_eq!(hot.unwrap().data::<u8>(), [0, 9, 9, 0, 0, 9, 0, 0]);
}

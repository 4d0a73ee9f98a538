//! Layers in the forms that exporters write, and random graphs of them.

use super::graphs::{Builder, attributes};
use graph::ValueId;
use ops::Attributes;
use tensor::Tensor;

/// Keeps random graphs quick in an unoptimised build.
const MOST_ELEMENTS: usize = 2500;

impl Builder {
    pub fn conv(
        &mut self,
        picture: ValueId,
        features: usize,
        kernel: [usize; 2],
        groups: usize,
        attributes: Attributes,
    ) -> ValueId {
        let channels = self.dims(picture)[1] / groups;
        let weights = self.weights(
            &[features, channels, kernel[0], kernel[1]],
            2.0 / ((channels * kernel[0] * kernel[1]) as f32).sqrt(),
        );
        let bias = self.weights(&[features], 0.5);
        self.apply_with("Conv", &[picture, weights, bias], attributes.with("group", groups as i64))
    }

    pub fn random_conv(&mut self, picture: ValueId) -> ValueId {
        let dims = self.dims(picture);
        let divisors: Vec<_> = (1..=dims[1]).filter(|&groups| dims[1].is_multiple_of(groups)).collect();
        let some_groups = self.pick(&divisors);
        let groups = self.pick(&[1, 1, some_groups, dims[1]]);
        let features = groups * if groups == 1 { self.pick(&[1, 5, 16, 20, 70]) } else { self.pick(&[1, 1, 1, 3]) };
        let side = self.pick(&[1, 1, 2, 3, 3, 5, 7]);
        let kernel = [self.pick(&[side, side.min(3)]), side];
        let [strides, dilations] =
            [[1, 1, 2, 3], [1, 1, 1, 2]].map(|choices| vec![self.pick(&choices), self.pick(&choices)]);
        let sliding = attributes([("strides", strides), ("dilations", dilations.clone())]);
        if self.random.usize(..5) == 0 {
            let weights = self.weights(&[dims[1], features / groups, kernel[0].min(3), kernel[1].min(4)], 0.3);
            let pads = vec![0, i64::from(kernel[1] > 1), 0, 0];
            return self.apply_with(
                "ConvTranspose",
                &[picture, weights],
                sliding.with("pads", pads).with("group", groups as i64),
            );
        }
        let needed = |axis: usize| ((kernel[axis] as i64 - 1) * dilations[axis] + 1 - dims[axis + 2] as i64).max(0);
        let pads = [0, 0, needed(0), needed(1)].map(|least| least + self.pick(&[0, side as i64 / 2]));
        self.conv(picture, features, kernel, groups, sliding.with("pads", pads.to_vec()))
    }

    pub fn linear(&mut self, rows: ValueId, columns: usize) -> ValueId {
        let depth = *self.dims(rows).last().unwrap();
        let (weights, bias) =
            (self.weights(&[depth, columns], 2.0 / (depth as f32).sqrt()), self.weights(&[columns], 0.5));
        let product = self.apply("MatMul", &[rows, weights]);
        self.apply("Add", &[product, bias])
    }

    pub fn activate(&mut self, x: ValueId) -> ValueId {
        match self.random.usize(..6) {
            0 => {
                let gate = self.apply("Sigmoid", &[x]);
                self.apply("Mul", &[x, gate])
            }
            1 => {
                let (shifted, low, high) = (self.with_scalar("Add", x, 3.0), self.scalar(0.0), self.scalar(6.0));
                let gate = self.apply("Clip", &[shifted, low, high]);
                let gated = self.apply("Mul", &[gate, x]);
                self.with_scalar("Div", gated, 6.0)
            }
            2 => {
                let channels = self.dims(x)[1];
                let [scale, bias, mean] = [(); 3].map(|()| self.weights(&[channels], 1.0));
                let variance = self.constant(Tensor::vector(vec![0.7f32; channels]));
                self.apply("BatchNormalization", &[x, scale, bias, mean, variance])
            }
            3 => self.apply_with("Gelu", &[x], Attributes::default().with("approximate", "tanh".to_owned())),
            _ => {
                let op_type = self.pick(&[
                    "Relu",
                    "Tanh",
                    "Gelu",
                    "HardSwish",
                    "HardSigmoid",
                    "LeakyRelu",
                    "Neg",
                    "Abs",
                    "Elu",
                    "Sin",
                ]);
                self.apply(op_type, &[x])
            }
        }
    }

    pub fn decomposed_norm(&mut self, mut x: ValueId, axis: usize, centred: bool) -> ValueId {
        let dims = self.dims(x);
        if centred {
            let mean = self.with_ints("ReduceMean", x, &[axis]);
            x = self.apply("Sub", &[x, mean]);
        }
        let squares = self.with_scalar("Pow", x, 2.0);
        let variance = self.with_ints("ReduceMean", squares, &[axis]);
        let shifted = self.with_scalar("Add", variance, 0.1);
        let deviation = self.apply("Sqrt", &[shifted]);
        let standard = self.apply("Div", &[x, deviation]);
        let scale = self.weights(&[&dims[axis..=axis], &vec![1; dims.len() - axis - 1]].concat(), 1.0);
        self.apply("Mul", &[scale, standard])
    }

    pub fn attention(&mut self, states: ValueId, heads: usize) -> ValueId {
        let dims = self.dims(states);
        let [queries, keys, values] = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]].map(|order| {
            let projected = self.linear(states, dims[2]);
            let split = self.with_ints("Reshape", projected, &[dims[0], dims[1], heads, dims[2] / heads]);
            self.transpose(split, &order)
        });
        let products = self.apply("MatMul", &[queries, keys]);
        let scaled = self.with_scalar("Div", products, 3.0);
        let mask_rows = self.pick(&[1, dims[1]]);
        let mask = self.input(&[dims[0], 1, mask_rows, dims[1]]);
        let masked = self.apply("Add", &[scaled, mask]);
        let probabilities = self.apply("Softmax", &[masked]);
        let (lost, zero) = (self.apply("IsNaN", &[probabilities]), self.scalar(0.0));
        let guarded = self.apply("Where", &[lost, zero, probabilities]);
        let mixed = self.apply("MatMul", &[guarded, values]);
        let merged = self.transpose(mixed, &[0, 2, 1, 3]);
        self.with_ints("Reshape", merged, &dims)
    }

    /// A dozen or so layers on 4-D values, each reading the latest value or an earlier one.
    pub fn random_graph(&mut self) {
        let dims = [self.pick(&[1, 2]), self.pick(&[1, 4, 6, 18]), self.pick(&[1, 3, 6]), self.pick(&[2, 5, 9])];
        let mut values = vec![self.input(&dims)];
        for _ in 0..12 {
            let (latest, earlier) = (values[values.len() - 1], self.pick(&values));
            let x = self.pick(&[latest, latest, earlier]);
            let result = self.random_layer(x, &values);
            if self.dims(result).iter().product::<usize>() <= MOST_ELEMENTS {
                values.push(result);
            }
            if self.random.usize(..12) == 0 {
                self.keep(x);
            }
        }
    }

    fn random_layer(&mut self, x: ValueId, values: &[ValueId]) -> ValueId {
        let (dims, any_axis) = (self.dims(x), self.random.usize(..4));
        let axis = self.pick(&[1, any_axis]);
        match self.random.usize(..18) {
            0..=2 => self.random_conv(x),
            3 => self.conv(x, dims[1], [1, 1], 1, Attributes::default()),
            4 | 5 => self.activate(x),
            6 | 7 => {
                let fits = |id: &&ValueId| self.dims(**id).iter().zip(&dims).all(|(&own, &dim)| own == dim || own == 1);
                let earlier = self.pick(&values.iter().filter(fits).copied().collect::<Vec<_>>());
                let thin: Vec<_> = dims[self.random.usize(..4)..].iter().map(|&dim| self.pick(&[1, dim])).collect();
                let (fixed, op_type) = (self.weights(&thin, 1.0), self.pick(&["Add", "Sub", "Mul"]));
                let pair = self.pick(&[[x, earlier], [earlier, x], [x, fixed], [fixed, x]]);
                self.apply(op_type, &pair)
            }
            8 | 9 => {
                let fits = |id: &&ValueId| (0..4).all(|other| other == axis || self.dims(**id)[other] == dims[other]);
                let candidates: Vec<_> = values.iter().filter(fits).copied().collect();
                let parts = [self.pick(&candidates), x, self.pick(&candidates)];
                let count = self.pick(&[2, 3]);
                self.concat(&parts[..count], axis)
            }
            10 => {
                let (start, step) = (self.random.usize(..dims[axis]), self.pick(&[1, 1, 2]));
                let end = self.random.usize(start + 1..=dims[axis]);
                self.slice(x, axis, start, end, step)
            }
            11 => {
                let mut order = [0, 1, 2, 3];
                self.random.shuffle(&mut order);
                self.transpose(x, &order)
            }
            12 => {
                let mut other = dims.clone();
                (other[axis], other[any_axis]) =
                    if axis == any_axis { (dims[axis], dims[axis]) } else { (dims[axis] * dims[any_axis], 1) };
                self.with_ints("Reshape", x, &other)
            }
            13 => self.random_resampling(x),
            14 => {
                let centred = self.random.bool();
                self.decomposed_norm(x, axis, centred)
            }
            15 => self.apply_with("Softmax", &[x], Attributes::default().with("axis", axis as i64)),
            16 => {
                let columns = self.pick(&[1, 7, 33]);
                self.linear(x, columns)
            }
            _ => {
                let (bounded, flipped) = (self.apply("Tanh", &[x]), self.transpose(x, &[0, 1, 3, 2]));
                self.apply("MatMul", &[bounded, flipped])
            }
        }
    }

    fn random_resampling(&mut self, x: ValueId) -> ValueId {
        let dims = self.dims(x);
        let window = attributes([("kernel_shape", vec![3, 2]), ("pads", vec![1, 1, 1, 0]), ("strides", vec![2, 1])]);
        let text = |name, value: &str| Attributes::default().with(name, value.to_owned());
        match self.random.usize(..5) {
            0 => self.apply_with("MaxPool", &[x], window),
            1 => {
                let count_padding = self.pick(&[0, 1]);
                self.apply_with("AveragePool", &[x], window.with("count_include_pad", count_padding))
            }
            2 => self.apply("GlobalAveragePool", &[x]),
            3 => {
                let (sizes, mode) = (
                    self.ints(&[dims[0], dims[1], dims[2] * 2, dims[3] + 1]),
                    self.pick(&["nearest", "linear", "cubic"]),
                );
                self.node("Resize", vec![Some(x), None, None, Some(sizes)], text("mode", mode))
            }
            _ => {
                let (pads, mode) = (
                    self.ints(&[0, 0, dims[2] / 2, 0, 0, 0, 0, dims[3] / 2]),
                    self.pick(&["constant", "edge", "reflect"]),
                );
                self.apply_with("Pad", &[x, pads], text("mode", mode))
            }
        }
    }
}

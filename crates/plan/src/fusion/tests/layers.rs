//! Layers in the forms that exporters write, and random graphs of them.

use ops::geometry::{AspectRatio, Coordinates, Interpolation, ResizeOptions, ResizeTarget, Rounding};
use ops::{PadMode, Value, WindowOptions};
use tensor::Tensor;

use super::graphs::{Binary, Sliding, TestGraph, Unary};

/// Keeps random graphs quick in an unoptimised build.
const MOST_ELEMENTS: usize = 2500;

impl TestGraph {
    pub fn conv(
        &mut self,
        image: Value,
        features: usize,
        kernel: [usize; 2],
        groups: usize,
        sliding: Sliding,
    ) -> Value {
        let channels = self.dims(image)[1] / groups;
        let weights = self.weights(
            &[features, channels, kernel[0], kernel[1]],
            2.0 / ((channels * kernel[0] * kernel[1]) as f32).sqrt(),
        );
        let bias = self.weights(&[features], 0.5);
        self.convolve([image, weights], Some(bias), Sliding { groups, ..sliding })
    }

    pub fn random_conv(&mut self, image: Value) -> Value {
        let dims = self.dims(image);
        let divisors: Vec<_> = (1..=dims[1]).filter(|&groups| dims[1].is_multiple_of(groups)).collect();
        let some_groups = self.pick(&divisors);
        let groups = self.pick(&[1, 1, some_groups, dims[1]]);
        let features = groups * if groups == 1 { self.pick(&[1, 5, 16, 20, 70]) } else { self.pick(&[1, 1, 1, 3]) };
        let side = self.pick(&[1, 1, 2, 3, 3, 5, 7]);
        let kernel = [self.pick(&[side, side.min(3)]), side];
        let [strides, dilations] =
            [[1, 1, 2, 3], [1, 1, 1, 2]].map(|choices| [self.pick(&choices), self.pick(&choices)]);
        let sliding = Sliding { strides, dilations, ..Sliding::padded(0) };
        if self.random.usize(..5) == 0 {
            let weights = self.weights(&[dims[1], features / groups, kernel[0].min(3), kernel[1].min(4)], 0.3);
            let pads = [0, i64::from(kernel[1] > 1), 0, 0];
            return self.convolve([image, weights], None, Sliding { pads, groups, transposed: true, ..sliding });
        }
        let needed = |axis: usize| ((kernel[axis] as i64 - 1) * dilations[axis] + 1 - dims[axis + 2] as i64).max(0);
        let pads = [0, 0, needed(0), needed(1)].map(|least| least + self.pick(&[0, side as i64 / 2]));
        self.conv(image, features, kernel, groups, Sliding { pads, ..sliding })
    }

    pub fn linear(&mut self, rows: Value, columns: usize) -> Value {
        let depth = *self.dims(rows).last().unwrap();
        let (weights, bias) =
            (self.weights(&[depth, columns], 2.0 / (depth as f32).sqrt()), self.weights(&[columns], 0.5));
        let product = self.binary(ops::matmul, rows, weights);
        self.binary(ops::add, product, bias)
    }

    pub fn activate(&mut self, x: Value) -> Value {
        match self.random.usize(..6) {
            0 => {
                let gate = self.unary(ops::sigmoid, x);
                self.binary(ops::mul, x, gate)
            }
            1 => {
                let (shifted, low, high) = (self.with_scalar(ops::add, x, 3.0), self.scalar(0.0), self.scalar(6.0));
                let gate = self.call(move |b| ops::clamp(b, shifted, low, high));
                let gated = self.binary(ops::mul, gate, x);
                self.with_scalar(ops::div, gated, 6.0)
            }
            2 => {
                let channels = self.dims(x)[1];
                let [scale, bias, mean] = [(); 3].map(|()| self.weights(&[channels], 1.0));
                let variance = self.constant(Tensor::vector(vec![0.7f32; channels]));
                self.call(move |b| ops::batch_norm(b, x, [scale, bias, mean, variance], 1e-5))
            }
            3 => self.unary(|b, x| ops::gelu(b, x, true), x),
            _ => {
                let function = self.pick::<Unary>(&[
                    ops::relu,
                    ops::tanh,
                    |b, x| ops::gelu(b, x, false),
                    ops::hard_swish,
                    |b, x| ops::hard_sigmoid(b, x, 0.2, 0.5),
                    |b, x| ops::leaky_relu(b, x, 0.01),
                    ops::neg,
                    ops::abs,
                    |b, x| ops::elu(b, x, 1.0, 1.0, 1.0),
                    ops::sin,
                ]);
                self.unary(function, x)
            }
        }
    }

    pub fn decomposed_norm(&mut self, mut x: Value, axis: usize, centred: bool) -> Value {
        let dims = self.dims(x);
        if centred {
            let mean = self.mean(x, &[axis]);
            x = self.binary(ops::sub, x, mean);
        }
        let squares = self.with_scalar(ops::pow, x, 2.0);
        let variance = self.mean(squares, &[axis]);
        let shifted = self.with_scalar(ops::add, variance, 0.1);
        let deviation = self.unary(ops::sqrt, shifted);
        let standard = self.binary(ops::div, x, deviation);
        let scale = self.weights(&[&dims[axis..=axis], &vec![1; dims.len() - axis - 1]].concat(), 1.0);
        self.binary(ops::mul, scale, standard)
    }

    pub fn attention(&mut self, states: Value, heads: usize) -> Value {
        let dims = self.dims(states);
        let [queries, keys, values] = [[0, 2, 1, 3], [0, 2, 3, 1], [0, 2, 1, 3]].map(|order| {
            let projected = self.linear(states, dims[2]);
            let split = self.reshape(projected, &[dims[0], dims[1], heads, dims[2] / heads]);
            self.transpose(split, &order)
        });
        let products = self.binary(ops::matmul, queries, keys);
        let scaled = self.with_scalar(ops::div, products, 3.0);
        let mask_rows = self.pick(&[1, dims[1]]);
        let mask = self.input(&[dims[0], 1, mask_rows, dims[1]]);
        let masked = self.binary(ops::add, scaled, mask);
        let probabilities = self.softmax(masked);
        let (lost, zero) = (self.unary(ops::is_nan, probabilities), self.scalar(0.0));
        let guarded = self.call(move |b| ops::select(b, lost, zero, probabilities));
        let mixed = self.binary(ops::matmul, guarded, values);
        let merged = self.transpose(mixed, &[0, 2, 1, 3]);
        self.reshape(merged, &dims)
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

    fn random_layer(&mut self, x: Value, values: &[Value]) -> Value {
        let (dims, any_axis) = (self.dims(x), self.random.usize(..4));
        let axis = self.pick(&[1, any_axis]);
        match self.random.usize(..20) {
            0..=2 => self.random_conv(x),
            3 => self.conv(x, dims[1], [1, 1], 1, Sliding::padded(0)),
            4 | 5 => self.activate(x),
            6 | 7 => {
                let fits = |id: &&Value| self.dims(**id).iter().zip(&dims).all(|(&own, &dim)| own == dim || own == 1);
                let earlier = self.pick(&values.iter().filter(fits).copied().collect::<Vec<_>>());
                let thin: Vec<_> = dims[self.random.usize(..4)..].iter().map(|&dim| self.pick(&[1, dim])).collect();
                let (fixed, operator) =
                    (self.weights(&thin, 1.0), self.pick::<Binary>(&[ops::add, ops::sub, ops::mul]));
                let pair = self.pick(&[[x, earlier], [earlier, x], [x, fixed], [fixed, x]]);
                self.binary(operator, pair[0], pair[1])
            }
            8 | 9 => {
                let fits = |id: &&Value| (0..4).all(|other| other == axis || self.dims(**id)[other] == dims[other]);
                let candidates: Vec<_> = values.iter().filter(fits).copied().collect();
                let parts = [self.pick(&candidates), x, self.pick(&candidates)];
                let count = self.pick(&[2, 3]);
                self.concat(&parts[..count], axis)
            }
            10 => {
                let (start, step) = (self.random.usize(..dims[axis]), self.pick(&[1, 1, 2, -1]));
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
                self.reshape(x, &other)
            }
            13 => self.random_resampling(x),
            14 => {
                let centred = self.random.bool();
                self.decomposed_norm(x, axis, centred)
            }
            15 => self.call(move |b| ops::softmax(b, x, axis)),
            17 => {
                let first = self.slice(x, axis, 0, 1, 1);
                self.call(move |b| ops::broadcast_to(b, first, &dims))
            }
            18 => {
                let (axis, centred) = (axis.max(1), self.random.bool());
                let [scale, bias] = [(); 2].map(|()| self.weights(&dims[axis..], 1.0));
                let norm = ops::LayerNorm { axis, epsilon: 0.1, centred, scale, bias: Some(bias) };
                self.call(move |b| ops::layer_norm(b, x, norm))
            }
            16 => {
                let columns = self.pick(&[1, 7, 33]);
                self.linear(x, columns)
            }
            _ => {
                let (bounded, flipped) = (self.unary(ops::tanh, x), self.transpose(x, &[0, 1, 3, 2]));
                self.binary(ops::matmul, bounded, flipped)
            }
        }
    }

    fn random_resampling(&mut self, x: Value) -> Value {
        let dims = self.dims(x);
        let window =
            WindowOptions { kernel_shape: &[3, 2], pads: &[1, 1, 1, 0], strides: &[2, 1], ..Default::default() };
        match self.random.usize(..5) {
            0 => self.call(move |b| ops::max_pool(b, x, window)),
            1 => {
                let count_padding = self.random.bool();
                self.call(move |b| ops::average_pool(b, x, window, count_padding))
            }
            2 => self.mean(x, &[2, 3]),
            3 => {
                let options = ResizeOptions {
                    interpolation: self.pick(&[Interpolation::Nearest, Interpolation::Linear, Interpolation::Cubic]),
                    coordinates: Coordinates::HalfPixel,
                    rounding: Rounding::HalfDown,
                    antialias: false,
                    cubic_coefficient: -0.75,
                    exclude_outside: false,
                    extrapolation: 0.0,
                };
                let sizes = [dims[2] as i64 * 2, dims[3] as i64 + 1];
                self.call(move |b| {
                    ops::resize(b, x, &[2, 3], ResizeTarget::Sizes(&sizes, AspectRatio::Stretch), None, options)
                })
            }
            _ => {
                let mode = self.pick(&[PadMode::Constant, PadMode::Edge, PadMode::Reflect, PadMode::Wrap]);
                let borders = [(0, 0), (0, 0), (dims[2] as i64 / 2, 0), (0, dims[3] as i64 + 1)];
                self.call(move |b| ops::pad(b, x, &borders, mode, None))
            }
        }
    }
}

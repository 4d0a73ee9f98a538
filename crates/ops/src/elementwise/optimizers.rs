//! The steps of optimisers, and loss scaling. Each makes one pass over its tensors.

use std::sync::atomic::Ordering::Relaxed;

use kernels::simd::vectorized;
use tensor::{DType, Element, Result};

use super::map::{Loop, compute_type, map};
use super::update::{Tiles, Update};
use crate::engine::{Builder, Value};
use crate::number::Real;
use crate::op::Op;

/// A gradient, and the state of loss scaling as tensors of one element.
#[derive(Clone, Copy)]
pub struct Gradient {
    pub value: Value,
    /// The gradient is divided by it, and the step returns that quotient too.
    pub scale: Option<Value>,
    /// If it is 1, the step changes nothing.
    pub found_inf: Option<Value>,
}

impl Gradient {
    /// The gradient as a state if the step changes it, and else as an input.
    fn operands(self) -> (Option<Value>, [Option<Value>; 1]) {
        if self.scale.is_some() { (Some(self.value), [None]) } else { (None, [Some(self.value)]) }
    }
}

/// The unscaled tile of the gradient, from the tiles of [`Gradient::operands`].
fn unscaled<'a, T: Real>(state: &'a mut [T], input: &'a [T], scale: Option<T>) -> &'a [T] {
    let Some(scale) = scale else { return input };
    state.iter_mut().for_each(|gradient| *gradient = *gradient / scale);
    state
}

/// The gradient that an optimiser descends, with an L2 penalty.
#[inline(always)]
fn penalized<T: Real>(gradient: T, parameter: T, maximize: bool, weight_decay: T) -> T {
    let gradient = if maximize { -gradient } else { gradient };
    if weight_decay == T::ZERO { gradient } else { gradient + weight_decay * parameter }
}

#[derive(Clone, Copy)]
pub struct Adam {
    pub learning_rate: f64,
    pub betas: [f64; 2],
    pub weight_decay: f64,
    /// Whether the decay shrinks the parameter itself, as in AdamW, instead of adding to the gradient.
    pub is_decoupled: bool,
    pub epsilon: f64,
    pub maximize: bool,
    /// Whether the count of steps that is passed includes this step.
    pub counts_this_step: bool,
}

impl Adam {
    /// `states` are the parameter, its two moments and, for AMSGrad, the largest second moment so far. Returns their
    /// new values, and then the unscaled gradient.
    pub fn step(
        self,
        b: &mut Builder,
        states: ([Value; 3], Option<Value>),
        gradient: Gradient,
        steps: Value,
    ) -> Result<[Option<Value>; 5]> {
        let (([parameter, mean, square], peak), (scaled, inputs)) = (states, gradient.operands());
        let states = [Some(parameter), Some(mean), Some(square), peak, scaled];
        let update =
            Update { name: "adam", states, inputs, numbers: [Some(steps), gradient.scale, gradient.found_inf] };
        let (states, _) = compute_type!(floats, b.dtype(parameter), T => {
            update.add::<T>(b, move |tiles| vectorized(#[inline(always)] || self.update(tiles)))
        })?;
        Ok(states)
    }

    #[inline(always)]
    fn update<T: Real>(self, tiles: Tiles<'_, T, 5, 1, 3>) {
        let Tiles { states: [parameters, means, squares, peaks, scaled], numbers: [steps, scale, found_inf], .. } =
            tiles;
        if found_inf == Some(T::ONE) {
            return;
        }
        let Self { learning_rate, betas, weight_decay, maximize, .. } = self;
        let steps = (steps.map_or(0.0, T::as_f64) as i32).saturating_add((!self.counts_this_step).into());
        let corrections = betas.map(|beta| 1.0 - beta.powi(steps));
        let (penalty, shrink) =
            if self.is_decoupled { (0.0, learning_rate * weight_decay) } else { (weight_decay, 0.0) };
        let [penalty, kept, mean_share, square_kept, square_share, rate, root_factor, epsilon] = [
            penalty,
            1.0 - shrink,
            1.0 - betas[0],
            betas[1],
            1.0 - betas[1],
            learning_rate / corrections[0],
            corrections[1].sqrt().recip(),
            self.epsilon,
        ]
        .map(T::of_f64);
        let advance = |(((parameter, mean), square), &gradient): (((&mut T, &mut T), &mut T), &T),
                       peak: Option<&mut T>| {
            let gradient = penalized(gradient, *parameter, maximize, penalty);
            *mean = *mean + mean_share * (gradient - *mean);
            *square = square_kept * *square + square_share * gradient * gradient;
            let square = peak.map_or(*square, |peak| {
                *peak = peak.larger(*square);
                *peak
            });
            *parameter = *parameter * kept - rate * *mean / (square.sqrt() * root_factor + epsilon);
        };
        let elements = parameters.iter_mut().zip(means).zip(squares).zip(unscaled(scaled, tiles.inputs[0], scale));
        if peaks.is_empty() {
            for element in elements {
                advance(element, None);
            }
        } else {
            elements.zip(peaks).for_each(|(element, peak)| advance(element, Some(peak)));
        }
    }
}

/// Stochastic gradient descent.
#[derive(Clone, Copy)]
pub struct Sgd {
    pub learning_rate: f64,
    pub weight_decay: f64,
    pub momentum: f64,
    pub dampening: f64,
    pub nesterov: bool,
    pub maximize: bool,
    /// The first step sets the velocity to the gradient.
    pub is_first_step: bool,
}

impl Sgd {
    /// Returns the new parameter, the new velocity and the unscaled gradient.
    pub fn step(
        self,
        b: &mut Builder,
        parameter: Value,
        velocity: Option<Value>,
        gradient: Gradient,
    ) -> Result<[Option<Value>; 3]> {
        // Before the first step, the velocity holds nothing that may be read.
        let unset = |velocity| super::full(b, b.ty(velocity).clone(), 0.0);
        let velocity = if self.is_first_step { velocity.map(unset).transpose()? } else { velocity };
        let ((scaled, inputs), numbers) = (gradient.operands(), [gradient.scale, gradient.found_inf]);
        let update = Update { name: "sgd", states: [Some(parameter), velocity, scaled], inputs, numbers };
        let (states, _) = compute_type!(floats, b.dtype(parameter), T => {
            update.add::<T>(b, move |tiles| vectorized(#[inline(always)] || self.update(tiles)))
        })?;
        Ok(states)
    }

    #[inline(always)]
    fn update<T: Real>(self, tiles: Tiles<'_, T, 3, 1, 2>) {
        let Tiles { states: [parameters, velocities, scaled], numbers: [scale, found_inf], .. } = tiles;
        if found_inf == Some(T::ONE) {
            return;
        }
        let Self { maximize, nesterov, .. } = self;
        let share = if self.is_first_step { 1.0 } else { 1.0 - self.dampening };
        let [rate, decay, momentum, share] =
            [self.learning_rate, self.weight_decay, self.momentum, share].map(T::of_f64);
        let operands = parameters.iter_mut().zip(unscaled(scaled, tiles.inputs[0], scale));
        if velocities.is_empty() {
            return operands.for_each(|(x, &gradient)| *x = *x - rate * penalized(gradient, *x, maximize, decay));
        }
        for ((parameter, &gradient), velocity) in operands.zip(velocities) {
            let gradient = penalized(gradient, *parameter, maximize, decay);
            *velocity = momentum * *velocity + share * gradient;
            *parameter = *parameter - rate * if nesterov { gradient + momentum * *velocity } else { *velocity };
        }
    }
}

/// Multiplies by a tensor of one element. Returns the product, and whether `x` holds an infinity or NaN.
pub fn scale_and_check(b: &mut Builder, x: Value, factor: Value) -> Result<[Value; 2]> {
    let update = Update { name: "scale_and_check", states: [Some(x)], inputs: [], numbers: [Some(factor)] };
    let ([product], found) = compute_type!(floats, b.dtype(x), T => update.add::<T>(b, |tiles| {
        let Tiles { states: [values], numbers: [factor], flag, .. } = tiles;
        if !values.iter().fold(true, |all, x| all & x.is_finite()) {
            flag.store(true, Relaxed);
        }
        let factor = factor.unwrap_or(1.0);
        values.iter_mut().for_each(|x| *x *= factor);
    }))?;
    Ok([product.expect("the state is present"), found])
}

/// The next loss scale and count of good steps. The scale shrinks after an overflow, and grows after `interval` good
/// steps unless it would overflow.
pub fn update_loss_scale(
    b: &mut Builder,
    [scale, good_steps, found_inf]: [Value; 3],
    [growth, backoff]: [f64; 2],
    interval: i64,
) -> Result<[Value; 2]> {
    let is_due = move |steps: i64| steps.wrapping_add(1) == interval;
    let next_scale = Loop::ternary(move |scale: f32, steps: i64, found: f32| match (scale.as_f64() * growth) as f32 {
        _ if found != 0.0 => (scale.as_f64() * backoff) as f32,
        grown if is_due(steps) && grown.is_finite() => grown,
        _ => scale,
    });
    let next_steps = Loop::binary(
        move |steps: i64, found: f32| if found != 0.0 || is_due(steps) { 0 } else { steps.wrapping_add(1) },
    );
    let scale = map(b, Op::Other("loss_scale"), &[scale, good_steps, found_inf], DType::F32, next_scale)?;
    Ok([scale, map(b, Op::Other("good_steps"), &[good_steps, found_inf], b.dtype(good_steps), next_steps)?])
}

//! The expected value of an output after a pass, and how far rounding can move each of its elements.

use tensor::{Result, Tensor};

/// An element may move this many times as far as a small change of the inputs and weights moves it.
const SENSITIVITY_MARGIN: f64 = 10.0;
/// Without a measured sensitivity, the tolerance for cancellation scales with this quantile of the magnitudes.
const TYPICAL_QUANTILE: f64 = 0.5;

pub struct Expected {
    tensor: Tensor,
    /// By element: the most that it moved when the inputs and weights were perturbed.
    sensitivity: Option<Vec<f64>>,
    /// The inputs are large, so results are ill-conditioned, and some overflow where an equal formula does not.
    is_wide: bool,
}

impl Expected {
    pub fn new(tensor: Tensor, is_wide: bool) -> Self {
        Self { tensor, sensitivity: None, is_wide }
    }

    /// Takes this output of a perturbed run.
    pub fn observe(&mut self, perturbed: &Tensor) -> Result<()> {
        if self.tensor.dtype().is_float() && self.tensor.ty() == perturbed.ty() {
            let pairs = self.tensor.view().to_f64s()?.into_iter().zip(perturbed.view().to_f64s()?);
            let sensitivity = self.sensitivity.get_or_insert_with(|| vec![0.0; pairs.len()]);
            for (most, (old, new)) in sensitivity.iter_mut().zip(pairs).filter(|(_, (_, new))| new.is_finite()) {
                *most = most.max((old - new).abs());
            }
        }
        Ok(())
    }

    /// NaN agrees with NaN, which proves nothing.
    pub fn is_informative(&self) -> bool {
        self.tensor.view().to_f64s().is_ok_and(|values| values.iter().any(|value| !value.is_nan()))
    }

    /// Describes the first difference in `after` that is larger than rounding explains.
    pub fn difference(&self, after: &Tensor) -> Result<Option<String>> {
        let before = &self.tensor;
        if before.ty() != after.ty() {
            return Ok(Some(format!("was {} and is now {}", before.ty(), after.ty())));
        }
        if !before.dtype().is_float() {
            let pairs = before.view().to_i64s()?.into_iter().zip(after.view().to_i64s()?);
            return Ok(pairs.enumerate().find(|(_, (old, new))| old != new).map(describe));
        }
        let (old, new) = (before.view().to_f64s()?, after.view().to_f64s()?);
        let tolerance = if before.dtype().is_half() { 2e-2 } else { 1e-3 };
        let mut magnitudes: Vec<_> = old.iter().map(|value| value.abs()).filter(|value| value.is_normal()).collect();
        magnitudes.sort_unstable_by(f64::total_cmp);
        let largest = magnitudes.last().copied().unwrap_or(tolerance);
        let typical = magnitudes.get((magnitudes.len() as f64 * TYPICAL_QUANTILE) as usize).unwrap_or(&largest);
        // A sum such as 1 + x loses this much of a small x, however little the result depends on the inputs.
        let floor = tolerance * tolerance * largest.min(1.0);
        let most = if self.is_wide { f64::INFINITY } else { tolerance * largest };
        let agrees = |element: usize, old: f64, new: f64| {
            if !old.is_finite() {
                return self.is_wide || old == new || old.is_nan() && new.is_nan();
            }
            let sensitivity = self.sensitivity.as_ref().map(|sensitivity| SENSITIVITY_MARGIN * sensitivity[element]);
            let allowed = tolerance * old.abs() + sensitivity.unwrap_or(tolerance * typical) + floor;
            (old - new).abs() <= allowed.min(most)
        };
        Ok(old.into_iter().zip(new).enumerate().find(|&(at, (old, new))| !agrees(at, old, new)).map(describe))
    }
}

fn describe<T: std::fmt::Debug>((element, (old, new)): (usize, (T, T))) -> String {
    format!("had {old:?} at element {element}, and now has {new:?}")
}

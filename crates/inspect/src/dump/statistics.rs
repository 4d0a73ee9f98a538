//! A tensor's statistics, for `dump_data: stats`.

use runtime::config::Statistic;
use tensor::dispatch;
use tensor::{Element, TensorRef};

/// The extremes and sums are of the finite values.
#[derive(Default)]
pub struct Summary {
    extremes: Option<(f64, f64)>,
    finite: usize,
    sum: f64,
    squares: f64,
    nans: usize,
    negative_infinities: usize,
    positive_infinities: usize,
}

impl Summary {
    pub fn of(tensor: TensorRef<'_>) -> Self {
        let mut summary = Self::default();
        // Every type is among `all`.
        let _ = dispatch!(all, tensor.dtype(), T => {
            tensor.data::<T>().iter().for_each(|value| summary.add(value.as_f64()));
            Ok(())
        });
        summary
    }

    fn add(&mut self, value: f64) {
        match value {
            f64::INFINITY => self.positive_infinities += 1,
            f64::NEG_INFINITY => self.negative_infinities += 1,
            _ if value.is_nan() => self.nans += 1,
            _ => {
                let (least, greatest) = self.extremes.unwrap_or((value, value));
                self.extremes = Some((least.min(value), greatest.max(value)));
                self.finite += 1;
                self.sum += value;
                self.squares += value * value;
            }
        }
    }

    pub fn is_finite(&self) -> bool {
        self.nans + self.negative_infinities + self.positive_infinities == 0
    }

    /// Empty where there is no finite value to speak of.
    pub fn cell(&self, statistic: Statistic) -> String {
        match (statistic, self.extremes) {
            (Statistic::Nan, _) => self.nans.to_string(),
            (Statistic::NegativeInf, _) => self.negative_infinities.to_string(),
            (Statistic::PositiveInf, _) => self.positive_infinities.to_string(),
            (_, None) => String::new(),
            (Statistic::Min, Some((least, _))) => format!("{least:?}"),
            (Statistic::Max, Some((_, greatest))) => format!("{greatest:?}"),
            (Statistic::Avg, _) => format!("{:?}", self.sum / self.finite as f64),
            (Statistic::L2norm, _) => format!("{:?}", self.squares.sqrt()),
        }
    }
}

pub fn heading(statistic: Statistic) -> &'static str {
    match statistic {
        Statistic::Max => "Max Value",
        Statistic::Min => "Min Value",
        Statistic::Avg => "Avg Value",
        Statistic::Nan => "Nan Count",
        Statistic::NegativeInf => "Negative Inf Count",
        Statistic::PositiveInf => "Positive Inf Count",
        Statistic::L2norm => "L2norm Value",
    }
}

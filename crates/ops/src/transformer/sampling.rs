//! Filters the logits from which a token is drawn.

use tensor::Result;

use super::rows::{map_rows, row_len};
use crate::engine::{Builder, Value};

/// Sets the logits below each row's `k`-th largest to minus infinity, and then the least likely ones whose chances add up
/// to at most `1 - p`. The largest always stays. `k` and `p` are columns. A `k` outside the row keeps all.
pub fn keep_likeliest(b: &mut Builder, logits: Value, k: Option<Value>, p: Option<Value>) -> Result<Value> {
    let outputs = [(b.dtype(logits), row_len(b, logits))];
    let [kept] = map_rows(b, "keep_likeliest", [Some(logits), k, p], outputs, |[logits, k, p], [kept]| {
        kept.copy_from_slice(logits);
        if let Some(dropped) = k.first().filter(|&&k| k >= 1.0).and_then(|&k| logits.len().checked_sub(k as usize)) {
            let least = *kept.select_nth_unstable_by(dropped, f32::total_cmp).1;
            kept.iter_mut().zip(logits).for_each(|(kept, &x)| *kept = if x < least { f32::NEG_INFINITY } else { x });
        }
        let Some(&p) = p.first() else { return };
        let mut rising: Vec<_> = kept.iter().copied().zip(0..).filter(|&(x, _)| x != f32::NEG_INFINITY).collect();
        rising.sort_by(|left, right| left.0.total_cmp(&right.0));
        let Some(&(largest, _)) = rising.last() else { return };
        let power = |x: f32| f64::from((x - largest).exp());
        let mut allowance = rising.iter().map(|&(x, _)| power(x)).sum::<f64>() * (1.0 - f64::from(p));
        for &(x, at) in &rising[..rising.len() - 1] {
            allowance -= power(x);
            if allowance >= 0.0 {
                kept[at] = f32::NEG_INFINITY;
            }
        }
    })?;
    Ok(kept)
}

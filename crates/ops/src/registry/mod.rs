//! Every operator, by domain and name.

mod arithmetic;
mod layers;
mod movement;

use std::collections::HashMap;

use once_cell::sync::Lazy;

use super::{Attributes, Call, Expansion, Kernel, Term};
use tensor::ensure;
use tensor::{DType, Error, Result};

/// The newest version of the default domain whose operators are implemented.
pub const LATEST_OPSET: i64 = 29;
/// The domain of the operators that the import lowers others to.
pub const OWN_DOMAIN: &str = "softacl";
/// The domain of ONNX Runtime's own operators.
const MICROSOFT: &str = "com.microsoft";

pub struct Operator {
    /// Empty for ONNX's default domain.
    pub domain: &'static str,
    pub name: &'static str,
    prepare: fn(&Call<'_>) -> Result<Kernel>,
    check: Option<fn(&Attributes) -> Result<()>>,
    takes_halves: bool,
    random: bool,
}

/// A registry line. Unless it says otherwise, the operator never sees float16 or bfloat16: such inputs are widened to
/// float32 first, and float32 outputs are narrowed again.
pub const fn op(name: &'static str, prepare: fn(&Call<'_>) -> Result<Kernel>) -> Operator {
    Operator { domain: "", name, prepare, check: None, takes_halves: false, random: false }
}

impl Operator {
    pub const fn in_domain(self, domain: &'static str) -> Self {
        Self { domain, ..self }
    }

    /// For operators that only move elements, or whose output types follow another rule.
    pub const fn taking_halves(self) -> Self {
        Self { takes_halves: true, ..self }
    }

    /// Keeps the operator from being folded or merged with an equal one.
    pub const fn random(self) -> Self {
        Self { random: true, ..self }
    }

    /// Refuses unsupported attribute values when compiling, even where shapes are not known until the run.
    pub const fn checked_by(self, check: fn(&Attributes) -> Result<()>) -> Self {
        Self { check: Some(check), ..self }
    }

    pub fn is_random(&self) -> bool {
        self.random
    }

    pub fn check(&self, attributes: &Attributes) -> Result<()> {
        self.check.map_or(Ok(()), |check| check(attributes))
    }

    pub fn prepare(&'static self, call: &Call<'_>) -> Result<Kernel> {
        self.check(call.attributes)?;
        let half = call.inputs.iter().flatten().map(|operand| operand.ty.dtype).find(|dtype| dtype.is_half());
        let kernel = match half {
            Some(half) if !self.takes_halves => self.widened(call, half)?,
            _ => (self.prepare)(call)?,
        };
        kernel.outputs.iter().try_for_each(|ty| ty.check_size())?;
        let (made, listed) = (kernel.outputs.len(), call.outputs);
        ensure!(made >= listed || made == 0, "the node lists {listed} outputs, but the operator has {made}");
        Ok(kernel)
    }

    fn widened(&'static self, call: &Call<'_>, half: DType) -> Result<Kernel> {
        let mut expansion = Expansion::new(call);
        let mut inputs: Vec<Option<Term>> = (0..call.inputs.len()).map(|index| expansion.optional(index)).collect();
        for term in inputs.iter_mut().flatten() {
            if expansion.ty(*term).dtype.is_half() {
                *term = expansion.cast(*term, DType::F32)?;
            }
        }
        // Where the first input is float32, the halves are only parameters, and the result stays float32.
        let narrow = if call.optional(0).is_some_and(|first| first.dtype == DType::F32) { DType::F32 } else { half };
        let mut results = expansion.call(self, call.opset, inputs, call.attributes.clone(), call.outputs)?;
        for term in &mut results {
            if expansion.ty(*term).dtype == DType::F32 {
                *term = expansion.cast(*term, narrow)?;
            }
        }
        expansion.finish(&results)
    }
}

static BY_NAME: Lazy<HashMap<(&str, &str), &Operator>> =
    Lazy::new(|| all().map(|operator| ((operator.domain, operator.name), operator)).collect());

pub fn all() -> impl Iterator<Item = &'static Operator> {
    [arithmetic::OPERATORS, layers::OPERATORS, movement::OPERATORS].into_iter().flatten()
}

pub fn find(domain: &str, name: &str) -> Option<&'static Operator> {
    let by_name: &HashMap<(&str, &str), &'static Operator> = &BY_NAME;
    by_name.get(&(domain, name)).copied()
}

pub fn require(domain: &str, name: &str) -> Result<&'static Operator> {
    find(domain, name).ok_or_else(|| Error::unsupported(format!("operator {name} is not supported")))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    #[test]
    fn the_manual_lists_exactly_the_registered_operators() {
        let manual = include_str!("../../../../docs/reference/operators.md");
        let table = manual.split("\n## ").find(|section| section.starts_with("Supported operators")).unwrap();
        let mut listed = BTreeSet::new();
        for row in table.lines().filter(|line| line.starts_with('|')).skip(2) {
            let cells: Vec<&str> = row.split('|').map(str::trim).collect();
            let domain = if cells[1].starts_with("com.microsoft") { "com.microsoft" } else { "" };
            listed.extend(cells[2].split(", ").map(|name| (domain, name)));
        }
        let mut registered: BTreeSet<_> = super::all().map(|operator| (operator.domain, operator.name)).collect();
        assert_eq!(registered.len(), super::all().count(), "an operator is registered twice");
        registered.retain(|(domain, _)| *domain != super::OWN_DOMAIN);
        let stale: Vec<_> = registered.symmetric_difference(&listed).collect();
        assert!(stale.is_empty(), "docs/reference/operators.md and the registry disagree on {stale:?}");
    }
}

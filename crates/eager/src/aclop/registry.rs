//! The operators that a process has loaded or compiled, and the rule by which a call matches one.

use std::collections::HashMap;

use error::{ACL_ERROR_OP_NOT_FOUND, Error, Result};

use super::node::{input_name, output_name};
use super::signature::{Operand, Signature, UNKNOWN_RANK};

/// A type, and the dims of all tensors. An operator with unknown dims has no dims in its key.
type Key = (String, Option<Vec<Vec<i64>>>);

#[derive(Default)]
pub struct Registry(HashMap<Key, Vec<Signature>>);

fn key(signature: &Signature) -> Key {
    let dims = signature.is_static().then(|| signature.operands().map(|operand| operand.dims.clone()).collect());
    (signature.op_type.clone(), dims)
}

impl Registry {
    pub fn add(&mut self, model: Signature) {
        let similar = self.0.entry(key(&model)).or_default();
        if !similar.contains(&model) {
            similar.push(model);
        }
    }

    /// Fails unless the call matches an operator. The message has the differences from the nearest one.
    pub fn find(&self, call: &Signature) -> Result<()> {
        let op_type = &call.op_type;
        let mut likely = [key(call), (op_type.clone(), None)].into_iter().filter_map(|key| self.0.get(&key)).flatten();
        if likely.any(|model| differences(model, call).is_empty()) {
            return Ok(());
        }
        let of_type = self.0.iter().filter(|(key, _)| key.0 == *op_type).flat_map(|(_, models)| models);
        let cause = match of_type.map(|model| differences(model, call)).min_by_key(|found| (found.len(), found.clone()))
        {
            // A call with unknown dims in its outputs can match a static operator.
            Some(found) if found.is_empty() => return Ok(()),
            Some(found) => format!("no loaded {op_type} matches; compared with the nearest, {}", found.join("; ")),
            None => format!("no operator of the type '{op_type}' is loaded"),
        };
        let solution = "Compile it with atc --singleop and load it, or call aclopCompileAndExecute.";
        Err(Error::new(ACL_ERROR_OP_NOT_FOUND, cause).with_solution(solution))
    }
}

fn accepts(model: &Operand, given: &Operand) -> bool {
    if model.is_absent() || given.is_absent() {
        return model.is_absent() == given.is_absent();
    }
    let is_within = |([low, high], &dim): ([i64; 2], &i64)| dim < 0 || low <= dim && (high < 0 || dim <= high);
    let has_shape = [&model.dims, &given.dims].iter().any(|dims| dims[..] == [UNKNOWN_RANK])
        || model.dims.len() == given.dims.len() && model.bounds().into_iter().zip(&given.dims).all(is_within);
    (model.data_type, model.format) == (given.data_type, given.format) && has_shape
}

fn differences(model: &Signature, call: &Signature) -> Vec<String> {
    let mut found = Vec::new();
    let sides = [
        ("inputs", &model.inputs, &call.inputs, input_name as fn(_) -> _),
        ("outputs", &model.outputs, &call.outputs, output_name),
    ];
    for (side, expected, given, name) in sides {
        if expected.len() != given.len() {
            found.push(format!("the call has {} {side}, not {}", given.len(), expected.len()));
        }
        for (index, (expected, given)) in expected.iter().zip(given).enumerate() {
            let has_constant =
                |constant: &Vec<u8>| given.contents.as_ref().is_some_and(|own| own.starts_with(constant));
            if !accepts(expected, given) {
                found.push(format!("{} is {given}, not {expected}", name(index)));
            } else if !expected.contents.as_ref().is_none_or(has_constant) {
                found.push(format!("{} is not the constant that was compiled", name(index)));
            }
        }
    }
    let (expected, given) = (&model.attributes.0, &call.attributes.0);
    for name in expected.keys().chain(given.keys().filter(|name| !expected.contains_key(*name))) {
        let [expected, given] = [expected, given].map(|attributes| attributes.get(name));
        if expected != given {
            let [expected, given] =
                [expected, given].map(|it| it.map_or("left out".to_owned(), |it| format!("{it:?}")));
            found.push(format!("the attribute '{name}' is {given}, not {expected}"));
        }
    }
    found
}

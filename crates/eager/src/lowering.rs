//! Turns the nodes of one call into steps that read and write the caller's tensors where they lie.

use kernels::simd::Cpu;
use once_cell::sync::Lazy;
use ops::engine::{Destination, Executable, Lowering, Placement};
use ops::{Builder, Value};
use smallvec::SmallVec;
use tensor::Result;

use crate::executor::{Argument, Role};

static CPU: Lazy<Option<Cpu>> = Lazy::new(|| (!sys::env::is_disabled("tuned")).then(Cpu::chosen));

/// The executable's inputs are the arguments that this marks as read. Its outputs are those that keep a result.
pub fn lower(mut builder: Builder, arguments: &mut [Argument]) -> Result<Executable> {
    for argument in arguments.iter_mut().filter(|argument| argument.result().is_some() && argument.tensor.is_empty()) {
        argument.role = Role::Unwritten;
    }
    let (mut nodes, values) = (builder.take_nodes(), builder.into_values());

    // Nodes that no result needs are dropped, such as the rounding of a half whose float32 form is stored.
    let mut is_needed = SmallVec::<[bool; 32]>::from_elem(false, values.len());
    arguments.iter().filter_map(Argument::result).for_each(|result| is_needed[result.0] = true);
    for node in nodes.iter().rev() {
        if node.is_dynamic() || node.outputs.iter().any(|output| is_needed[output.0]) {
            node.reads().for_each(|input| is_needed[input.0] = true);
        }
    }
    nodes.retain(|node| node.is_dynamic() || node.outputs.iter().any(|output| is_needed[output.0]));

    let mut lowering = Lowering::new(values, *CPU);
    let mut targets = SmallVec::<[(Value, Placement); 1]>::new();
    for argument in &mut *arguments {
        argument.is_read = is_needed[argument.value.0];
        if argument.is_read {
            lowering.add_input(argument.value, Some(argument.tensor.layout.clone()));
        }
        if let Some(result) = argument.result() {
            let target = lowering.add_output(argument.dtype, argument.tensor.layout.clone());
            lowering.set_destination(result, Destination::Given(target.clone()));
            targets.push((result, target));
        }
    }
    nodes.into_iter().try_for_each(|node| lowering.lower(node))?;
    for (result, target) in &targets {
        lowering.copy(&lowering.placement(*result), target)?;
    }
    Executable::new(lowering.finish())
}

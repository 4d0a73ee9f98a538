//! The plans that commands show and measure.

use std::error::Error;

use compiler::compile::{Flags, Options};
use compiler::compiled::CompiledModel;
use compiler::plugins::Loader;
use compiler::signature::{Axis, Port, Signature};
use models::manager::engine::Engine;
use plan::{Plan, Weights};
use tensor::TensorType;

/// A static model's plan, each gear's, or a range model's at the typed shapes or else at typical ones.
pub fn planned(mut model: CompiledModel, shapes: Option<&str>, loader: Loader) -> Result<Engine, Box<dyn Error>> {
    if let Some(text) = shapes {
        fix_shapes(&mut model.description.signature, text)?;
    }
    let engine = Engine::plan(model, Weights::shared(), true, loader)?;
    if engine.plans.is_empty() {
        return Err("a range model has a plan for each shape; choose one with --input-shape".into());
    }
    Ok(engine)
}

pub fn inputs_of(plan: &Plan) -> String {
    plan.inputs().iter().map(TensorType::to_string).collect::<Vec<_>>().join(", ")
}

fn fix_shapes(signature: &mut Signature, text: &str) -> Result<(), Box<dyn Error>> {
    signature.gears = None;
    for shape in Options::from_flags(&Flags::parse(["--input_shape", text])?)?.input_shapes {
        let port = signature.inputs.iter_mut().find(|port| port.name == shape.name);
        // An axis that was fixed when compiling may have been folded into the graph.
        let keeps_fixed_axes = |port: &&mut Port| {
            let compiled = port.axes.as_deref().unwrap_or_default();
            let agree = |(old, new): (&Axis, &Axis)| old.fixed().is_none() || old == new;
            compiled.len() == shape.axes.len() && compiled.iter().zip(&shape.axes).all(agree)
        };
        let port = port.filter(keeps_fixed_axes);
        port.ok_or_else(|| format!("the model has no input '{}' that takes this shape", shape.name))?.axes =
            Some(shape.axes);
    }
    match signature.inputs.iter().find(|port| port.ty(&[]).is_none()) {
        Some(open) => Err(format!("--input-shape must fix every axis of '{}'", open.name).into()),
        None => Ok(()),
    }
}

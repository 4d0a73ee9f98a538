//! The choices that planning makes for a model, and where its kernels come from.

use std::sync::Arc;

use super::control::{ControlFlow, is_control_flow};
use super::{Weights, series};
use graph::{Node, Resolver};
use kernels::simd::Cpu;
use ops::{Call, Kernel, Series, registry};
use tensor::Result;

#[derive(Clone)]
pub struct Settings {
    /// Merge equal nodes, and fuse neighbours into tuned kernels.
    pub rewrites: bool,
    /// Use SIMD kernels in place of the plain ones.
    pub tuned: bool,
    /// The instruction set of those kernels.
    pub cpu: Cpu,
    /// Let tensors whose lives do not overlap share memory.
    pub reuse_memory: bool,
    /// Operators from users' libraries, asked for whatever the registry lacks.
    pub custom: Option<Arc<dyn Resolver>>,
    pub weights: Arc<Weights>,
    /// The series of the seeded random nodes. Each program makes its own, and shares them with its subgraphs.
    pub series: Arc<[Series]>,
}

impl Default for Settings {
    /// Everything is on, except what `SOFTACL_DISABLE` lists.
    fn default() -> Self {
        let disabled = sys::env::text("SOFTACL_DISABLE");
        let on = |name: &str| disabled.split(',').all(|each| each.trim() != name);
        Self {
            rewrites: on("rewrites"),
            tuned: on("tuned"),
            cpu: Cpu::chosen(),
            reuse_memory: on("reuse"),
            custom: None,
            weights: Weights::shared(),
            series: Arc::default(),
        }
    }
}

impl Settings {
    fn custom_for(&self, node: &Node) -> Option<&dyn Resolver> {
        self.custom.as_deref().filter(|_| registry::find(&node.domain, &node.op_type).is_none())
    }
}

impl Resolver for Settings {
    fn check(&self, node: &Node) -> Result<()> {
        match self.custom_for(node) {
            _ if is_control_flow(node) => ControlFlow(self).check(node),
            Some(custom) => custom.check(node),
            None => registry::require(&node.domain, &node.op_type)?.check(&node.attributes),
        }
    }

    fn prepare(&self, node: &Node, call: &Call<'_>) -> Result<Kernel> {
        match self.custom_for(node) {
            _ if is_control_flow(node) => ControlFlow(self).prepare(node, call),
            Some(custom) => custom.prepare(node, call),
            None => {
                Ok(series::attach(registry::require(&node.domain, &node.op_type)?.prepare(call)?, node, &self.series))
            }
        }
    }

    fn is_pure(&self, node: &Node) -> bool {
        match self.custom_for(node) {
            _ if is_control_flow(node) => ControlFlow(self).is_pure(node),
            Some(custom) => custom.is_pure(node),
            None => registry::find(&node.domain, &node.op_type).is_some_and(|operator| !operator.is_random()),
        }
    }
}

//! A matrix product with the element-wise operators after it.

use ops::Op;
use ops::simd::lower_matmul;

use super::epilogue::Epilogue;
use super::matcher::{Group, Matcher};

pub fn find(matcher: &mut Matcher<'_>, position: usize) -> Option<Group> {
    let (node, cpu) = (&matcher.nodes[position], matcher.cpu);
    let (&Op::MatMul { exact }, [left, right]) = (&node.op, node.pair()?) else { return None };
    let last_axis = matcher.dims(node.outputs[0]).len().checked_sub(1).filter(|_| matcher.dims(right).len() >= 2)?;
    let Epilogue { members, post_ops, .. } = Epilogue::after(matcher, position, last_axis, None, exact, None);
    Some(matcher.group(position, members, move |lowering| lower_matmul(lowering, cpu, [left, right], &post_ops)))
}

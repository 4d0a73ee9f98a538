"""A decompose pass for an operator that the compiler lacks: ScaledSwish, which is x * sigmoid(beta * x)."""

from ge.es import GraphBuilder, Sigmoid, TensorHolder
from ge.graph import Node
from ge.passes import DecomposePass, PassStage, register_decompose_pass


@register_decompose_pass(
    name="ExpandScaledSwish", stage=PassStage.BEFORE_INFER_SHAPE, op_types=["com.example::ScaledSwish"]
)
class ExpandScaledSwish(DecomposePass):
    def replacement(self, node: Node) -> TensorHolder:
        (x,) = GraphBuilder().create_inputs_like(node)
        return x * Sigmoid(x * node.get_attr("beta", 1.0))

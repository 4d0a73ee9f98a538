"""A whole-graph pass: a Relu moves ahead of a Concat, to where it can be fused with what makes each part."""

from ge.es import Relu
from ge.graph import Graph
from ge.passes import FusionBasePass, PassContext, PassStage, register_fusion_pass, report_fuse


@register_fusion_pass(name="ReluBeforeConcat", stage=PassStage.BEFORE_INFER_SHAPE)
class ReluBeforeConcat(FusionBasePass):
    def run(self, graph: Graph, context: PassContext) -> None:
        for relu in [node for node in graph.get_all_nodes() if node.type == "Relu"]:
            joined = relu.required_input(0)
            concat = joined.node
            # Another reader, which may be the graph's output, expects the values as they were.
            if concat.type != "Concat" or len(joined.readers) > 1:
                continue
            parts = [Relu(part) for part in concat.inputs]
            for index, part in enumerate(parts):
                concat.set_input(index, part)
            graph.redirect(relu.output(), joined)
            report_fuse([relu], [part.node for part in parts], context)
            graph.remove_node(relu)

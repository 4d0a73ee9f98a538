"""The models of the model_*.c tests. Their results are exact in float32, so C can work them out."""

from pathlib import Path

import numpy as np
from onnx import NodeProto, TensorProto, helper

from harness import compile_model, make_model, node, softacl, tensor_info

TWICE = 2 * np.eye(4, dtype=np.float32)
ONES = np.ones(4, np.float32)

# y = 4x + 1, by way of an intermediate tensor.
affine = make_model(
    [
        node("MatMul", "x w", "doubled", name="first"),
        node("MatMul", "doubled w", "quadrupled", name="second"),
        node("Add", "quadrupled ones", "y", name="shift"),
    ],
    {"x": ["batch", 4]},
    constants={"w": TWICE, "ones": ONES},
)
compile_model(affine, "affine", "--input_shape=x:2,4")
compile_model(affine, "affine_gears", "--input_shape=x:-1,4", "--dynamic_batch_size=2,4,1")
compile_model(affine, "affine_range", "--input_shape=x:1~8,4")
compile_model(affine, "affine_open", "--input_shape=x:-1,4")
compile_model(affine, "affine_external", "--input_shape=x:2,4", "--external_weight=2")

# The same by way of a branch.
branch = helper.make_graph(affine.graph.node, "branch", [], [tensor_info("y", [2, 4])])
choice = [
    node("ReduceMax", "x", "largest", keepdims=0),
    node("Cast", "largest", "condition", to=TensorProto.BOOL),
    node("If", "condition", "chosen", then_branch=branch, else_branch=branch),
]
compile_model(make_model(choice, {"x": [2, 4]}, constants={"w": TWICE, "ones": ONES}), "affine_branch")

image = make_model([node("Neg", "x", "y")], {"x": [1, 1, "height", "width"]})
compile_model(image, "image_gears", "--input_shape=x:1,1,-1,-1", "--dynamic_image_size=2,3;4,4")
two = make_model([node("Neg", "b", "q"), node("Neg", "a", "p")], {"b": ["m", 3], "a": [1, "n"]}, ["q", "p"])
compile_model(two, "dims_gears", "--input_shape=a:1,-1;b:-1,3", "--dynamic_dims=4,2;8,5", "--input_format=ND")

sides = [node("Add", "a b", "sum"), node("Sub", "a b", "difference")]
compile_model(make_model(sides, {"a": [8], "b": [8]}, ["sum", "difference"]), "pair")
pick = [node("Gather", "table index", "picked", name="pick")]
compile_model(make_model(pick, {"table": [4], "index": (np.int32, [1])}), "lookup")
compile_model(make_model(pick, {"table": [4], "index": (np.int32, [1])}), "lookup_range", "--input_shape=index:1~4")
compile_model(
    make_model(sides, {"a": [1, 8], "b": [1, 8]}, ["sum", "difference"]), "pair_range", "--input_shape=a:1~2,8"
)
compile_model(make_model([node("NonZero", "x", "where")], {"x": [8]}), "nonzero")
compile_model(make_model([node("Neg", "n" * 200, "y")], {"n" * 200: []}), "long_name")

layer = [
    node("Conv", "x w", "convolved", name="conv1"),
    node("BatchNormalization", "convolved ones ones ones ones", "normalized", name="norm"),
    node("Relu", "normalized", "rectified", name="relu1"),
    node("ArgMax", "rectified", "y", name="alone"),
]
compile_model(make_model(layer, {"x": [1, 4, 5, 5]}, constants={"w": TWICE[..., None, None], "ones": ONES}), "fused")

increment = make_model([node("Add", "x ones", "y")], {"x": [4]}, constants={"ones": ONES})
compile_model(increment, "in_place", "--tie_outputs=y=x")
update = make_model([node("Add", "x total", "updated")], {"x": [4]}, constants={"total": ONES})
compile_model(update, "update", "--variables=total", "--tie_outputs=updated=total")
scale = make_model([node("Mul", "x total", "scaled")], {"x": [4]}, constants={"total": ONES})
compile_model(scale, "scale", "--variables=total")
softacl("bundle", "--output=bundle.om", "scale.om", "update.om", "affine_range.om").check_returncode()

FIRST = Path("../plugins/liboperators.so").resolve()
LIBRARY = f"--custom_op_library={FIRST}"
custom = [
    node("Scale", "x", "scaled", domain="test", name="scale", factor=3.0, label="thrice", axes=[4, 5]),
    node("Count", "scaled", "y", domain="test"),
]
compile_model(make_model(custom, {"x": [4]}), "custom", LIBRARY)
softacl("bundle", "--output=custom_bundle.om", "custom.om", "custom.om").check_returncode()
wait = [node("Wait", "pipes", "y", domain="test", name="wait_here"), node("Exp", "y", "ones")]
compile_model(make_model(wait, {"pipes": [2]}), "wait", LIBRARY)

OTHER = Path("../plugins/libother_operators.so").resolve()
OTHER_FLAG = f"--custom_op_library={OTHER}"
both = make_model([*custom, node("Negate", "y", "negated", domain="other")], {"x": [4]})
compile_model(both, "two_libraries", f"{LIBRARY};{OTHER}")
compile_model(make_model(custom[:1], {"x": [4]}), "other_scale", f"{OTHER_FLAG};{FIRST}")
located = make_model([node("Neg", "x", "negated"), node("Address", "negated", "y", domain="other")], {"x": ["n", 4]})
compile_model(located, "address_range", "--input_shape=x:1~4096,4", OTHER_FLAG)


def add_to_last(inputs: str, outputs: str, position: int = 0) -> NodeProto:
    return node("AddToLast", inputs, outputs, domain="other", position=position)


twice = [node("Neg", "x", "n"), add_to_last("n x", "a first"), add_to_last("a x", "b second"), node("Neg", "b", "y")]
compile_model(make_model(twice, {"x": [4]}, ["y", "first", "second"]), "in_place_chain", OTHER_FLAG)
compile_model(make_model([add_to_last("x x", "y address")], {"x": [4]}), "in_place_copy", OTHER_FLAG)
tied = make_model([add_to_last("x ones", "y address")], {"x": [4]}, constants={"ones": ONES})
compile_model(tied, "in_place_tied", OTHER_FLAG, "--tie_outputs=y=x")
for position in (1, 2):
    wrong = make_model([add_to_last("x z", "y address", position)], {"x": [4], "z": [5]})
    Path(f"in_place_{position}.onnx").write_bytes(wrong.SerializeToString())

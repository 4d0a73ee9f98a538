"""Passes that go wrong stop the compile with their name, and write no model."""

import re

import numpy as np
import pytest

from harness import AtcError, make_model, node, random_array
from harness.passes import build_native_pass, compile_with_passes, write_pass

X = {"x": random_array(3, 4)}
MODEL = make_model([node("Relu", "x", "a"), node("Relu", "a", "b"), node("Add", "b x", "y", name="add")], X)


def decompose(body, stage="AFTER_INFER_SHAPE", name="Mine", op_type="Relu"):
    return f"""
@register_decompose_pass(name={name!r}, stage=PassStage.{stage}, op_types=[{op_type!r}])
class Pass(DecomposePass):
    def replacement(self, node, context):
        builder = GraphBuilder()
        x = builder.create_inputs_like(node)[0]
        {body}
"""


def whole(body):
    return f"""
@register_fusion_pass(name="Mine", stage=PassStage.BEFORE_INFER_SHAPE)
class Pass(FusionBasePass):
    def run(self, graph, context):
        data, first, second, add, outputs = graph.get_all_nodes()
        {body}
"""


KEPT = "old = self.__dict__.setdefault('kept', {0}); {1}; return es.Relu(x)"
FAULTS = [
    (decompose("1 / 0"), r'Traceback.*user_pass.py", line \d+, in replacement.*ZeroDivisionError'),
    (decompose("raise SystemExit(0)"), "SystemExit"),
    (decompose("return None"), "a replacement must be a Graph"),
    (decompose("return x + builder.create_input()"), "has 2 inputs, but what it replaces has 1"),
    (decompose("return [x, -x]"), "has 2 outputs, but what it replaces has 1"),
    (decompose("return builder.build_and_reset()"), "has 0 outputs"),
    (decompose("return es.ReduceMax(x, axes=[0])"), r"is float32\[1, 4\], but it replaces float32\[3, 4\]"),
    (decompose("return es.Cast(x, to=7)", "BEFORE_INFER_SHAPE"), "is int64"),
    (decompose("return x @ x"), "does not fit.*MatMul"),
    (decompose("return x + node.input(0)"), "belongs to another graph"),
    (decompose("node.set_attr('alpha', 1.0)"), "cannot edit the graph"),
    (decompose("y = -x; y.node.set_input(0, y); return y"), "cycle"),
    (decompose(KEPT.format("node", "old.name")), "Traceback.*valid only until it returns"),
    (decompose(KEPT.format("context", "old.get_pass_name()")), "Traceback.*valid only until it returns"),
    (whole("context.set_error_message('no luck'); return False"), "no luck"),
    (whole("return 0"), "it returned 0"),
    (whole("first.set_input(0, add.output())"), "cycle"),
    (whole("graph.remove_node(first)"), "still reads .*, which was removed"),
    (whole("graph.remove_node(first); first.type"), "has been removed"),
    (whole("graph.remove_node(data)"), "cannot be removed"),
    (whole("graph.remove_edge(add, 0, outputs, 0)"), "output 0: .*not connected"),
    (whole("graph.add_output(first.output())"), "number of the graph's inputs or outputs"),
    (whole("add.set_input(0, first.output(3))"), "has no output 3"),
    (whole("add.set_input(0, graph.add_constant([1.0, 2.0]))"), "does not fit together: node 'add'"),
    (whole("pass") + "    def __init__(self): raise KeyError('early')", "create: .*KeyError: 'early'"),
]


@pytest.mark.parametrize(("code", "cause"), FAULTS, ids=range(len(FAULTS)))
def test_a_faulty_pass_stops_the_compile(tmp_path, code, cause):
    with pytest.raises(AtcError) as failure:
        compile_with_passes(tmp_path, MODEL, write_pass(tmp_path, code))
    assert re.search(f"E13028: pass 'Mine' failed: .*{cause}", str(failure.value), re.DOTALL)
    assert not (tmp_path / "model.om").exists()


@pytest.mark.parametrize("ending", ["os._exit(0)", "os.kill(os.getpid(), 9)"])
def test_a_pass_that_ends_python_fails_the_compile(tmp_path, ending):
    with pytest.raises(AtcError, match="E13028: python3 ended"):
        compile_with_passes(tmp_path, MODEL, write_pass(tmp_path, decompose(f"import os; {ending}")))


def test_passes_that_match_their_own_output_end(tmp_path):
    code = """
@register_fusion_pass(name="Again", stage=PassStage.AFTER_INFER_SHAPE)
class Again(PatternFusionPass):
    @pattern
    def relu(self, inputs):
        return es.Relu(inputs[0])
    def replacement(self, match):
        return es.Relu(es.Relu(GraphBuilder().create_input()))
"""
    compiled = compile_with_passes(
        tmp_path, MODEL, write_pass(tmp_path, code + decompose("return es.Relu(es.Relu(x))"))
    )
    assert (compiled.counts("Again"), compiled.counts("Mine")) == ((2, 2), (4, 4))
    assert compiled.operators() == ["Relu"] * 8 + ["Add"]
    compiled.check(X)


@pytest.mark.parametrize("flags", [[], ["--input_shape=x:-1,4"], ["--input_shape=x:-1,4", "--dynamic_batch_size=1,3"]])
def test_verify_passes_names_the_first_wrong_pass(tmp_path, flags):
    code = decompose("return es.Max(x, 0)", name="A_Right") + decompose(
        "return es.Abs(x)", name="B_Wrong", op_type="Max"
    )
    passes = write_pass(tmp_path, code + decompose("return -x", name="C_Wrong", op_type="Abs"))
    with pytest.raises(AtcError, match="E13028: --verify_passes: pass 'B_Wrong' changes the results: .* output 0 had"):
        compile_with_passes(tmp_path, MODEL, passes, "--verify_passes", *flags)
    assert not (tmp_path / "model.om").exists()
    assert compile_with_passes(tmp_path, MODEL, passes, *flags).operators() == ["Neg", "Neg", "Add"]


def test_verify_passes_copes_with_indexes_and_random_outputs(tmp_path):
    nodes = [node("Gather", "table ids", "g"), node("Relu", "g", "y"), node("RandomNormalLike", "g", "noise")]
    model = make_model(nodes, {"ids": (np.int64, [16])}, ["y", "noise"], {"table": random_array(3, 4)})
    right = write_pass(tmp_path, decompose("return es.Max(x, 0)"))
    assert "outputs that are random" in compile_with_passes(tmp_path, model, right, "--verify_passes").printed
    with pytest.raises(AtcError, match="changes the results"):
        compile_with_passes(tmp_path, model, write_pass(tmp_path, decompose("return -x")), "--verify_passes=true")


def test_verify_passes_is_not_blinded_by_nan(tmp_path):
    nodes = [node("Log", "x", "l"), node("ReduceSum", "l", "s"), node("Relu", "s", "y")]
    with pytest.raises(AtcError, match="changes the results"):
        compile_with_passes(
            tmp_path, make_model(nodes, X), write_pass(tmp_path, decompose("return x + 9")), "--verify_passes"
        )


def test_a_name_stays_text_in_dumps_and_counts(tmp_path):
    name = '../"odd"/名'
    compiled = compile_with_passes(tmp_path, MODEL, write_pass(tmp_path, decompose("return es.Relu(x)", name=name)))
    assert compiled.counts(name) == (2, 2)
    assert [dump.stem for dump in compiled.dumps()] == [
        "00_imported",
        "01_before_infer_shape",
        "02_pass_____odd___",
        "03_after_infer_shape",
        "04_builtin_fusion",
        "05_after_builtin_fusion",
        "06_after_origin_graph_optimize",
    ]


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("def broken(:", "SyntaxError"),
        ("import no_such_module", "ModuleNotFoundError"),
        (whole("pass") * 2, "ValueError"),
    ],
)
def test_a_file_that_does_not_import_is_named(tmp_path, code, cause):
    with pytest.raises(AtcError, match=f"(?s)E13029: .*user_pass.py.*{cause}"):
        compile_with_passes(tmp_path, MODEL, write_pass(tmp_path, code))


def test_a_missing_path_or_python_is_named(tmp_path):
    with pytest.raises(AtcError, match="E13029: .*lists nowhere, which is neither"):
        compile_with_passes(tmp_path, MODEL, "nowhere")
    with pytest.raises(AtcError, match="E13029: .*python3 cannot be started"):
        compile_with_passes(tmp_path, MODEL, tmp_path, PATH=str(tmp_path))


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("int other;", "undefined symbol: softaclRegisterPasses"),
        ("aclError softaclRegisterPasses(void) { return softaclPassRegister(NULL); }", "must not be NULL"),
    ],
)
def test_a_library_that_does_not_load_is_named(tmp_path, code, cause):
    (tmp_path / "bad.c").write_text(f"#include <softacl/pass.h>\n{code}\n")
    build_native_pass(tmp_path / "bad.c", tmp_path)
    with pytest.raises(AtcError, match=f"(?s)E13029: .*libbad.so.*{cause}"):
        compile_with_passes(tmp_path, MODEL, ASCEND_OPP_PATH=str(tmp_path))


@pytest.mark.parametrize("masked", [1, 60])
def test_verify_passes_holds_each_element_to_its_own_size(tmp_path, masked):
    mask = np.float32([-1e9] * masked + [0] * (64 - masked))
    model = make_model([node("Relu", "x", "r"), node("Add", "r mask", "y")], {"x": [64]}, constants={"mask": mask})
    compile_with_passes(tmp_path, model, write_pass(tmp_path, decompose("return es.Max(x, 0)")), "--verify_passes")
    with pytest.raises(AtcError, match="changes the results"):
        wrong = write_pass(tmp_path, decompose("return es.Relu(x) * 1.1"))
        compile_with_passes(tmp_path, model, wrong, "--verify_passes")


def test_verify_passes_allows_for_cancellation(tmp_path):
    nodes = [node("Relu", "x", "r"), node("MatMul", "r w", "y")]
    model = make_model(nodes, {"x": [64, 256]}, constants={"w": random_array(256, 256)})
    compile_with_passes(
        tmp_path, model, write_pass(tmp_path, decompose("return es.Relu(x) * 3 / 3")), "--verify_passes"
    )


@pytest.mark.parametrize(
    ("code", "flags"),
    [
        ("return es.Min(es.Relu(x), 6)", []),
        (
            "return es.Relu(x) * es.Cast(es.Less(es.Size(x), 20), to=1)",
            ["--input_shape=x:-1,4", "--dynamic_batch_size=1,2,3,4,5"],
        ),
    ],
    ids=["large values", "the last gear"],
)
def test_verify_passes_looks_beyond_small_inputs(tmp_path, code, flags):
    model = make_model([node("Relu", "x", "y")], {"x": [8, 4]})
    with pytest.raises(AtcError, match="changes the results"):
        compile_with_passes(tmp_path, model, write_pass(tmp_path, decompose(code)), "--verify_passes", *flags)


def test_verify_passes_fails_if_it_compared_nothing(tmp_path):
    nodes = [node("Sub", "x far", "s"), node("Sqrt", "s", "q"), node("Relu", "x", "r"), node("Add", "q r", "y")]
    model = make_model(nodes, X, constants={"far": np.float32(1000)})
    with pytest.raises(AtcError, match="cannot be verified"):
        compile_with_passes(tmp_path, model, write_pass(tmp_path, decompose("return -x")), "--verify_passes")


def test_a_pass_that_changes_the_folder_moves_no_output(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    code = decompose(f"__import__('os').chdir('{tmp_path}/elsewhere'); return es.Max(x, 0)")
    compile_with_passes(tmp_path, MODEL, write_pass(tmp_path, code), "--check_report=report.json")
    assert not list((tmp_path / "elsewhere").iterdir())
    assert all((tmp_path / name).exists() for name in ["model.om", "report.json", "fusion_result.json"])

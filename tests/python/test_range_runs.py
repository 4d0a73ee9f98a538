"""Runs that need several plans: shapes that change, and shapes that depend on data."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import Model, check_model, compile_model, make_model, node, random_array, tensor_info


def test_a_long_chain_of_data_dependent_shapes():
    """Each link reads a value from the first plan and gives an output, so many values are alive across plans."""
    links = 300
    nodes = [node("Add", f"x step{link}", f"level{link}") for link in range(links)]
    nodes.append(node("Identity", "x", "v0"))
    for link in range(links):
        nodes += [
            node("ReduceMin", f"level{link}", f"least{link}"),
            node("Greater", f"v{link} least{link}", f"keep{link}"),
            node("Compress", f"v{link} keep{link}", f"v{link + 1}", axis=0),
        ]
    x = random_array(200)
    steps = {f"step{link}": np.float32(link / 100) for link in range(links)}
    source = make_model(nodes, {"x": x}, [f"v{link}" for link in range(1, links + 1, 7)] + [f"v{links}"], steps)
    check_model(source, {"x": x})


def test_many_data_dependent_shapes_side_by_side():
    nodes = [node("NonZero", "x", "found"), node("Cast", "found", "floats", to=1)]
    for branch in range(150):
        nodes += [
            node("Mod", f"floats by{branch}", f"rest{branch}", fmod=1),
            node("Unique", f"rest{branch}", f"distinct{branch}"),
            node("Neg", f"distinct{branch}", f"part{branch}"),
        ]
    nodes.append(node("Concat", [f"part{branch}" for branch in range(150)], "y", axis=0))
    x = random_array(40).clip(0)
    check_model(make_model(nodes, {"x": x}, constants={f"by{n}": np.float32(n + 1) for n in range(150)}), {"x": x})


def draw(name):
    return node("RandomUniform", "", name, shape=[1], seed=1.0)


def draw_in_a_loop():
    inputs = [tensor_info("trip", np.int64(0)), tensor_info("going", np.True_), tensor_info("state", [1])]
    nodes = [draw("fresh"), node("ReduceSum", "x", "zero", keepdims=0), node("Add", "fresh zero", "next")]
    body = onnx.helper.make_graph(nodes, "body", inputs, [inputs[1], tensor_info("next", [1])])
    return [node("Loop", ["once", "", "start"], "drawn", body=body)]


DRAWS = {
    "plain": [draw("drawn")],
    "after data": [
        node("Unique", "x", "distinct"),
        node("RandomUniformLike", "distinct", "drawn", seed=1.0),
    ],
    "in a loop": draw_in_a_loop(),
}


@pytest.mark.parametrize("place", DRAWS)
def test_a_seeded_series_goes_on_when_shapes_change(tmp_path, place):
    nodes = [*DRAWS[place], node("ReduceSum", "x", "sum", keepdims=0), node("Add", "drawn sum", "y")]
    source = make_model(nodes, {"x": [None]}, constants={"once": np.int64(1), "start": np.float32([0])})
    om = compile_model(source, tmp_path / "model", "--input_shape=x:1~100")

    def series(lengths):
        with Model(om) as model:
            return [model.run(np.zeros(length, np.float32))[0].item() for length in lengths]

    # More shapes than a model keeps plans for.
    changing = series([*range(1, 41), 1, 2])
    assert len(set(changing)) == 42
    assert changing == series([5] * 42)


def test_a_seeded_series_goes_on_across_gears(tmp_path):
    source = make_model([draw("drawn"), node("Add", "drawn x", "y")], {"x": [None, 1]})
    om = compile_model(source, tmp_path / "model", "--input_shape=x:-1,1", "--dynamic_batch_size=1,2")

    def series(batches):
        with Model(om) as model:
            return [model.run(np.zeros((batch, 1), np.float32), batch=batch)[0][0, 0] for batch in batches]

    assert series([1, 2, 1, 2]) == series([1, 1, 1, 1])


UNDER_A_LIMIT = """
import resource, sys
from pathlib import Path
import numpy as np
from harness import AclError, Model
with Model(Path(sys.argv[1])) as model:
    model.run(np.int64([2]))
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (100 << 20), resource.RLIM_INFINITY))
    try:
        model.run(np.int64([16 << 20]))
    except AclError as error:
        print(error.code)
    model.run(np.int64([2]))
"""


@pytest.mark.parametrize(("op_type", "inputs"), [("NonZero", "v"), ("Unique", "v"), ("Compress", "v v")])
def test_no_room_for_a_list_fails_the_run(tmp_path, op_type, inputs):
    nodes = [node("Expand", "one x", "v"), node(op_type, inputs, "y")]
    om = compile_model(make_model(nodes, {"x": np.int64([2])}, constants={"one": [True]}), tmp_path / "model")
    command = [sys.executable, "-c", UNDER_A_LIMIT, str(om)]
    done = subprocess.run(command, cwd=Path(__file__).parent, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["245000"]

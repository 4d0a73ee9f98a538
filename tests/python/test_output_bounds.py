"""A range model's reported output dims and sizes hold for every input in range."""

import itertools
import random
import re
from pathlib import Path

import numpy as np
import onnx
import pytest

from harness import AclError, AtcError, Model, compile_model, make_model, node, random_array, size

DATA = Path(__file__).parents[1] / "data"


def ints(*values):
    return "Constant<value_ints=[" + ",".join(map(str, values)) + "]>()"


def zeros(*dims):
    return f"Constant<value=float[{','.join(map(str, dims))}] {{{','.join('0' * int(np.prod(dims)))}}}>()"


def compiled(folder, body, shape, outputs=("y",)):
    """`body` reads the float32 input x. The outputs declare no type."""
    source = onnx.parser.parse_model(f'<ir_version: 10, opset_import: ["": 20]> g (float[] x) => () {{ {body} }}')
    source.graph.output.extend(map(onnx.helper.make_empty_tensor_value_info, outputs))
    return compile_model(source, folder / "model", f"--input_shape=x:{shape}", "--input_format=ND")


def described(model, index=0):
    return model.dims("Output", index), size("aclmdlGetOutputSizeByIndex", model.desc, index)


def check_run(model, x, context=""):
    for index, result in enumerate(model.run(x)):
        dims, room = described(model, index)
        where = f"output {index} is {result.shape} at {x.shape}, but reports {dims} and {room} bytes: {context}"
        assert room == 0 or result.nbytes <= room, where
        fixed = len(dims) == result.ndim and all(
            dim in (-1, real) for dim, real in zip(dims, result.shape, strict=True)
        )
        assert dims == [-2] or fixed, where


KEEP_ASPECT = f's = {ints(8, 8)} y = Resize<axes=[2,3], keep_aspect_ratio_policy="not_smaller">(x, , , s)'
WHOLE_FRAMES = f"""t = Shape<start=1>(x) m = Neg(t) f = {ints(16000)} r = Mod(m, f) n = {ints(0, 0, 0)}
    p = Concat<axis=0>(n, r) q = Pad(x, p) s = {ints(1, -1, 16000)} y = Reshape(q, s)"""
HEADS = f"l = Shape<end=2>(x) h = {ints(4, -1)} s = Concat<axis=0>(l, h) y = Reshape(x, s)"
POSITIVE = "z = Constant<value_float=0.0>() k = Greater(x, z)"
GROWING = """n = Constant<value_int=3>() y = Loop(n, , x) <body = b (int64 i, bool c, float[] s) => (bool d, float[] t)
    { d = Identity(c) t = Concat<axis=0>(s, x) }>"""
EITHER = f"""m = ReduceSum<keepdims=0>(x) z = Constant<value_float=0.0>() c = Greater(m, z)
    y = If(c) <then_branch = a () => (float[] u) {{ u = Concat<axis=0>(x, x) }},
               else_branch = b () => (float[] v) {{ r = {ints(3, 1)} v = Tile(x, r) }}>"""
SCAN = f"""z = {zeros(3)} l, y = Scan(z, x) <num_scan_inputs=1,
    body = b (float[3] s, float[3] e) => (float[3] t, float[3] o) {{ t = Add(s, e) o = Neg(t) }}>"""
BOXES = f"""a = {ints(0)} b = Unsqueeze(x, a) t = Transpose<perm=[0,2,1]>(b) k = {ints(5)}
    y = NonMaxSuppression(b, t, k)"""
LSTM = f"w = {zeros(1, 8, 3)} r = {zeros(1, 8, 2)} y = LSTM<hidden_size=2>(x, w, r)"
FRAMES = "s = Constant<value_int=4>() l = Constant<value_int=8>() y = STFT(x, s, , l)"
DATA_K = f"a = ArgMax(x) f = {ints(1)} k = Add(a, f) y, i = TopK(x, k)"


@pytest.mark.parametrize(
    ("body", "shape", "example", "dims", "room"),
    [
        (KEEP_ASPECT, "1,1,4~20,4~20", (1, 1, 4, 20), [1, 1, -1, -1], 40 * 40 * 4),
        (WHOLE_FRAMES, "1,-1", (1, 40000), [1, -1, 16000], 0),
        (WHOLE_FRAMES, "1,1~40000", (1, 40000), [1, -1, 16000], 48000 * 4),
        (HEADS, "1~8,1~50,32", (8, 50, 32), [-1, -1, 4, 8], 8 * 50 * 32 * 4),
        (HEADS, "-1,-1,32", (2, 3, 32), [-1, -1, 4, 8], 0),
        (f"s = {ints(-1)} e = {ints(2**63 - 1)} y = Slice(x, s, e)", "-1,3", (9, 3), [-1, 3], 12),
        (f"s = Shape(x) t = {ints(30)} d = Sub(t, s) y = ConstantOfShape(d)", "2~20", (2,), [-1], 28 * 4),
        ("y = Squeeze(x)", "1~4,3", (1, 3), [-2], 0),
        ("y = NonZero(x)", "1~4,3", (4, 3), [2, -1], 2 * 12 * 8),
        (f"{POSITIVE} y = Compress(x, k)", "1~9", (9,), [-1], 36),
        ("y = Unique(x)", "3,1~5", (3, 5), [-1], 60),
        (DATA_K, "1~9", (9,), [-1], 36),
        (BOXES, "1~100,4", (100, 4), [-1, 3], 4 * 5 * 3 * 8),
        (GROWING, "1~5,2", (5, 2), [-1, 2], 20 * 2 * 4),
        (EITHER, "1~5,2", (5, 2), [-1, 2], 15 * 2 * 4),
        (SCAN, "1~7,3", (7, 3), [-1, 3], 84),
        (LSTM, "1~9,2,3", (9, 2, 3), [-1, 1, 2, 2], 144),
        (FRAMES, "1,8~40,1", (1, 40, 1), [1, -1, 5, 2], 9 * 5 * 2 * 4),
        ('y = Einsum<equation="...i,...j->...ij">(x, x)', "1~4,3", (4, 3), [-1, 3, 3], 144),
    ],
)
def test_what_can_be_known_is_reported(tmp_path, body, shape, example, dims, room):
    with Model(compiled(tmp_path, body, shape)) as model:
        assert described(model) == (dims, room)
        check_run(model, random_array(*example))


def random_step(rng):
    """Nodes that make the tensor Y of rank 4 from X. Names that start with _ are the step's own."""
    axis, other, k, stride = rng.randrange(4), rng.randrange(4), rng.randint(1, 3), rng.randint(1, 3)
    pads = [rng.randrange(k) for _ in range(4)]
    padding = rng.choice([f"pads={pads}", 'auto_pad="SAME_UPPER"', 'auto_pad="VALID"'])
    window = f"kernel_shape=[{k},{k}], strides=[{stride},{stride}], {padding}"
    one_channel = f"_o = {ints(1)} _c = ReduceSum(X, _o) _w = {zeros(1, 1, k, k)}"
    index = [rng.choice([0, 1, 3, -1, -2, -7, 2**31 - 1, 2**63 - 1, -(2**63)]) for _ in range(2)]
    arithmetic = rng.choice(["Add", "Sub", "Mul", "Div", "Mod", "Min", "Max"])
    number = f"""_d = Shape<start={other}, end={other + 1}>(X) _f = {ints(rng.randint(-2, 4))} _e = Sub(_d, _f)
        _g = {ints(rng.choice([-3, 2, 3, 5]))}
        _n = {arithmetic}({rng.choice(["_e, _g", "_g, _e"])}) _a = {ints(axis)}"""
    scale = f"Constant<value_floats=[1.0,1.0,{rng.choice([0.3, 1.7, 2.0])},{rng.choice([0.5, 3.0])}]>()"
    policy = rng.choice(["not_larger", "not_smaller", "stretch"])
    steps = [
        f"Y = MaxPool<{window}, ceil_mode={rng.randrange(2)}>(X)",
        f"{one_channel} Y = Conv<{window}>(_c, _w)",
        f"{one_channel} Y = ConvTranspose<{window}>(_c, _w)",
        f"Y = Transpose<perm={rng.sample(range(4), 4)}>(X)",
        f"_t = Transpose<perm=[0,1,3,2]>(X) Y = {rng.choice(['MatMul', 'Add', 'Concat<axis=2>'])}(X, _t)",
        f"_s = {ints(index[0])} _e = {ints(index[1])} _a = {ints(axis)} _p = {ints(rng.choice([1, 2, -1, -3]))} "
        "Y = Slice(X, _s, _e, _a, _p)",
        f"{number} _i = {ints(index[0])} _p = {ints(rng.choice([1, 1, -2]))} "
        f"Y = Slice(X, {rng.choice(['_i, _n', '_n, _i', '_n, _d'])}, _a, _p)",
        f"{number} _p = Concat<axis=0>(_n, _f) Y = Pad(X, _p, , _a)",
        f"{number} _r = {ints(0, -1, 1)} _s = Concat<axis=0>(_r, _n) Y = Reshape(X, _s)",
        f"{number} _r = {ints(1, 1, 1)} _s = Concat<axis=0>(_n, _r) Y = {rng.choice(['Tile', 'Expand'])}(X, _s)",
        f"{number} Y, _i = TopK<axis={axis}>(X, _n)",
        f"_s = {ints(*rng.sample([0, -1, 1, rng.randint(0, 2)], 4))} Y = Reshape(X, _s)",
        f"_s = {scale} Y = Resize(X, , _s)",
        f"_d = Shape(X) _f = Cast<to=1>(_d) _s = {scale} _m = Mul(_f, _s) _c = {rng.choice(['Ceil', 'Floor'])}(_m) "
        f"_n = Cast<to={rng.choice([6, 7])}>(_c) _l = Cast<to=7>(_n) Y = Resize(X, , , _l)",
        f'_s = {ints(k + 2, 5)} Y = Resize<axes=[2,3], keep_aspect_ratio_policy="{policy}">(X, , , _s)',
        f"{rng.choice(['Y, _r', '_r, Y'])} = Split<axis={axis}, num_outputs=2>(X)",
        f"_f = {ints(-1)} _v = Reshape(X, _f) _k = Cast<to=9>(_v) Y = Compress<axis={axis}>(X, _k)",
        f"{number} Y = Loop(_n, , X) <body = b (int64 _i, bool _c, float[] _s) => (bool _k, float[] _t) "
        f"{{ _k = Identity(_c) _t = Concat<axis={axis}>(_s, {rng.choice(['X', '_s'])}) }}>".replace("Mul", "Min"),
        f"{number} _c = Less(_n, _d) Y = If(_c) <then_branch = a () => (float[] _u) {{ _u = Transpose(X) }}, "
        f"else_branch = b () => (float[] _v) {{ _v = Concat<axis={axis}>(X, X) }}>",
    ]
    return rng.choice(steps)


@pytest.mark.parametrize("seed", range(20, 30))
def test_random_graphs_stay_within_their_description(tmp_path, seed):
    rng, runs = random.Random(seed), 0
    for _ in range(15):
        names = ["x", *(f"v{step}" for step in range(rng.randint(1, 3)))]
        body = ""
        for source, target in itertools.pairwise(names):
            body += " " + re.sub(r"\b_", f"{target}_", random_step(rng).replace("X", source).replace("Y", target))
        ranges = [(low, low + rng.choice([0, 1, 4])) for low in rng.choices([0, 1, 1, 1, 2, 3], k=4)]
        shape = ",".join(f"{low}~{rng.choice([high, high, high, -1])}" for low, high in ranges)
        try:
            om = compiled(tmp_path, body, shape, names[1:])
        except AtcError:
            continue
        with Model(om) as model:
            for _ in range(12):
                dims = [rng.choice([low, high, rng.randint(low, high)]) for low, high in ranges]
                try:
                    check_run(model, random_array(*dims).clip(0), f"{shape}: {body}")
                    runs += 1
                except AclError as error:
                    assert "E13025" not in str(error), f"{shape}: {body}"
    assert runs > 20


def test_gemm_keeps_the_leading_axes_of_its_input(tmp_path):
    source = make_model([node("Gemm", "x w", "y")], {"x": [None, 2, 3]}, constants={"w": random_array(3, 5)})
    source.opset_import[0].version = 29
    source.graph.output[0].CopyFrom(onnx.helper.make_empty_tensor_value_info("y"))
    with Model(compile_model(source, tmp_path / "model", "--input_shape=x:1~4,2,3")) as model:
        assert described(model) == ([-1, 2, 5], 160)


def test_a_gear_whose_size_depends_on_data_is_bounded(tmp_path):
    source = make_model([node("NonZero", "x", "y")], {"x": [None, 3]})
    with Model(compile_model(source, tmp_path / "model", "--input_shape=x:-1,3", "--dynamic_batch_size=1,4")) as model:
        assert described(model) == ([2, -1], 2 * 12 * 8)


def test_a_file_with_an_unproved_description_is_corrected():
    """Release 0.1.0 compiled KEEP_ASPECT for x:1,1,4~20,4~20, and recorded the fixed dims [1, 1, 8, 8]."""
    with Model(DATA / "version1_range.om") as model:
        assert described(model) == ([1, 1, -1, -1], 40 * 40 * 4)
        assert model.run(random_array(1, 1, 4, 20))[0].shape == (1, 1, 8, 40)

"""If, Loop, Scan and sequences, against ONNX Runtime. Models are written in ONNX's text syntax."""

import numpy as np
import onnx.parser
import pytest

from harness import AclError, AtcError, Model, check_model, compile_model
from harness import random_array as rand

YES, NO = np.bool_(True), np.bool_(False)
X = rand(3, 4)
i64 = np.int64


def parse(text, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> test {text}')


def output_dims(model, folder):
    with Model(compile_model(model, folder / "described")) as loaded:
        return [loaded.dims("Output", index) for index in range(loaded.count("Output"))]


def test_nested_branches_read_outer_values(tmp_path):
    model = parse("""(bool a, bool b, float[3,4] x) => (y, z) <int64[2] shape = {4, 3}> {
        doubled = Add(x, x)
        y, z = If(a) <
            then_branch = yes () => (p, q) {
                turned = Transpose(x)
                p = If(b) <
                    then_branch = inner_yes () => (r) { r = MatMul(doubled, turned) },
                    else_branch = inner_no () => (s) { other = Reshape(doubled, shape) s = MatMul(x, other) }>
                q = Identity(x)
            },
            else_branch = no () => (t, u) {
                t = Constant<value = float[3,3] {1, 2, 3, 4, 5, 6, 7, 8, 9}>()
                u = Relu(doubled)
            }>
    }""")
    check_model(model, *({"a": a, "b": b, "x": X} for a in (YES, NO) for b in (YES, NO)))
    assert output_dims(model, tmp_path) == [[3, 3], [3, 4]]


def test_branches_of_different_and_data_dependent_shapes():
    model = parse("""(bool a, float[3,4] x) => (y) {
        positive = Relu(x)
        chosen = If(a) <
            then_branch = yes () => (p) { found = NonZero(positive) p = Cast<to = 1>(found) },
            else_branch = no () => (q) { q = Concat<axis = 0>(x, x) }>
        y = Neg(chosen)
    }""")
    check_model(model, *({"a": a, "x": x} for a in (YES, NO, YES) for x in (X, -X)))


def test_a_condition_from_shapes_leaves_the_other_branch_unchecked():
    model = parse("""(float[n,m] x) => (y) <int64 one = {1}, int64[1] axes = {1}> {
        shape = Shape(x)
        width = Gather(shape, one)
        narrow = Equal(width, one)
        chosen = If(narrow) <
            then_branch = yes () => (p) { p = Squeeze(x, axes) },
            else_branch = no () => (q) { q = Transpose(x) }>
        y = Abs(chosen)
    }""")
    check_model(model, {"x": X}, {"x": rand(5, 1)}, ranged=True)


def test_an_ill_shaped_branch_fails_only_when_taken(tmp_path):
    model = parse("""(bool a, float[3,4] x) => (float[3,4] y) <int64[1] shape = {5}> {
        y = If(a) <
            then_branch = yes () => (p) { [misfit] p = Reshape(x, shape) },
            else_branch = no () => (q) { q = Neg(x) }>
    }""")
    with Model(compile_model(model, tmp_path / "model")) as loaded:
        np.testing.assert_array_equal(loaded.run(NO, X)[0], -X)
        with pytest.raises(AclError, match="misfit.*cannot be reshaped"):
            loaded.run(YES, X)


RECURRENCE = """
    a, b, same, trace, counts = Loop(trips, go, x, x, x) <
        body = step (int64 i, bool going, float[3,4] p, float[3,4] q, float[3,4] r)
                => (bool next, float[3,4] q2, float[3,4] p2, float[3,4] r2, float[3,4] seen, int64 count) {
            next = CONDITION
            square = Gemm<transB = 1>(p, x)
            mixed = MatMul(square, q)
            p2 = Tanh(mixed)
            q2 = Identity(q)
            r2 = Identity(r)
            seen = Add(p, r)
            count = Identity(i)
        }>"""


def test_a_counted_loop_has_static_shapes(tmp_path):
    for trips in (0, 1, 4):
        head = f"(float[3,4] x) => (a, b, same, trace, counts) <int64 trips = {{{trips}}}, bool go = {{1}}>"
        model = parse(f"{head} {{ {RECURRENCE.replace('CONDITION', 'Identity(going)')} }}")
        check_model(model, {"x": X})
    assert output_dims(model, tmp_path) == [[3, 4], [3, 4], [3, 4], [4, 3, 4], [4]]


def test_a_loop_ends_by_count_or_condition():
    head = "(int64 trips, bool go, int64 stop, float[3,4] x) => (a, b, same, trace, counts)"
    model = parse(f"{head} {{ {RECURRENCE.replace('CONDITION', 'Less(i, stop)')} }}")
    runs = [(5, YES, 9), (5, YES, 1), (0, YES, 9), (-1, YES, 9), (5, NO, 9), (2**63 - 1, YES, 2)]
    check_model(model, *({"trips": i64(trips), "go": go, "stop": i64(stop), "x": X} for trips, go, stop in runs))


def test_carried_shapes_may_grow():
    model = parse("""(int64 trips, float[3,4] x) => (grown, sums) {
        grown, sums = Loop(trips, "", x) <body = step (int64 i, bool going, float[n,4] rows)
                => (bool next, float[m,4] more, float[1,1] sum) {
            next = Identity(going)
            more = Concat<axis = 0>(rows, x)
            sum = ReduceSum(more)
        }>
    }""")
    check_model(model, *({"trips": i64(trips), "x": X} for trips in (3, 0, 50)))


def test_nested_loops_update_a_buffer_in_place():
    model = parse("""(int64 trips, float[20000,4] table) => (filled) <int64[2] shape = {1, 1}, int64 two = {2}> {
        filled = Loop(trips, "", table) <body = outer (int64 i, bool going, float[20000,4] rows) => (next, updated) {
            next = Identity(going)
            index = Reshape(i, shape)
            row = GatherND(table, index)
            scaled = Loop(two, "", row) <body = inner (int64 j, bool on, float[1,4] old) => (still, new) {
                still = Identity(on)
                early = Less(i, j)
                new = If(early) <
                    then_branch = yes () => (p) { p = Neg(old) },
                    else_branch = no () => (q) { q = Add(old, row) }>
            }>
            updated = ScatterND(rows, index, scaled)
        }>
    }""")
    check_model(model, {"trips": i64(300), "table": rand(20000, 4)})


def test_an_error_in_a_body_names_the_trip_and_the_node(tmp_path):
    model = parse("""(int64 trips, float[3,4] x) => (rows) {
        [walk] rows = Loop(trips, "") <body = step (int64 i, bool going) => (next, float[4] row) {
            next = Identity(going)
            [lookup] row = Gather(x, i)
        }>
    }""")
    with Model(compile_model(model, tmp_path / "model")) as loaded:
        with pytest.raises(AclError, match="walk.*trip 3.*lookup.*index 3"):
            loaded.run(i64(9), X)
        np.testing.assert_array_equal(loaded.run(i64(3), X)[0], X)


SCAN_BODY = """body = step (float[2] sum, float[2] p, float[2] q) => (float[2] next, float[2] u, float[2] v) {
    product = Mul(p, q)
    next = Add(sum, product)
    u = Mul(next, scale)
    v = Identity(p)
}"""


@pytest.mark.parametrize("ranged", [False, True])
def test_scan_along_any_axis_in_either_direction(ranged):
    model = parse(f"""(float[2] start, float[2] scale, float[5,2] a, float[2,5] b) => (last, us, vs) {{
        last, us, vs = Scan(start, a, b) <
            num_scan_inputs = 2, scan_input_axes = [0, -1], scan_input_directions = [1, 0],
            scan_output_axes = [-1, 0], scan_output_directions = [0, 1], {SCAN_BODY}>
    }}""")
    check_model(model, {"start": rand(2), "scale": rand(2, seed=1), "a": rand(5, 2), "b": rand(2, 5)}, ranged=ranged)


def test_scan_of_opset_8_has_a_batch_axis():
    text = f"""(float[3,2] start, float[2] scale, float[3,5,2] a, float[3,5,2] b) => (last, us, vs) {{
        last, us, vs = Scan("", start, a, b) <num_scan_inputs = 2, directions = [0, 1], {SCAN_BODY}>
    }}"""
    inputs = {"start": rand(3, 2), "scale": rand(2), "a": rand(3, 5, 2), "b": rand(3, 5, 2, seed=1)}
    check_model(parse(text, opset=8), inputs)


@pytest.mark.parametrize("ranged", [False, True])
def test_lists_and_splits_become_tensors(ranged):
    model = parse("""(float[3,4] x, int64[1] where) => (row, kept, part, listed, count, picked, uneven, stack, length)
            <int64 three = {3}, int64 last = {-1}, int64 zero = {0}, int64[2] sizes = {1, 3}> {
        at = Squeeze(where)
        rows = SplitToSequence<keepdims = 0>(x)
        row = SequenceAt(rows, at)
        columns = SplitToSequence<axis = -1>(x)
        kept = SequenceAt(columns, last)
        chunks = SplitToSequence<axis = 1>(x, three)
        part = SequenceAt(chunks, at)
        count = SequenceLength(chunks)
        pieces = SplitToSequence<axis = 1>(x, sizes)
        listed = SequenceAt(pieces, last)
        negated = Neg(x)
        pair = SequenceConstruct(x, negated)
        picked = SequenceAt(pair, at)
        mixed = SequenceInsert(pair, kept, zero)
        uneven = SequenceAt(mixed, at)
        again = SequenceErase(mixed, zero)
        stack = ConcatFromSequence<axis = -1, new_axis = 1>(again)
        length = SequenceLength(mixed)
    }""")
    check_model(model, *({"x": X, "where": i64([at])} for at in (0, 1, -1)), ranged=ranged)


def test_loops_append_to_sequences_that_are_then_joined():
    model = parse("""(int64 trips, float[3,4] x)
            => (float[n,4] joined, float[4,m] stacked, float[4] final, float[3,4] total)
            <int64[1] zero = {0}, int64 two = {2}, int64 last = {-1}> {
        rows = SplitToSequence<keepdims = 0>(x)
        start = SequenceConstruct(x)
        none = SequenceEmpty()
        ragged, total, even = Loop(trips, "", start, x, none) <
            body = outer (int64 i, bool going, seq(float) heads, float[3,4] sum, seq(float) seen)
                    => (bool next, seq(float) heads2, float[3,4] sum2, seq(float) seen2) {
                next = Identity(going)
                row = SequenceAt(rows, i)
                sum2 = Add(sum, row)
                seen2 = SequenceInsert(seen, row)
                end = Unsqueeze(i, zero)
                head = Slice(sum2, zero, end)
                heads2 = Loop(two, "", heads) <
                    body = inner (int64 j, bool on, seq(float) before) => (bool still, seq(float) after) {
                        still = Identity(on)
                        after = SequenceInsert(before, head)
                    }>
            }>
        closed = SequenceInsert(ragged, total)
        joined = ConcatFromSequence<axis = 0>(closed)
        stacked = ConcatFromSequence<axis = 1, new_axis = 1>(even)
        final = SequenceAt(even, last)
    }""")
    check_model(model, *({"trips": i64(trips), "x": X} for trips in (3, 1)))


def test_branches_append_to_sequences_or_leave_them():
    model = parse("""(int64 trips, float[3,4] x) => (float[n] kept, float[m,4] listed, float[4,3] turned)
            <int64 one = {1}, float zero = {0}> {
        rows = SplitToSequence<keepdims = 0>(x, one)
        turned = ConcatFromSequence<axis = 1, new_axis = 1>(rows)
        none = SequenceEmpty()
        chosen = Loop(trips, "", none) <body = step (int64 i, bool going, seq(float) old) => (next, seq(float) new) {
            next = Identity(going)
            row = SequenceAt(rows, i)
            sum = ReduceSum<keepdims = 0>(row)
            positive = Greater(sum, zero)
            new = If(positive) <
                then_branch = yes () => (seq(float) p) { p = SequenceInsert(old, row) },
                else_branch = no () => (seq(float) q) { q = Identity(old) }>
        }>
        second = SequenceAt(rows, one)
        closed = SequenceInsert(chosen, second)
        kept = ConcatFromSequence<axis = 0>(closed)
        single = SequenceConstruct(x)
        many = Greater(trips, one)
        list = If(many) <
            then_branch = more () => (seq(float) r) { r = SequenceInsert(single, x) },
            else_branch = same () => (seq(float) s) { s = Identity(single) }>
        listed = ConcatFromSequence<axis = 0>(list)
    }""")
    mixed = np.abs(X) * np.float32([[-1], [1], [1]])
    check_model(model, *({"trips": i64(trips), "x": x} for trips in (3, 1, 0) for x in (mixed, -mixed)))


BRANCH = "() => (p) { p = Neg(x) }"


@pytest.mark.parametrize(
    ("nodes", "reason"),
    [
        (f"[bad] y = If(a) <then_branch = yes {BRANCH}>", "else_branch"),
        (f"[bad] y = If(x) <then_branch = yes {BRANCH}, else_branch = no {BRANCH}>", "must be one bool"),
        (f'[bad] y = Loop("", a, x) <body = step {BRANCH}>', "0 inputs for 1 carried"),
        (f"[bad] y = Scan(x) <num_scan_inputs = 2, body = step {BRANCH}>", "num_scan_inputs"),
        (f"y = If(a) <then_branch = yes {BRANCH}, else_branch = no () => (q) {{ [bad] q = Unheard(x) }}>", "Unheard"),
        ("[bad] y = SequenceConstruct(x)", "SequenceConstruct"),
    ],
)
def test_what_cannot_run_is_refused_by_name(nodes, reason, tmp_path):
    with pytest.raises(AtcError, match=reason) as refusal:
        compile_model(parse(f"(bool a, float[3,4] x) => (y) {{ {nodes} }}"), tmp_path / "model")
    assert "bad" in str(refusal.value)

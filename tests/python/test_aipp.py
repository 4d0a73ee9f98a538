"""Static and dynamic AIPP against NumPy and ONNX Runtime."""

import random
from ctypes import Structure, byref, c_byte, c_float, c_int, c_int32, c_size_t, c_void_p
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from harness import Model, call, compile_model, make_model, node, random_array, size, softacl
from harness.aipp import FORMATS, Datasets, config_flag, parameters, random_images, reference
from harness.client import AclError, IODims, pointer

INVALID_PARAM, FAILURE, GE_FAILURE, LENGTH_INVALID, AIPP_NOT_EXIST = 100000, 500001, 500002, 145012, 145015
NO_INDEX = 0xFFFFFFFF
DYNAMIC = {"aipp_mode": "dynamic", "max_src_image_size": 20000}
NV12 = {"input_format": "YUV420SP_U8", "src_image_size_w": 8, "src_image_size_h": 6, "csc_switch": True}
IMAGENET = {
    **{f"min_chn_{index}": value for index, value in enumerate([123.675, 116.28, 103.53])},
    **{f"var_reci_chn_{index}": value for index, value in enumerate([0.0171248, 0.017507, 0.0174292])},
}


def identity(shape, dtype=np.float32):
    return make_model([node("Identity", "x", "y")], {"x": (dtype, list(shape))})


def load(tmp_path, model, settings, *flags):
    return Model(compile_model(model, tmp_path / "m", config_flag(tmp_path / "aipp.cfg", settings), *flags))


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=1e-5, atol=1e-4)


def refusal(function, *arguments):
    with pytest.raises(AclError) as raised:
        function(*arguments)
    return raised.value


def random_settings(draw, kind, height, width):
    """Settings whose result has this size."""
    settings = {"input_format": kind, "rbuv_swap_switch": draw.random() < 0.5, "ax_swap_switch": draw.random() < 0.5}
    settings |= {"csc_switch": kind != "YUV400_U8" and draw.random() < 0.7, "crop": True}
    for key in draw.sample(
        [f"matrix_r{row}c{column}" for row in range(3) for column in range(3)], draw.choice([0, 3, 9])
    ):
        settings[key] = draw.choice([draw.randint(-300, 300)] * 9 + [-32677, 32676])
    for index in range(3):
        settings |= {f"{key}_{index}": draw.randint(0, 255) for key in ("input_bias", "output_bias", "mean_chn")}
        settings |= {f"min_chn_{index}": draw.randint(0, 999) / 8, f"var_reci_chn_{index}": draw.randint(-99, 99) / 64}
    settings["padding"] = draw.random() < 0.6
    for letter, length, sides in (("w", width, ("left", "right")), ("h", height, ("top", "bottom"))):
        pads = {f"{side}_padding_size": draw.randint(0, 3) for side in sides}
        cropped = length - sum(pads.values()) * settings["padding"]
        start = draw.randrange(0, 8, 2 if kind == "YUV420SP_U8" else 1)
        settings |= pads | {f"load_start_pos_{letter}": start, f"crop_size_{letter}": cropped}
        settings[f"src_image_size_{letter}"] = (start + cropped + draw.randint(1, 5)) // 2 * 2
    return settings


def test_the_worked_colour_conversion(tmp_path):
    with load(tmp_path, identity([1, 3, 2, 2]), {"input_format": "YUV420SP_U8", "csc_switch": True}) as model:
        (found,) = model.run(np.array([81, 81, 81, 81, 90, 240], np.uint8))
    assert found[0, :, 1, 1].tolist() == [0, 0, 254]


@pytest.mark.parametrize("kind", FORMATS)
def test_static_settings_of_every_kind(tmp_path, kind):
    """One model with an input for each case."""
    draw, layouts = random.Random(kind), [(2, 9, 37), (1, 8, 300), (1, 120, 515), (3, 7, 8), (1, 11, 64), (1, 7, 259)]
    shapes = [
        [batch, 1 if kind == "YUV400_U8" or height == 11 else 3, height, width] for batch, height, width in layouts
    ]
    cases = [random_settings(draw, kind, *shape[2:]) | {"padding_value": -1.5} for shape in shapes]
    nodes = [node("Identity", f"x{index}", f"y{index}") for index in range(len(cases))]
    source = make_model(nodes, {f"x{i}": shape for i, shape in enumerate(shapes)}, [each.output[0] for each in nodes])
    blocks = [case | {"related_input_rank": index} for index, case in enumerate(cases)]
    batches = [random_images(case, shape[0]) for case, shape in zip(cases, shapes, strict=True)]
    with Model(compile_model(source, tmp_path / "m", config_flag(tmp_path / "aipp.cfg", *blocks[::-1]))) as model:
        for found, images, case in zip(model.run(*batches), batches, cases, strict=True):
            assert_close(found, [reference(image, case)[: found.shape[1]] for image in images])


@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.float64])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_the_model_gets_its_own_type_and_layout(tmp_path, dtype, layout):
    settings = random_settings(random.Random(1), "YUV420SP_U8", 9, 531) | {"padding_value": 114}
    images = random_images(settings, 2)
    expected = np.array([reference(image, settings, normalise=dtype != np.uint8) for image in images])
    expected = expected.transpose(0, 2, 3, 1) if layout == "NHWC" else expected
    with load(tmp_path, identity(expected.shape, dtype), settings, f"--input_format={layout}") as model:
        np.testing.assert_allclose(model.run(images)[0], expected.astype(dtype), rtol=1e-3)


def test_a_network_with_a_second_input_agrees_with_onnxruntime(tmp_path):
    nodes = [node("Conv", "x w", "c", pads=[1, 1, 1, 1]), node("Relu", "c", "r"), node("Add", "r shift", "y")]
    source = make_model(nodes, {"shift": [8, 1, 1], "x": [1, 3, 6, 8]}, constants={"w": random_array(8, 3, 3, 3)})
    settings, shift = NV12 | IMAGENET | {"related_input_name": '"x"'}, random_array(8, 1, 1)
    image = random_images(settings)
    session = onnxruntime.InferenceSession(source.SerializeToString())
    (expected,) = session.run(None, {"shift": shift, "x": reference(image[0], settings)[None]})
    with load(tmp_path, source, settings) as model, Datasets(model, shift, image) as run:
        run.execute_async()
        assert_close(run.result(expected.shape), expected)
    assert "input 1: static, from YUV420SP_U8, to float32[1, 3, 6, 8]" in softacl("info", tmp_path / "m.om").stdout


@pytest.mark.parametrize(
    ("kind", "channels", "stored"),
    [
        ("YUV420SP_U8", 3, [2, 15, 12, 1]),
        ("RGB888_U8", 3, [2, 10, 12, 3]),
        ("XRGB8888_U8", 4, [2, 10, 12, 4]),
        ("YUV400_U8", 1, [2, 10, 12, 1]),
    ],
)
def test_a_static_input_reports_its_source(tmp_path, kind, channels, stored):
    settings = {"input_format": kind, "src_image_size_w": 12, "src_image_size_h": 10, "crop": True}
    with load(tmp_path, identity([2, 1, 6, 8]), settings) as model:
        dims = IODims()
        call("aclmdlGetInputDimsV2", model.desc, 0, byref(dims))
        assert (model.names("Input"), model.dtype("Input", 0)) == (["x"], np.uint8)
        assert (model.dims("Input", 0), dims.dims[: dims.count]) == ([2, 10, 12, channels], stored)
        assert size("aclmdlGetInputSizeByIndex", model.desc, 0) == np.prod(stored)
        assert size("aclmdlGetInputFormat", model.desc, 0) == 1
        error = refusal(model.run, np.zeros(np.prod(stored) - 1, np.uint8))
        assert error.code == GE_FAILURE and f"needs {np.prod(stored)} bytes" in str(error)


class AippDims(Structure):
    _fields_ = (("source", IODims), ("source_bytes", c_size_t), ("result", IODims), ("result_bytes", c_size_t))


class AippInfo(Structure):
    _fields_ = (
        ("geometry", c_int32 * 16),
        ("switches", c_byte * 4),
        ("integers", c_int32 * 19),
        ("floats", c_float * 8),
        ("format_and_type", c_int32 * 2),
        ("rank", c_size_t),
        ("count", c_size_t),
        ("shapes", AippDims * 128),
        ("extension", c_void_p),
    )


def shapes_of(model, index=0):
    info = AippInfo()
    call("aclmdlGetFirstAippInfo", model.id, index, byref(info))
    return info, [
        (each.source.dims[:4], each.source_bytes, each.result.dims[:4], each.result_bytes)
        for each in info.shapes[: info.count]
    ]


def aipp_type(model, index):
    kind, attached = c_int(), c_size_t()
    call("aclmdlGetAippType", model.id, index, byref(kind), byref(attached))
    return kind.value, attached.value


def test_static_with_batch_gears(tmp_path):
    settings = NV12 | {"crop": True, "load_start_pos_w": 2, "crop_size_w": 5, "crop_size_h": 4, "padding": True}
    settings |= {"top_padding_size": 1, "right_padding_size": 2, "mean_chn_2": 7, "var_reci_chn_1": 0.5}
    flags = ["--input_shape=x:-1,3,5,7", "--dynamic_batch_size=1,4,2"]
    with load(tmp_path, identity(["n", 3, 5, 7]), settings, *flags) as model:
        for batch in (2, 4, 1):
            images = random_images(settings, batch)
            assert_close(model.run(images, batch=batch)[0], [reference(image, settings) for image in images])
        info, shapes = shapes_of(model)
        assert shapes == [([n, 6, 8, 3], n * 72, [n, 3, 5, 7], n * 420) for n in (1, 4, 2)]
        assert info.geometry[:] == [1, 8, 6, 1, 2, 0, 5, 4, 0, 0, 0, 1, 0, 2, 1, 0]
        assert info.integers[:] == [298, 516, 0, 298, -100, -208, 298, 0, 409, *[16, 128, 128] * 2, 0, 0, 7, 0]
        assert (info.switches[:], info.floats[:], info.rank) == ([1, 0, 0, 0], [0, 0, 0, 0, 1, 0.5, 1, 1], 4)
        assert [aipp_type(model, index) for index in range(2)] == [(1, NO_INDEX), (0, NO_INDEX)]
        assert refusal(aipp_type, model, 2).code == INVALID_PARAM
        assert refusal(shapes_of, model, 1).code == AIPP_NOT_EXIST


@pytest.mark.parametrize("dynamic", [False, True])
def test_image_size_gears(tmp_path, dynamic):
    common = {"input_format": "YUV420SP_U8", "csc_switch": True}
    flags = ["--input_shape=x:1,3,-1,-1", "--dynamic_image_size=4,6;10,8"]
    with load(tmp_path, identity([1, 3, "h", "w"]), DYNAMIC if dynamic else common, *flags) as model:
        assert size("aclmdlGetInputSizeByIndex", model.desc, 0) == (20000 if dynamic else 120)
        for height, width in [(4, 6), (10, 8)]:
            settings = common | {"src_image_size_w": width, "src_image_size_h": height}
            with Datasets(model, image := random_images(settings)) as run:
                run.set("aclmdlSetDynamicHWSize", model.count("Input") - 1, height, width)
                if dynamic:
                    run.set_aipp(0, common | {"src_image_size_w": 8, "src_image_size_h": 10})
                run.execute()
                assert_close(run.result([3, height, width]), reference(image[0], settings))


def test_dynamic_settings_change_between_runs_and_images(tmp_path):
    draw = random.Random(2)
    with load(tmp_path, identity([2, 3, 9, 21]), DYNAMIC) as model:
        assert model.names("Input") == ["x", "ascend_dynamic_aipp_data"]
        assert [model.dims("Input", index) for index in range(2)] == [[2, -1, -1, -1], [256]]
        assert [aipp_type(model, index) for index in range(2)] == [(2, 1), (3, NO_INDEX)]
        for kind in ["YUV420SP_U8", "XRGB8888_U8", "RGB888_U8"] * 4:
            first = random_settings(draw, kind, 9, 21)
            second = first | {"load_start_pos_w": 0, "load_start_pos_h": 0, "mean_chn_1": 3, "var_reci_chn_0": 2}
            with Datasets(model, images := random_images(first, 2)) as run:
                with parameters(first, second) as made:
                    run.set("aclmdlSetInputAIPP", 1, made)
                for execute in (run.execute, run.execute_async):
                    execute()
                    assert_close(run.result([2, 3, 9, 21]), [reference(images[0], first), reference(images[1], second)])


def test_two_dynamic_inputs_with_batch_gears(tmp_path):
    source = make_model([node("Sub", "a b", "y")], {name: ["n", 3, 6, 8] for name in "ab"})
    flag = config_flag(tmp_path / "aipp.cfg", DYNAMIC, DYNAMIC | {"related_input_rank": 1})
    om = compile_model(source, tmp_path / "m", flag, "--input_shape=a:-1,3,6,8;b:-1,3,6,8", "--dynamic_batch_size=1,3")
    rgb = NV12 | {"input_format": "RGB888_U8"}
    first, second = random_images(NV12), random_images(rgb)
    with Model(om) as model, Datasets(model, first, second) as run:
        extras = ["ascend_mbatch_shape_data", "ascend_dynamic_aipp_data", "ascend_dynamic_aipp_data_1"]
        assert model.names("Input")[2:] == extras
        assert refusal(run.set_aipp, 0, NV12).code == INVALID_PARAM
        with parameters(*[NV12] * 3) as made:
            assert refusal(run.set, "aclmdlSetInputAIPP", 2, made).code == INVALID_PARAM
            run.set("aclmdlSetInputAIPP", 3, made)
        run.set_aipp(1, *[rgb] * 3)
        assert "needs 216 bytes" in str(refusal(run.execute))
        run.set("aclmdlSetDynamicBatchSize", 2, 1)
        run.execute()
        assert_close(run.result([3, 6, 8]), reference(first[0], NV12) - reference(second[0], rgb))


def test_a_file_of_the_first_release_keeps_its_gear_input_last():
    images = random_images(NV12)
    with Model(Path(__file__).parents[1] / "data/version1_aipp.om") as model, Datasets(model, images) as run:
        assert model.names("Input") == ["x", "ascend_dynamic_aipp_data", "ascend_mbatch_shape_data"]
        run.set_aipp(0, NV12, NV12)
        run.set("aclmdlSetDynamicBatchSize", 2, 1)
        run.execute()
        assert_close(run.result([3, 6, 8]), -reference(images[0], NV12))


def test_dynamic_settings_give_a_ranged_input_its_shape(tmp_path):
    with load(tmp_path, identity(["n", 3, "h", "w"]), DYNAMIC, "--input_shape=x:1~2,3,2~10,-1") as model:
        for batch, height in [(1, 6), (2, 10)]:
            settings = NV12 | {"src_image_size_h": height}
            with Datasets(model, images := random_images(settings, batch)) as run:
                run.set_aipp(0, *[settings] * batch)
                run.execute()
                assert_close(run.result([batch, 3, height, 8]), [reference(image, settings) for image in images])
                run.set_aipp(0, NV12 | {"src_image_size_h": 12})
                assert "outside the compiled" in str(refusal(run.execute))


def test_dynamic_refusals(tmp_path):
    crop = {"crop": True, "crop_size_w": 8, "crop_size_h": 6}
    causes = [
        ([NV12 | {"src_image_size_w": 9}], "9 is odd"),
        ([NV12 | crop | {"src_image_size_w": 10, "load_start_pos_w": 1}], "1 is odd"),
        ([NV12 | {"input_format": "YUV400_U8"}], "no colour"),
        ([NV12 | crop | {"load_start_pos_h": 2}], "does not lie within"),
        ([NV12 | {"src_image_size_w": 10}], "does not scale"),
        ([NV12, NV12 | crop | {"crop_size_w": 4}], "image 1 ends up 4 wide"),
        ([NV12 | crop | {"src_image_size_w": 4096}], "over max_src_image_size"),
        ([NV12, NV12], "batch is 2"),
        ([NV12 | {"src_image_size_w": 4098}], "outside 2 to 4096"),
        ([NV12 | {"rbuv_swap_switch": 2}], "outside 0 to 1"),
        ([NV12 | {"matrix_r1c1": 32677}], "cscMatrix"),
        ([NV12 | crop | {"crop_size_h": 0}], "cropSizeH"),
        ([NV12 | {"padding": True, "left_padding_size": 33}], "outside 0 to 32"),
        ([NV12 | {"mean_chn_3": 256}], "dtcPixelMean"),
        ([NV12 | {"min_chn_0": -1}], "dtcPixelMin"),
        ([NV12 | {"var_reci_chn_0": np.nan}], "dtcPixelVarReci"),
    ]
    with load(tmp_path, identity([1, 3, 6, 8]), DYNAMIC) as model, Datasets(model) as run, parameters(NV12) as made:
        assert "holds no AIPP parameters" in str(refusal(run.execute))
        for images, cause in causes:
            error = refusal(run.set_aipp, 0, *images)
            assert error.code == INVALID_PARAM and cause in str(error)
        assert refusal(run.set, "aclmdlSetInputAIPP", 0, made).code == INVALID_PARAM
        assert refusal(run.set, "aclmdlSetAIPPByInputIndex", 1, made).code == FAILURE
        assert refusal(call, "aclmdlSetAIPPCropParams", made, 0, 0, 0, 0, 0, 1).code == INVALID_PARAM
        with Datasets(model, random_images(NV12), np.zeros(159, np.uint8)) as short:
            assert refusal(short.set, "aclmdlSetInputAIPP", 1, made).code == LENGTH_INVALID
        call("aclmdlSetAIPPScfParams", made, 1, 16, 16, 16, 16, 0)
        assert "does not scale" in str(refusal(run.set, "aclmdlSetInputAIPP", 1, made))
        call("aclmdlSetAIPPInputFormat", made, 8)
        assert "input_format" in str(refusal(run.set, "aclmdlSetInputAIPP", 1, made))
    assert not pointer("aclmdlCreateAIPP", 0)
    call("aclmdlGetAippDataSize", 3, byref(data_size := c_size_t()))
    assert data_size.value == 352

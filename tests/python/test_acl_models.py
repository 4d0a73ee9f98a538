"""`import acl`: models, pictures, and the two examples."""

import io
import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import acl
from harness import compile_model, make_model, node, random_array
from harness.pyacl import DEVICE_TO_HOST, HOST_TO_DEVICE, ok, own_context, run_python

ROOT = Path(__file__).parents[2]
DATA = ROOT / "c_examples/data"
GEAR_INPUT = "ascend_mbatch_shape_data"
NV12 = 1


@pytest.fixture(autouse=True)
def context():
    with own_context():
        yield


@pytest.fixture
def relu(tmp_path):
    def compiled(shape, *flags):
        model = make_model([node("Relu", "x", "y")], {"x": [None] * len(shape)})
        return compile_model(model, tmp_path / "relu", f"--input_shape=x:{','.join(map(str, shape))}", *flags)

    return compiled


def described(model):
    desc = acl.mdl.create_desc()
    assert acl.mdl.get_desc(desc, model) == 0
    return desc


def dataset_of(*sizes):
    dataset = acl.mdl.create_dataset()
    addresses = [ok(acl.rt.malloc(size, 0)) for size in sizes]
    for address, size in zip(addresses, sizes, strict=True):
        assert acl.mdl.add_dataset_buffer(dataset, acl.create_data_buffer(address, size)) == (dataset, 0)
    return dataset, addresses[0]


def upload(device, data):
    size = memoryview(data).nbytes
    ok(acl.rt.memcpy(device, size, acl.util.bytes_to_ptr(data), size, HOST_TO_DEVICE))


def download(device, size):
    data = bytes(size)
    ok(acl.rt.memcpy(acl.util.bytes_to_ptr(data), size, device, size, DEVICE_TO_HOST))
    return data


@pytest.mark.parametrize("as_path", [str, bytes])
def test_a_static_model_loaded_by_configuration(relu, as_path):
    config = acl.mdl.create_config_handle()
    for option, value in [(1, 1), (2, as_path(relu([2, 3]))), (0, 3)]:
        ok(acl.mdl.set_config_opt(config, option, value))
    model = ok(acl.mdl.load_with_config(config))
    ok(acl.mdl.destroy_config_handle(config))
    desc = described(model)
    assert acl.mdl.get_input_dims(desc, 0) == ({"name": "x", "dimCount": 2, "dims": [2, 3]}, 0)
    assert acl.mdl.get_input_name_by_index(desc, 0) == "x"
    assert acl.mdl.get_dynamic_batch(desc) == ({"batchCount": 0, "batch": []}, 0)
    assert acl.mdl.get_input_dynamic_dims(desc, -1, 0) == ([], 0)
    ok(acl.mdl.unload(model))


def test_image_size_gears(relu):
    image = relu([1, 3, -1, -1], "--dynamic_image_size=2,4;8,6", "--input_format=NCHW").read_bytes()
    model = ok(acl.mdl.load_from_mem(acl.util.bytes_to_ptr(image), len(image)))
    assert acl.mdl.get_dynamic_hw(described(model), -1) == ({"hwCount": 2, "hw": [[2, 4], [8, 6]]}, 0)
    ok(acl.mdl.unload(model))


def test_dims_gears_go_out_and_back_in_as_dicts(relu):
    model = ok(acl.mdl.load_from_file(relu([-1, -1], "--dynamic_dims=1,2;3,4", "--input_format=ND")))
    desc = described(model)
    gears = ok(acl.mdl.get_input_dynamic_dims(desc, -1, ok(acl.mdl.get_input_dynamic_gear_count(desc, -1))))
    assert [gear["dims"] for gear in gears] == [[1, 2], [3, 4]]

    inputs, source = dataset_of(*(acl.mdl.get_input_size_by_index(desc, index) for index in range(2)))
    outputs, result = dataset_of(48)
    x = random_array(3, 4)
    upload(source, x)
    ok(acl.mdl.set_input_dynamic_dims(model, inputs, ok(acl.mdl.get_input_index_by_name(desc, GEAR_INPUT)), gears[1]))
    ok(acl.mdl.execute(model, inputs, outputs))
    assert ok(acl.mdl.get_cur_output_dims(desc, 0))["dims"] == [3, 4]
    assert download(result, 48) == np.maximum(x, 0).tobytes()
    ok(acl.mdl.unload(model))


def test_a_range_model(relu):
    model = ok(acl.mdl.load_from_file(relu(["1~8"])))
    (inputs, _), (outputs, _) = dataset_of(32), dataset_of(32)
    assert acl.mdl.set_dataset_tensor_desc(inputs, acl.create_tensor_desc(0, [5], 2), 0) == (inputs, 0)
    ok(acl.mdl.execute(model, inputs, outputs))
    assert acl.get_tensor_desc_dim_v2(acl.mdl.get_dataset_tensor_desc(outputs, 0), 0) == (5, 0)
    ok(acl.mdl.unload(model))


def test_aipp_info(relu, tmp_path):
    config = tmp_path / "aipp.cfg"
    config.write_text("aipp_op { aipp_mode: static input_format: RGB888_U8 src_image_size_w: 16 src_image_size_h: 8 }")
    model = ok(acl.mdl.load_from_file(relu([1, 3, 8, 16], f"--insert_op_conf={config}")))
    info = ok(acl.mdl.get_first_aipp_info(model, 0))
    assert (info["srcImageSizeW"], info["shapeCount"], len(info["outDims"])) == (16, 1, 1)
    assert info["outDims"][0]["srcSize"] == 8 * 16 * 3
    assert info["outDims"][0]["srcDims"]["dims"] == [1, 8, 16, 3]
    ok(acl.mdl.unload(model))


def run_once(path, before=lambda model: None, after=lambda model: None):
    model = ok(acl.mdl.load_from_file(path))
    before(model)
    ok(acl.mdl.execute(model, dataset_of(24)[0], dataset_of(24)[0]))
    after(model)
    ok(acl.mdl.unload(model))


def test_profiling(relu, tmp_path):
    ok(acl.prof.init(str(tmp_path)))
    config = acl.prof.create_config([0], 0, 0, 3)
    ok(acl.prof.start(config))
    run_once(relu([2, 3]))
    ok(acl.prof.stop(config))
    ok(acl.prof.destroy_config(config))
    ok(acl.prof.finalize())
    (summary,) = tmp_path.rglob("op_summary.csv")
    assert "Relu" in summary.read_text()


def test_subscribing_takes_a_file_descriptor(relu):
    reader, writer = os.pipe()
    config = acl.prof.create_subscribe_config(1, 0, writer)
    run_once(
        relu([2, 3]),
        before=lambda model: ok(acl.prof.model_subscribe(model, config)),
        after=lambda model: ok(acl.prof.model_unsubscribe(model)),
    )
    ok(acl.prof.destroy_subscribe_config(config))
    record = os.read(reader, ok(acl.prof.get_op_desc_size()))
    os.close(reader)
    assert acl.prof.get_op_type(acl.util.bytes_to_ptr(record), len(record), 0) == ("Relu", 0)


def test_a_dump_callback_gets_chunks_as_dicts(relu, tmp_path):
    chunks, config = [], tmp_path / "dump.json"
    config.write_text(json.dumps({"dump": {"dump_path": str(tmp_path), "dump_list": [{}]}}))

    def receive(chunk, size):
        chunks.append((chunk["fileName"], acl.util.ptr_to_bytes(chunk["dataBuf"], chunk["bufLen"])))

    ok(acl.dump_reg_callback(receive, 0))
    ok(acl.mdl.init_dump())
    ok(acl.mdl.set_dump(config))
    run_once(relu([2, 3]))
    ok(acl.mdl.finalize_dump())
    acl.dump_unreg_callback()
    assert any("Relu" in name and data for name, data in chunks), chunks


def describe_picture(picture, width, height):
    size = width * height * 3 // 2
    fields = {"data": ok(acl.media.dvpp_malloc(size)), "size": size, "format": NV12}
    fields |= {"width": width, "height": height, "width_stride": width, "height_stride": height}
    for name, value in fields.items():
        ok(getattr(acl.media, f"dvpp_set_pic_desc_{name}")(picture, value))
    return picture


def test_decode_crop_and_encode():
    media, file = acl.media, io.BytesIO()
    Image.fromarray(np.repeat(np.uint8([[[40] * 3] * 64 + [[200] * 3] * 64]), 64, axis=0)).save(file, "JPEG")
    jpeg = file.getvalue()
    assert media.dvpp_jpeg_get_image_info(acl.util.bytes_to_ptr(jpeg), len(jpeg)) == (128, 64, 3, 0)

    channel, stream = media.dvpp_create_channel_desc(), ok(acl.rt.create_stream())
    ok(media.dvpp_set_channel_desc_param(channel, 4, 256))
    assert media.dvpp_get_channel_desc_param(channel, 4) == (256, 0)
    ok(media.dvpp_create_channel(channel))
    compressed = ok(media.dvpp_malloc(1 << 16))
    upload(compressed, jpeg)
    sources, crops = media.dvpp_create_batch_pic_desc(1), media.dvpp_create_batch_pic_desc(2)
    decoded = describe_picture(media.dvpp_get_pic_desc(sources, 0), 128, 64)
    _, right = (describe_picture(media.dvpp_get_pic_desc(crops, index), 64, 64) for index in range(2))
    areas = [media.dvpp_create_roi_config(left, left + 63, 0, 63) for left in (0, 64)]
    ok(media.dvpp_jpeg_decode_async(channel, compressed, len(jpeg), decoded, stream))
    ok(acl.rt.synchronize_stream(stream))
    assert media.dvpp_vpc_batch_crop_async(channel, sources, [2], crops, areas[:1], stream)[1] != 0
    assert media.dvpp_vpc_batch_crop_async(channel, sources, [2], crops, areas, stream) == (crops, 0)

    # As in the vendor's samples, the length arrives inside a bytes object.
    config, length = media.dvpp_create_jpege_config(), np.uint32(1 << 16).tobytes()
    ok(media.dvpp_set_jpege_config_level(config, 90))
    ok(media.dvpp_jpeg_encode_async(channel, right, compressed, acl.util.bytes_to_ptr(length), config, stream))
    ok(acl.rt.synchronize_stream(stream))
    encoded = Image.open(io.BytesIO(download(compressed, int.from_bytes(length, "little"))))
    np.testing.assert_allclose(encoded, np.full((64, 64, 3), 200), atol=3)
    ok(media.dvpp_destroy_channel(channel))


def test_the_classifier(tmp_path):
    model = compile_model(DATA / "digits.onnx", tmp_path / "digits")
    done = run_python(ROOT / "python/examples/classify.py", model, DATA / "digit.pgm")
    assert (done.returncode, done.stdout[:8]) == (0, "class 7,"), done.stderr


def test_the_server(tmp_path):
    flags = "--input_shape=picture:-1,1,28,28", "--dynamic_batch_size=1,2,4,8"
    model = compile_model(DATA / "digits.onnx", tmp_path / "batched", *flags)
    done = run_python(ROOT / "python/examples/serve.py", model, DATA / "digit.pgm", "--requests=19")
    assert (done.returncode, done.stdout.partition("\n")[0]) == (0, "19 answers of class 7"), done.stderr

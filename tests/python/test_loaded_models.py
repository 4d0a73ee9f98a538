"""A loaded model depends on neither its files nor the bytes that it was given."""

import shutil
from ctypes import byref, c_char_p, c_size_t, c_uint32, c_void_p

import numpy as np
import onnx
import pytest

from harness import AclError, Model, call, compile_model, make_model, node, softacl
from harness.client import HOST_TO_DEVICE, pointer

RANGE = "--input_shape=x:1~8"
LAST_ROW = np.int64([999])
LOAD_TYPE, PATH, LOAD_FROM_FILE = 1, 2, 1


class Adopted(Model):
    """A model that the test has loaded itself."""

    def __init__(self, model_id):
        self.id, self.desc = model_id, pointer("aclmdlCreateDesc")
        call("aclmdlGetDesc", self.desc, model_id)


def lookup(value):
    """Gives `value` squared for every id."""
    constants = {"table": np.full((1000, 64), value, np.float32), "w": np.full((64, 64), value / 64, np.float32)}
    nodes = [node("Gather", "table x", "rows"), node("MatMul", "rows w", "y")]
    return make_model(nodes, {"x": (np.int64, [1])}, constants=constants)


def build(folder, value, *flags):
    folder.mkdir()
    return compile_model(lookup(value), folder / "m", *flags)


def spoil(folder, cut):
    """Writes into each file where it lies, as `cp` does."""
    for path in filter(lambda path: path.is_file(), folder.rglob("*")):
        path.write_bytes(b"" if cut else b"\x40" * path.stat().st_size)


def assert_gives(model, value, **options):
    np.testing.assert_array_equal(model.run(LAST_ROW, **options)[0], np.full((1, 64), value**2))


@pytest.mark.parametrize("cut", [False, True])
@pytest.mark.parametrize("weights", ["--external_weight=0", "--external_weight=1"])
@pytest.mark.parametrize("shapes", [[], [RANGE], ["--input_shape=x:-1", "--dynamic_batch_size=1,2"]])
def test_files_may_be_overwritten_after_the_load(tmp_path, shapes, weights, cut):
    om, options = build(tmp_path / "live", 2, *shapes, weights), {"batch": 1} if len(shapes) == 2 else {}
    shutil.copytree(om.parent, tmp_path / "intact")
    with Model(om) as model:
        spoil(om.parent, cut)
        assert_gives(model, 2, **options)
        with Model(tmp_path / "intact/m.om") as other:
            assert_gives(other, 2, **options)


def test_a_later_load_sees_the_new_file(tmp_path):
    old, new = build(tmp_path / "old", 2, RANGE), build(tmp_path / "new", 4, RANGE)
    with Model(old) as first:
        shutil.copyfile(new, old)
        with Model(old) as second:
            assert_gives(second, 4)
        assert_gives(first, 2)


@pytest.mark.parametrize("external", [False, True])
def test_onnx_files_may_be_overwritten_after_the_load(tmp_path, external):
    onnx.save(lookup(2), tmp_path / "m.onnx", save_as_external_data=external)
    model_id = c_uint32()
    call("softaclModelLoadOnnx", bytes(tmp_path / "m.onnx"), (c_char_p * 1)(RANGE.encode()), 1, None, byref(model_id))
    with Adopted(model_id) as model:
        spoil(tmp_path, cut=False)
        assert_gives(model, 2)


def test_a_bundle_may_be_overwritten_before_its_members_load(tmp_path):
    bundle, bundle_id, model_id = tmp_path / "bundle.om", c_uint32(), c_uint32()
    softacl("bundle", "--output", bundle, build(tmp_path / "member", 2)).check_returncode()
    call("aclmdlBundleInitFromFile", bytes(bundle), None, 0, byref(bundle_id))
    spoil(tmp_path, cut=True)
    call("aclmdlBundleLoadModel", bundle_id, 0, byref(model_id))
    member = Adopted(model_id)
    assert_gives(member, 2)
    call("aclmdlDestroyDesc", member.desc)
    call("aclmdlBundleUnload", bundle_id)


def test_supplied_weights_may_be_overwritten_after_the_load(tmp_path):
    om = build(tmp_path / "live", 2, RANGE, "--external_weight=2")
    weights = (om.parent / "weight/m_weight_combined").read_bytes()
    block, model_id, config, path = c_void_p(), c_uint32(), pointer("aclmdlCreateConfigHandle"), c_char_p(bytes(om))
    call("aclrtMalloc", byref(block), len(weights), 0)
    call("aclrtMemcpy", block, len(weights), weights, len(weights), HOST_TO_DEVICE)
    call("aclmdlSetConfigOpt", config, LOAD_TYPE, byref(c_size_t(LOAD_FROM_FILE)), 8)
    call("aclmdlSetConfigOpt", config, PATH, byref(path), 8)
    call("aclmdlSetExternalWeightAddress", config, b"m_weight_combined", block, len(weights))
    call("aclmdlLoadWithConfig", config, byref(model_id))
    with Adopted(model_id) as model:
        call("aclrtMemset", block, len(weights), 0x40, len(weights))
        assert_gives(model, 2)
    call("aclmdlDestroyConfigHandle", config)
    call("aclrtFree", block)


def test_a_chunk_refuses_a_variant_whose_weights_have_changed(tmp_path):
    large, small = build(tmp_path / "large", 2, "--input_shape=x:4"), build(tmp_path / "small", 2)
    paths, chunk = [c_char_p(bytes(each)) for each in (large, small)], c_void_p()
    variants = (c_size_t * 4)(4, c_size_t.from_buffer(paths[0]).value, 1, c_size_t.from_buffer(paths[1]).value)
    call("softaclChunkCreate", variants, 2, 4, 0, byref(chunk))
    call("softaclChunkInitialize", chunk)
    build(tmp_path / "new", 4).replace(small)
    with pytest.raises(AclError, match="have changed"):
        call("softaclChunkSwap", chunk, 1)
    call("softaclChunkDestroy", chunk)

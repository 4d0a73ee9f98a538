"""The AIPP configuration file: its spellings, and how its mistakes are reported."""

import numpy as np
import pytest

from harness import AtcError, Model, compile_model, make_model, node

HEAD = "aipp_op {\naipp_mode: static\ninput_format: YUV420SP_U8\n"
SIZED = HEAD + "src_image_size_w: 12\nsrc_image_size_h: 10\n"
DYNAMIC = "aipp_op { aipp_mode: dynamic max_src_image_size: 99 }\n"
IMAGE_GEARS = ["--input_shape=x:1,3,-1,-1", "--dynamic_image_size=6,8;4,4"]


def compile_with(tmp_path, text, *flags):
    (tmp_path / "aipp.cfg").write_bytes(text if isinstance(text, bytes) else text.encode())
    source = make_model([node("Mul", "x k", "y")], {"x": [1, 3, 6, 8], "k": [1]})
    return compile_model(source, tmp_path / "m", f"--insert_op_conf={tmp_path / 'aipp.cfg'}", *flags)


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffaipp_op {\r\n\taipp_mode : static\r\n input_format : RGB888_U8\r\nmean_chn_0 :16\r\nmin_chn_0:0.5\r\n}",
        "aipp_op:{aipp_mode:static,input_format:RGB888_U8;mean_chn_0:0x10 min_chn_0:5e-1f}#end",
        "# 均值\raipp_op\r<\rmin_chn_0: .5 # 最小\rmean_chn_0: 16 input_format:\rRGB888_U8 aipp_mode: static>".encode(
            "gbk"
        ),
        "aipp_op { aipp_mode: static input_format: RGB888_U8 min_chn_0: 16.5 crop: False load_start_pos_w: 9999 "
        "matrix_r0c0: 99999 left_padding_size: 99 resize: false resize_output_w: 2 cpadding_value: 0.0 }",
    ],
)
def test_spellings(tmp_path, text):
    with Model(compile_with(tmp_path, text)) as model:
        (found,) = model.run(np.full(144, 20, np.uint8), np.ones(1, np.float32))
    assert found[0, :, 5, 7].tolist() == [3.5, 20, 20]


@pytest.mark.parametrize(
    ("text", "flags", "cause"),
    [
        ("# nothing\n", [], "line 1: the file has no aipp_op block"),
        (HEAD.encode("utf-16"), [], "line 1: aipp_op: its closing '}' is missing"),
        (HEAD, [], "line 1: aipp_op: its closing '}' is missing"),
        (HEAD + "crop true\n}", [], "line 4: crop: expected ':'"),
        (HEAD + "mean_0: 1\n}", [], "line 4: mean_0: there is no such field"),
        (HEAD + "aipp_mode: static\n}", [], "line 4: aipp_mode: line 2 sets it already"),
        (HEAD + "mean_chn_0: 123.675\n}", [], "line 4: mean_chn_0: it cannot be 123.675"),
        (HEAD + "\n\nmean_chn_1: 256\n}", [], "line 6: mean_chn_1: 256 is outside 0 to 255"),
        (HEAD + "var_reci_chn_0: nan\n}", [], "line 4: var_reci_chn_0: NaN is outside"),
        (HEAD + "csc_switch: true\nmatrix_r2c1: 32677\n}", [], "line 5: matrix_r2c1"),
        (HEAD + "crop: true\n}", [], "line 1: src_image_size_w: it must be set"),
        (HEAD + "src_image_size_h: 7\n}", [], "line 4: src_image_size_h: 7 is odd"),
        (HEAD + "related_input_rank: 2\n}", [], "line 4: related_input_rank: it names no input"),
        (HEAD + "related_input_rank: 1\n}", [], "needs an input with four dims"),
        (HEAD + "}\n" + HEAD + "}", [], "line 5: related_input_rank: an earlier block"),
        (HEAD + "}\n" + DYNAMIC, [], "line 5: aipp_mode: one file cannot mix"),
        (SIZED + "}", [], "line 4: src_image_size_w: after crop and padding the image is 12 wide and 10 high"),
        (SIZED + "crop: true\nload_start_pos_w: 3\n}", [], "line 7: load_start_pos_w: 3 is odd"),
        (SIZED + "crop: true\nload_start_pos_h: 6\ncrop_size_h: 6\n}", [], "line 8: crop_size_h: a crop of 6 from 6"),
        (SIZED + "crop: true\npadding: true\n}", [], "crop_size_w: it must be set"),
        (SIZED + "padding: true\ntop_padding_size: 33\n}", [], "line 7: top_padding_size"),
        (SIZED + "}", IMAGE_GEARS, "line 4: src_image_size_w: it must be 0"),
        (SIZED + "crop: true\n}", IMAGE_GEARS, "line 6: crop: it must be off"),
        (HEAD + "}", [IMAGE_GEARS[0], "--dynamic_image_size=6,8;5,5"], "5 is odd"),
        (HEAD + "}", ["--input_shape=x:1~2,3,6,8"], "only dynamic AIPP allows"),
        (HEAD + "}", ["--input_format=NHWC"], "1 or 3 channels"),
        (DYNAMIC, ["--input_shape=x:-1,3,6,8", "--dynamic_dims=1;2"], "cannot be combined with --dynamic_dims"),
        ("aipp_op { input_format: RGB888_U8 }", [], "aipp_mode: it is required"),
        ("aipp_op { aipp_mode: static }", [], "input_format: static AIPP needs it"),
        ("aipp_op { aipp_mode: dynamic }", [], "max_src_image_size: dynamic AIPP needs it"),
        ("aipp_op { aipp_mode: static input_format: NV12 }", [], "it takes YUV420SP_U8"),
        ("aipp_op { aipp_mode: static input_format: YUV400_U8 csc_switch: true }", [], "csc_switch: YUV400_U8"),
        pytest.param("#" * (2 << 20), [], "over the limit", id="huge"),
    ],
)
def test_mistakes_name_the_line_and_the_field(tmp_path, text, flags, cause):
    with pytest.raises(AtcError) as raised:
        compile_with(tmp_path, text, *flags)
    assert "E10052" in str(raised.value) and cause in str(raised.value)


def test_an_input_cannot_be_both_an_image_and_float16(tmp_path):
    with pytest.raises(AtcError, match="E10034"):
        compile_with(tmp_path, HEAD + "}", "--input_fp16_nodes=x")

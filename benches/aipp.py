"""The time that AIPP adds to an image model, such as resnet18, whose only input is float32 [n, 3, h, w].

make toolkit PROFILE=release venv && PYTHONPATH=tests/python build/venv/bin/python benches/aipp.py MODEL.onnx [FLAG...]
"""

import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from harness import Model, compile_model, make_model, node
from harness.aipp import Datasets, Settings, config_flag, random_images, reference

ROUNDS = 60
MARGIN = 32
NORMALISED = {"min_chn_0": 124, "min_chn_1": 116, "min_chn_2": 104} | {f"var_reci_chn_{i}": 0.017 for i in range(3)}
CASES = [("YUV420SP_U8", "static"), ("RGB888_U8", "static"), ("XRGB8888_U8", "static"), ("YUV420SP_U8", "dynamic")]


def seconds(run: Datasets) -> float:
    start = time.perf_counter()
    run.execute()
    return time.perf_counter() - start


def medians(plain: Datasets, with_aipp: Datasets) -> tuple[float, float]:
    """The plain time, and what AIPP adds. The runs alternate, so that both see the same load."""
    pairs = [(seconds(plain), seconds(with_aipp)) for _ in range(ROUNDS)]
    return statistics.median(first for first, _ in pairs), statistics.median(second - first for first, second in pairs)


def measure(source: Path, flags: list[str], settings: Settings, mode: str) -> tuple[float, float]:
    with ExitStack() as cleanup:
        folder = Path(cleanup.enter_context(tempfile.TemporaryDirectory()))
        plain = cleanup.enter_context(Model(compile_model(source, folder / "plain", *flags)))
        batch = plain.dims("Input", 0)[0]
        images = random_images(settings, batch)
        flag = config_flag(folder / "aipp.cfg", {**settings, "aipp_mode": mode, "max_src_image_size": images.nbytes})
        with_aipp = cleanup.enter_context(Model(compile_model(source, folder / "aipp", flag, *flags)))
        tensor = np.array([reference(image, settings) for image in images])
        runs = [cleanup.enter_context(Datasets(*each)) for each in ((plain, tensor), (with_aipp, images))]
        if mode == "dynamic":
            runs[1].set_aipp(0, *[settings] * batch)
        return medians(*runs)


def main() -> None:
    source, flags = Path(sys.argv[1]), sys.argv[2:]
    with tempfile.TemporaryDirectory() as folder:
        with Model(compile_model(source, Path(folder, "model"), *flags)) as model:
            *_, height, width = shape = model.dims("Input", 0)
        # Beside a model that does next to nothing, the pass stands clear of the noise.
        trivial = Path(folder, "trivial.onnx")
        trivial.write_bytes(make_model([node("GlobalMaxPool", "x", "y")], {"x": shape}).SerializeToString())
        window = {"crop": True, "crop_size_w": width, "crop_size_h": height, "csc_switch": True, **NORMALISED}
        print(f"{'model, ms':>10} {'added':>8} {'pass, us':>9} {'share':>8}")
        for kind, mode in CASES:
            sizes = {"src_image_size_w": width + MARGIN, "src_image_size_h": height + MARGIN}
            settings = {"input_format": kind, **sizes, **window}
            (plain, added), (_, alone) = measure(source, flags, settings, mode), measure(trivial, [], settings, mode)
            print(f"{plain * 1e3:10.2f} {added / plain:8.1%} {alone * 1e6:9.0f} {alone / plain:8.1%}  {mode} {kind}")


if __name__ == "__main__":
    main()

"""Classifies a picture of a digit. Nearly every program that uses `acl` has these five steps.

atc --model=c_examples/data/digits.onnx --framework=5 --output=digits --soc_version=Ascend910B1
python3 python/examples/classify.py digits.om c_examples/data/digit.pgm
"""

import argparse
from array import array

import acl
from common import DEVICE_TO_HOST, HOST_TO_DEVICE, best_class, check, create_dataset, destroy_dataset, read_picture


def main() -> None:
    parser = argparse.ArgumentParser(description="Classifies a picture of a digit.")
    parser.add_argument("model", help="the .om file")
    parser.add_argument("picture", help="a binary PGM of 28 x 28 pixels")
    arguments = parser.parse_args()
    pixels = read_picture(arguments.picture)

    # 1. Start the runtime, and give this thread a device. Errors are returned, never raised.
    check(acl.init())
    check(acl.rt.set_device(0))

    # 2. Load the model that atc compiled. Out parameters come back in a tuple, before the error code.
    model, ret = acl.mdl.load_from_file(arguments.model)
    check(ret)
    desc = acl.mdl.create_desc()
    check(acl.mdl.get_desc(desc, model))
    input_size, output_size = acl.mdl.get_input_size_by_index(desc, 0), acl.mdl.get_output_size_by_index(desc, 0)

    # 3. Allocate device memory. Addresses and handles are plain integers.
    inputs, (picture,) = create_dataset([input_size])
    outputs, (result,) = create_dataset([output_size])

    # 4. Copy in, run, copy out.
    probabilities = array("f", bytes(output_size))
    check(acl.rt.memcpy(picture, input_size, acl.util.bytes_to_ptr(pixels), len(pixels), HOST_TO_DEVICE))
    check(acl.mdl.execute(model, inputs, outputs))
    check(acl.rt.memcpy(acl.util.bytes_to_ptr(probabilities), output_size, result, output_size, DEVICE_TO_HOST))
    print(f"class {best_class(probabilities)}, with probability {max(probabilities):.3f}, on {acl.get_soc_name()}")

    # 5. Release everything; the garbage collector does none of it.
    destroy_dataset(inputs)
    destroy_dataset(outputs)
    check(acl.mdl.destroy_desc(desc))
    check(acl.mdl.unload(model))
    check(acl.rt.reset_device(0))
    check(acl.finalize())


if __name__ == "__main__":
    main()

"""Seeds the fuzzers with the onnx package's small operator cases, and a vendor's .om. Needs `make toolkit`."""

import contextlib
import warnings
from pathlib import Path

from onnx.backend.test.case.node import collect_testcases

from harness import AtcError, compile_model
from harness.vendor_om import every_feature

LARGEST_SEED = 4096
CORPUS = Path(__file__).parent / "corpus"


def main() -> None:
    for target in ["onnx", "om", "vendor"]:
        (CORPUS / target).mkdir(parents=True, exist_ok=True)
    (CORPUS / "vendor" / "sample").write_bytes(every_feature())
    warnings.simplefilter("ignore")
    for case in collect_testcases(""):
        if case.model and case.model.ByteSize() <= LARGEST_SEED:
            source = CORPUS / "onnx" / case.name
            source.write_bytes(case.model.SerializeToString())
            with contextlib.suppress(AtcError):
                compile_model(source, CORPUS / "om" / case.name)


if __name__ == "__main__":
    main()

"""Seeds both fuzzers with the small operator cases of the onnx package. Needs `make toolkit`."""

import contextlib
import warnings
from pathlib import Path

from onnx.backend.test.case.node import collect_testcases

from harness import AtcError, compile_model

LARGEST_SEED = 4096
CORPUS = Path(__file__).parent / "corpus"


def main() -> None:
    for target in ["onnx", "om"]:
        (CORPUS / target).mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore")
    for case in collect_testcases(""):
        if case.model and case.model.ByteSize() <= LARGEST_SEED:
            source = CORPUS / "onnx" / case.name
            source.write_bytes(case.model.SerializeToString())
            with contextlib.suppress(AtcError):
                compile_model(source, CORPUS / "om" / case.name)


if __name__ == "__main__":
    main()

import pytest

pytest.register_assert_rewrite("harness")


def pytest_sessionstart():
    from harness import TOOLKIT

    if not (TOOLKIT / "bin/softacl").exists():
        pytest.exit(f"no toolkit in {TOOLKIT}: run `make toolkit`, or source a toolkit's set_env.sh")

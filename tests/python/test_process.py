"""What a whole process sees: fresh memory, its chip, its settings and its log."""

import os
import subprocess

import numpy as np
import pytest

from harness import TOOLKIT, compile_model, make_model, node, softacl
from harness.programs import c_program

MEMORY = """
    #include <acl/ops/acl_dvpp.h>
    static unsigned char byte_at(void *block, size_t offset) {
        unsigned char byte = 0;
        OK(aclrtMemcpy(&byte, 1, (char *)block + offset, 1, ACL_MEMCPY_DEFAULT));
        return byte;
    }
    static void expect_filled(size_t size) {
        void *blocks[4];
        OK(aclrtMalloc(&blocks[0], size, ACL_MEM_MALLOC_HUGE_FIRST));
        OK(aclrtMallocAlign32(&blocks[1], size, ACL_MEM_MALLOC_NORMAL_ONLY));
        OK(acldvppMalloc(&blocks[2], size));
        OK(aclrtMallocHost(&blocks[3], size));
        for (int i = 0; i < 4; i++) {
            CHECK(byte_at(blocks[i], 0) && byte_at(blocks[i], size - 1));
            OK(aclrtMemset((char *)blocks[i] + size / 2, 1, 0, 1));
            CHECK(byte_at(blocks[i], size / 2 - 1) && !byte_at(blocks[i], size / 2));
        }
    }
"""
CHECKED = [TOOLKIT / "bin/softacl", "check", "--skip=uninitialized"]


def run(*command, **variables):
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True, timeout=120)
    return done.returncode, done.stderr


def test_fresh_memory_is_not_zero(tmp_path):
    assert run(c_program(tmp_path / "small", "expect_filled(100); expect_filled(1 << 20);", MEMORY)) == (0, "")
    large = c_program(tmp_path / "large", "expect_filled(100); expect_filled(9 << 20);", MEMORY)
    assert run(*CHECKED, large)[0] == 0
    assert run(*CHECKED, large, SOFTACL_RUN_MODE="device")[0] == 0


@pytest.mark.parametrize("runner", [[], CHECKED])
@pytest.mark.parametrize("mebibytes", [8, 1024])
def test_large_blocks_that_are_barely_used_take_little_memory(tmp_path, runner, mebibytes):
    body = f"""for (int count = 1024 / {mebibytes}; count--;) {{
            void *block; OK(aclrtMalloc(&block, {mebibytes} << 20, ACL_MEM_MALLOC_HUGE_FIRST));
            for (int i = 0; i < {mebibytes}; i += 2) OK(aclrtMemset((char *)block + (i << 20), 64, 1, 64));
        }}
        long pages; EXPECT(fscanf(fopen("/proc/self/statm", "r"), "%*ld %ld", &pages), 1);
        CHECK(pages * getpagesize() < 200 << 20);"""
    assert run(*runner, c_program(tmp_path / "program", body))[0] == 0


def loading(tmp_path, chip):
    relu = make_model([node("Relu", "x", "y")], {"x": [4]})
    return (
        f'OK(aclmdlLoadFromFile("{compile_model(relu, tmp_path / chip, f"--soc_version={chip}")}", &(uint32_t){{0}}));'
    )


def test_the_first_model_decides_the_chip(tmp_path):
    rules = """CHECK(strcmp(aclrtGetSocName(), "Ascend310P3") == 0);
        size_t free, total; OK(aclrtGetMemInfo(ACL_DDR_MEM, &free, &total)); EXPECT(total, 24000000000);
        aclrtStream s; EXPECT(aclrtCreateStreamWithConfig(&s, 0, ACL_STREAM_HUGE), ACL_ERROR_RT_FEATURE_NOT_SUPPORT);"""
    family = loading(tmp_path, "Ascend310P3") + loading(tmp_path, "Ascend310P1")
    assert run(c_program(tmp_path / "one", family + rules)) == (0, "")
    status, said = run(c_program(tmp_path / "two", family + loading(tmp_path, "Ascend910B1") * 2 + rules))
    assert status == 0 and said.count("built for Ascend910B1, but the first model was for Ascend310P3") == 1


def test_a_program_that_was_told_another_chip_is_warned(tmp_path):
    body = (
        f'const char *name = aclrtGetSocName(); {loading(tmp_path, "Ascend310")} CHECK(!strcmp(name, "Ascend910B1"));'
    )
    status, said = run(c_program(tmp_path / "program", body))
    assert status == 0 and "set SOFTACL_SOC=Ascend310" in said


def test_a_mistyped_setting_is_refused(tmp_path):
    program = c_program(tmp_path / "program", "")
    settings = {"THREADS": "two", "ISA": "avx3", "DISABLE": "tuned,resue", "LAUNCH_DEBUG": "on", "CHECK": "yes"}
    for name, value in settings.items():
        status, said = run(program, **{f"SOFTACL_{name}": value})
        assert status == 1 and f'SOFTACL_{name} is "{value}"' in said
    assert run(program, SOFTACL_THREADS="3", SOFTACL_ISA="portable", SOFTACL_DISABLE="tuned, reuse") == (0, "")


def test_a_line_break_in_a_text_starts_no_record(tmp_path):
    body = r"""aclmdlLoadFromFile("a\n[ERROR] forged", &(uint32_t){0}); fputs(aclGetRecentErrMsg(), stderr);
               ACL_APP_LOG(ACL_ERROR, "b\r\n[ERROR] forged");"""
    program = c_program(tmp_path / "program", body)
    _, said = run(program, ASCEND_GLOBAL_LOG_LEVEL="3", ASCEND_PROCESS_LOG_PATH=str(tmp_path))
    [log] = tmp_path.rglob("*.log")
    lines = [line for line in (said + log.read_text()).splitlines() if "forged" in line]
    assert len(lines) == 3 and all(r"\n[ERROR] forged" in line for line in lines)


def test_the_log_never_writes_into_a_file_of_the_program(tmp_path):
    body = f"""aclrtSetDevice(98); for (int i = 3; i < 64; i++) close(i);
               for (int i = 3; i < 64; i++) fopen("{tmp_path}/own", "a");
               aclrtSetDevice(99);"""
    run(c_program(tmp_path / "program", body), ASCEND_GLOBAL_LOG_LEVEL="3", ASCEND_PROCESS_LOG_PATH=str(tmp_path))
    [log] = tmp_path.rglob("*.log")
    assert (tmp_path / "own").read_text() == "" and "no device 99" in log.read_text()


def test_a_line_break_in_a_name_starts_no_line_of_a_report(tmp_path):
    name = "x\nforged"
    model = compile_model(make_model([node("Relu", [name], "y", name=name)], {name: [4]}), tmp_path / "m")
    np.save(tmp_path / "x.npy", np.ones(4, np.float32))
    for command in (["info", "--plan", model], ["precision", model, tmp_path / "x.npy"]):
        said = softacl(*command).stdout
        assert r"x\nforged" in said and "\nforged" not in said

"""The installed toolkit, as the builds of existing applications use it."""

import shutil
import subprocess

import pytest

from harness import TOOLKIT

PROGRAM = '#include "acl/acl.h"\nint main(void) { return aclInit(NULL) || aclFinalize(); }\n'


@pytest.fixture(scope="module")
def in_moved_toolkit(tmp_path_factory):
    """Runs a script in a bare environment, after sourcing a copy of the toolkit."""
    folder = tmp_path_factory.mktemp("client")
    shutil.copytree(TOOLKIT, folder / "moved here", symlinks=True)
    (folder / "main.c").write_text(PROGRAM)

    def run(script):
        command = ["bash", "-euc", f'. "moved here/set_env.sh"; {script}']
        environment = {"PATH": "/usr/local/bin:/usr/bin:/bin"}
        return subprocess.run(
            command, cwd=folder, env=environment, stdout=subprocess.PIPE, text=True, check=True
        ).stdout

    return run


@pytest.mark.parametrize(
    "flags",
    [
        '-I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" -lacl_rt -lacl_mdl',
        '-I"$ASCEND_HOME_PATH/include" -L"$ASCEND_HOME_PATH/lib64" -lnnopbase -lopapi',
        '-I"$DDK_PATH/runtime/include" -L"$NPU_HOST_LIB" -lascendcl -lacl_dvpp -lacl_cblas',
        '-I"$ASCEND_TOOLKIT_HOME/acllib/include" -L"$ASCEND_TOOLKIT_HOME/acllib/lib64/stub" -lascendcl',
        '-I"$ASCEND_HOME/latest/include" -L"$INSTALL_DIR/devlib" -lacl_tdt_queue',
        '-I"$DDK_PATH/include" -L"$NPU_HOST_LIB" -lascend_hal -lc_sec -lslog -lmmpa -lmedia_mini',
    ],
)
def test_every_library_name_is_the_one_runtime(in_moved_toolkit, flags):
    needed = in_moved_toolkit(
        f"cc main.c {flags} -o main && ./main && readelf -d main | grep -o 'lib[a-z_]*cl[a-z_]*.so'"
    )
    assert needed == "libascendcl.so\n"


@pytest.mark.skipif(not shutil.which("pkg-config"), reason="pkg-config is not installed")
def test_pkg_config(in_moved_toolkit):
    assert (
        in_moved_toolkit('eval "cc main.c $(pkg-config --cflags --libs softacl) -o main" && ./main && echo ran')
        == "ran\n"
    )


def test_the_programs_find_their_library_through_a_link(in_moved_toolkit):
    script = 'ln -sf "$(command -v softacl)" linked && env -u LD_LIBRARY_PATH ./linked --version'
    assert in_moved_toolkit(script).startswith("softacl ")


def test_sourcing_twice_changes_nothing(in_moved_toolkit):
    first, second = in_moved_toolkit('env | sort; echo ====; . "$SOFTACL_HOME/bin/setenv.bash"; env | sort').split(
        "====\n"
    )
    assert first == second


def test_no_link_dangles_or_leaves_the_toolkit():
    links = [path for path in TOOLKIT.rglob("*") if path.is_symlink()]
    assert links
    assert all(link.resolve(strict=True).is_relative_to(TOOLKIT.resolve()) for link in links)
    assert not any(link.readlink().is_absolute() for link in links)


def test_softacl_env_gives_what_set_env_does(in_moved_toolkit):
    script = """for setup in '. "$0/set_env.sh"' 'eval "$("$0/bin/softacl" env)"'; do
        env -i PATH=/usr/bin:/bin PYTHONPATH="it's \\$mine" bash -c "$setup; env | sort" "$SOFTACL_HOME"
        echo ====; done"""
    sourced, evaluated, _ = in_moved_toolkit(script).split("====\n")
    assert "site-packages:it's $mine\n" in sourced
    assert evaluated == sourced


def test_softacl_env_in_other_forms(in_moved_toolkit):
    home, plain = in_moved_toolkit("softacl env DDK_PATH; OTHER=1 softacl env --plain").split("\n", 1)
    assert home.endswith("/moved here")
    assert f"\nASCEND_HOME_PATH={home}\n" in plain
    assert "OTHER" not in plain
    assert "sets no variable HOME" in in_moved_toolkit("! softacl env HOME 2>&1")

"""A file that disagrees with the instantiation does not link, and a misuse does not compile."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
MAKEFILE = Path("Makefile").read_text()
CONFIG = Path("generated/midden/config.h").read_text()


def make_variable(name):
    return shlex.split(re.search(rf"^{name} = *(.*)", MAKEFILE, re.MULTILINE)[1])


def configured(name):
    return int(re.search(rf"#define {name} (\d+)", CONFIG)[1])


PLAN, OTHER_PLAN = make_variable("PLANS")[:2]
COMPILER = [*make_variable("CC"), *make_variable("CFLAGS"), "-O0", "-pthread"]
INCLUDES = ["-D_GNU_SOURCE", f"-I{SOURCE}/include", "-Igenerated"]


def run(*command):
    return subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)


def compile_text(folder, text, *flags):
    source = folder / "user.c"
    source.write_text(f"#include <midden/midden.h>\n{text}\n")
    return run(*COMPILER, *flags, *INCLUDES, "-c", source, "-o", folder / "user.o")


@pytest.fixture(scope="module")
def instance(tmp_path_factory):
    built = tmp_path_factory.mktemp("instance") / "instance.o"
    source = SOURCE / "tests/support/instance.c"
    result = run(*COMPILER, *INCLUDES, f"-DMIDDEN_PLAN={PLAN}", "-c", source, "-o", built)
    assert result.returncode == 0, result.stderr
    return built


def link(folder, instance, *flags, plan=PLAN):
    """The file calls nothing: to include the header is enough to be checked."""
    compiled = compile_text(folder, "int main(void) { return 0; }", f"-DMIDDEN_PLAN={plan}", *flags)
    assert compiled.returncode == 0, compiled.stderr
    inputs = [folder / "user.o", instance, "libmidden.la", *make_variable("LDFLAGS")]
    return run("./libtool", "--tag=CC", "--mode=link", *COMPILER, *inputs, "-o", folder / "user")


def assert_refused(result, clue):
    assert result.returncode != 0
    assert re.search(clue, result.stderr), result.stderr


def test_files_that_agree_link(tmp_path, instance):
    result = link(tmp_path, instance)
    assert result.returncode == 0, result.stderr


def test_another_plan_does_not_link(tmp_path, instance):
    assert_refused(link(tmp_path, instance, plan=OTHER_PLAN), f"midden_heap_create_{OTHER_PLAN}_")


def test_conservative_roots_in_only_one_file_do_not_link(tmp_path, instance):
    result = link(tmp_path, instance, "-DMIDDEN_CONSERVATIVE=1")
    assert_refused(result, r"midden_heap_create_\w+_conservative1")


@pytest.mark.parametrize(
    ("macro", "label"),
    [
        ("MIDDEN_BLOCK_BYTES", "block"),
        ("MIDDEN_LINE_BYTES", "line"),
        ("MIDDEN_EXACT_LINE_MARKING", "exact"),
        ("MIDDEN_FIELD_LOGGING", "field"),
    ],
)
def test_headers_from_another_configuration_do_not_link(tmp_path, instance, macro, label):
    ours = configured(macro)
    theirs = ours * 2 if ours > 1 else 1 - ours
    (tmp_path / "midden").mkdir()
    (tmp_path / "midden/config.h").write_text(
        CONFIG.replace(f"#define {macro} {ours}", f"#define {macro} {theirs}")
    )
    result = link(tmp_path, instance, f"-I{tmp_path}")
    assert_refused(result, rf"midden_heap_create_\w+_{label}{theirs}_")


def test_a_file_with_no_plan_is_told_to_use_pkg_config(tmp_path):
    assert_refused(compile_text(tmp_path, ""), "pkg-config")


def test_the_enter_form_of_blocking_is_refused_with_conservative_roots(tmp_path):
    text = "void wait(struct midden_mutator *m) { midden_blocking_enter(m); }"
    result = compile_text(tmp_path, text, f"-DMIDDEN_PLAN={PLAN}", "-DMIDDEN_CONSERVATIVE=1")
    assert_refused(result, "use midden_blocking_call")


@pytest.mark.parametrize("plan", make_variable("PLANS"))
def test_pinning_compiles_just_where_the_plan_can_pin(tmp_path, plan):
    flag = f"-DMIDDEN_PLAN={plan}"
    can_pin = compile_text(tmp_path, '_Static_assert(MIDDEN_PLAN_CAN_PIN, "");', flag)
    text = "void hold(struct midden_mutator *m, void *object) { midden_pin(m, object); }"
    result = compile_text(tmp_path, text, flag)
    if can_pin.returncode == 0:
        assert result.returncode == 0, result.stderr
    else:
        assert_refused(result, "MIDDEN_NON_MOVING")

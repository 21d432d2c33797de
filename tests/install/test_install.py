"""What a user gets from the tarball: an install that serves outside the checkout, by pkg-config."""

import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MIDDEN_BUILD", "."))
PLANS = re.findall(r"^[a-z]\w*", (SOURCE / "plans/list").read_text(), re.MULTILINE)
WARNINGS = ["-Wall", "-Wextra", "-Werror"]

# Nothing of the make that runs this test, or of its flags, may reach the user's build.
KEPT = ("PATH", "HOME", "TMPDIR", "PKG_CONFIG_PATH", "LD_LIBRARY_PATH")
ENVIRONMENT = {name: os.environ[name] for name in KEPT if name in os.environ}


def reason_to_skip():
    """This costs a whole build, with flags of its own, so one configuration's run is enough."""
    if BUILD.resolve().parts[-2:] == ("_build", "sub"):
        return "inside `make distcheck`"
    if re.search(r"^(CC|CFLAGS) =.*-fsanitize", (BUILD / "Makefile").read_text(), re.MULTILINE):
        return "in a sanitizer build"
    return ""


pytestmark = pytest.mark.skipif(bool(reason_to_skip()), reason=reason_to_skip())


def run(*command, cwd=None, env=ENVIRONMENT):
    result = subprocess.run(
        command, cwd=cwd, env=env, capture_output=True, text=True, timeout=900, check=False
    )
    assert result.returncode == 0, f"{command}\n{result.stdout}\n{result.stderr}"
    return result.stdout


class Install:
    def __init__(self, prefix):
        self.prefix = prefix
        self.examples = prefix / "share/doc/midden/examples"
        self.env = dict(ENVIRONMENT)
        for name, folder in (("PKG_CONFIG_PATH", "lib/pkgconfig"), ("LD_LIBRARY_PATH", "lib")):
            self.env[name] = ":".join(filter(None, [str(prefix / folder), self.env.get(name)]))

    def run(self, *command):
        return run(*command, cwd=self.prefix.parent, env=self.env)

    def flags(self, module, *kinds):
        return shlex.split(self.run("pkg-config", *(kinds or ("--cflags", "--libs")), module))


@pytest.fixture(scope="module")
def install(tmp_path_factory):
    """Builds the tarball, installs it, and deletes the sources and the build."""
    root = tmp_path_factory.mktemp("install")
    name = "midden-install-test"  # not the name of a real tarball, which may be there too
    run("make", "dist-gzip", f"distdir={name}", cwd=BUILD)
    shutil.move(BUILD / f"{name}.tar.gz", root)
    run("tar", "xzf", f"{name}.tar.gz", cwd=root)
    flags = ["--disable-static", "--disable-dependency-tracking", "CFLAGS=-O0"]
    run("./configure", f"--prefix={root / 'prefix'}", *flags, cwd=root / name)
    run("make", f"-j{len(os.sched_getaffinity(0))}", "install", cwd=root / name)
    shutil.rmtree(root / name)
    yield Install(root / "prefix")
    shutil.rmtree(root)


# A plan that needs a further library has the most to get wrong in its module.
WITH_LIBRARY = re.findall(r"^([a-z]\w*) +\w+ *\|", (SOURCE / "plans/list").read_text(), re.M)


@pytest.mark.parametrize("plan", [None, PLANS[-1], *WITH_LIBRARY])
def test_minimal_builds_and_runs(install, plan):
    flags = install.flags(f"midden-{plan}" if plan else "midden")
    install.run("cc", *WARNINGS, "-o", "minimal", install.examples / "minimal.c", *flags)
    assert install.run("./minimal").startswith(f"{plan or 'immix'}: sum 500500000 ")


@pytest.mark.parametrize("module", ["midden", f"midden-{PLANS[-1]}"])
def test_scheme_builds_and_runs(install, module):
    folder = install.examples / "scheme"
    install.run("cc", *WARNINGS, "-o", "scheme", *folder.glob("*.c"), *install.flags(module))
    program = folder / "programs/nqueens.scm"
    assert install.run("./scheme", program, "-e", "(display (nqueens 8))") == "92"


def test_each_public_header_compiles_alone_as_cxx(install):
    headers = sorted((install.prefix / "include/midden").glob("*.h"))
    wanted = {path.name.removesuffix(".in") for path in (SOURCE / "include/midden").glob("*.h*")}
    assert {header.name for header in headers} == wanted
    flags = install.flags("midden", "--cflags")
    for header in headers:
        # These two need a binding, as in the tests below.
        if header.name not in ("binding.h", "instantiate.h"):
            unit = install.prefix.parent / "header.cc"
            unit.write_text(f"#include <midden/{header.name}>\n")
            install.run("c++", "-std=c++11", *WARNINGS, "-fsyntax-only", unit, *flags)


@pytest.mark.parametrize("plan", PLANS)
def test_each_plan_instantiates_as_cxx(install, plan):
    flags = install.flags(f"midden-{plan}", "--cflags")
    install.run("c++", *WARNINGS, "-fsyntax-only", "-xc++", install.examples / "minimal.c", *flags)


def test_a_cxx_embedder_links_and_runs(install):
    source = install.examples / "minimal.c"
    install.run("c++", "-o", "minimal-cxx", "-xc++", source, *install.flags("midden"))
    assert "sum 500500000 " in install.run("./minimal-cxx")


def test_the_installed_command_runs_every_plan(install):
    checksums = set()
    for plan in PLANS:
        command = ["run", "scheme", "--plan", plan, "--param", "size=small", "--heap", "16M"]
        # With no library path: the command must find its own libraries.
        result = json.loads(run(install.prefix / "bin/midden", *command, "--json", cwd="/"))
        assert (result["plan"], result["outcome"]) == (plan, "ok")
        checksums.add(result["checksum"])
    assert len(checksums) == 1

"""Debian's programs print on Midden what they print on libgc."""

import json
import os
import shutil
import subprocess

import pytest
from drive import ENVIRONMENT, IN_PARALLEL, PLANS, SOURCE, output_of

RUN = SOURCE / "benchmarks/programs/run"

# Each one's command, and what its output has only if the script got to its end.
PROGRAMS = {
    "w3m": ("w3m", "29. "),
    "poke": ("poke", "0: crc "),
    "neko": ("nekoc", " accounts, credit "),
    "ecl": ("ecl", "finalized: T"),
    "guile": ("guile-3.0", "finalized: #t\nand left the weak table: #t"),
}


@pytest.fixture(scope="module", params=PROGRAMS)
def program(request, tmp_path_factory):
    """Its command line and environment, and what it prints without Midden."""
    command, sign = PROGRAMS[request.param]
    if not shutil.which(command):
        required = os.environ.get("MIDDEN_TEST_PROGRAMS") == "required"
        (pytest.fail if required else pytest.skip)(f"{command} is not installed")
    line, env = [RUN, request.param, "1"], {"HOME": str(tmp_path_factory.mktemp("home"))}
    expected = subprocess.run(
        line, env=ENVIRONMENT | env, capture_output=True, text=True, timeout=120, check=True
    ).stdout
    assert sign in expected
    return line, env, expected


MODES = {
    "plain": ((), 1),
    "stressed": (("--stress", "64K", "--gc-threads", "1"), 100),
    "verified": (("--stress", "1M", "--verify", *IN_PARALLEL), 10),
}


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("plan", PLANS)
def test_the_output_is_the_same(program, plan, mode, tmp_path):
    (line, env, expected), (flags, least_collections) = program, MODES[mode]
    stats = tmp_path / "stats"
    assert output_of("--plan", plan, "--stats", stats, *flags, *line, env=env) == expected
    result = json.loads(stats.read_text())
    assert result["collections"] >= least_collections and result["marked_objects"] > 0


def test_the_baseline_leaves_the_output_alone(program):
    line, env, expected = program
    assert output_of("--plan", "libgc", "--heap", "64M", *line, env=env) == expected

"""Workloads that are outside commands."""

import hashlib
import os

import pytest

from conftest import wait_until

MIB = 1 << 20


def study(rest, command="bin/midden embed {plan}", size=""):
    return f"workloads:\n- {{name: vm, command: '{command}', {size}}}\ninvocations: 1\n{rest}"


def test_a_command_is_steered_and_its_minimum_heap_is_found(lab):
    assert lab.study(study("plans: [immix, semispace]\nheaps: 2\noptions: {headroom: 3}")) == 0
    immix, semispace = (each["min_heap_bytes"] for each in lab.runs("minheaps.jsonl"))
    assert 1 <= immix / (12 * MIB) <= 1.01
    assert 1 <= semispace / (20 * MIB) <= 1.01
    assert len(lab.runs()) == 2
    for run in lab.runs():
        assert run["options"]["heap-size"] == str(2 * immix)
        assert run["options"]["headroom"] == "3"
        assert run["checksum"] == hashlib.sha256(b"right\n").hexdigest()[:16]


def test_the_four_failures_are_told_apart(lab):
    rest = """plans: [immix, semispace]\nheaps: 1\nminheaps: baseline\ntimeout: 2
configurations: {plan: immix, options: {fault: [crash, hang, checksum]}}"""
    assert lab.study(study(rest, size="min-heap: 12M")) == 0
    outcomes = sorted(record["outcome"] for record in lab.results().records)
    assert outcomes == ["crash", "ok", "out_of_memory", "timeout", "wrong_checksum"]


def test_a_crash_does_not_mean_that_the_heap_is_too_small(lab, capsys):
    assert lab.study(study("plans: immix\noptions: {fault: crash}")) == 1
    assert "crash in a heap of 16 MiB" in capsys.readouterr().err
    assert len(lab.calls("embed")) == 1


def test_a_time_limit_counts_as_too_small_and_is_reported(lab):
    script = "case $MIDDEN_OPTIONS in *=16777216,*) sleep 60;; esac; bin/midden embed immix"
    assert lab.study(study("plans: immix\nheaps: 2\ntimeout: 2", f'sh -c "{script}"')) == 0
    (found,) = lab.runs("minheaps.jsonl")
    assert found["timeouts"] == 1
    assert 16 * MIB < found["min_heap_bytes"] <= 16.2 * MIB


@pytest.mark.parametrize(
    ("command", "words"),
    [("bin/midden embed semispace", "embeds semispace"), ("true", "left no statistics")],
)
def test_a_command_that_does_not_run_the_plan_is_refused(lab, capsys, command, words):
    assert lab.study(study("plans: immix", command)) == 2
    assert words in capsys.readouterr().err


def test_a_changed_script_is_not_mixed_in(lab, capsys):
    script = lab.folder / "vm.sh"
    script.write_text("bin/midden embed immix\n")
    assert lab.study(study("plans: immix\nheaps: 64M\nminheaps: baseline", "sh vm.sh")) == 0
    script.write_text("bin/midden embed immix --faster\n")
    assert lab.study() == 2
    assert "vm.sh has changed" in capsys.readouterr().err


def test_a_file_that_the_command_writes_does_not_stop_it_resuming(lab):
    (lab.folder / "vm.sh").write_text('echo $$ >>"$1"; bin/midden embed immix\n')
    (lab.folder / "log").touch()
    assert lab.study(study("plans: immix\nheaps: 64M\nminheaps: baseline", "sh vm.sh log")) == 0
    assert lab.study(None, "--invocations", "2") == 0
    assert len(lab.runs()) == 2


def test_nothing_that_a_run_started_outlives_it(lab):
    command = 'sh -c "sleep 600 & echo $! >pid; bin/midden embed immix"'
    assert lab.study(study("plans: immix\nheaps: 64M\nminheaps: baseline", command)) == 0
    assert lab.runs()[0]["outcome"] == "ok"
    program = f"/proc/{(lab.folder / 'pid').read_text().strip()}/exe"
    wait_until(lambda: not os.path.exists(program))

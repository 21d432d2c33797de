"""The study tool with the real `midden`, which tests/study/run names in MIDDEN_BUILD."""

import hashlib
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from midden_study import records

MIDDEN = Path(os.environ.get("MIDDEN_BUILD", "build"), "midden").absolute()
EMBEDDER = MIDDEN.parent / "doc/examples/scheme-immix"
SHIPPED = sorted(Path(__file__).parents[2].glob("benchmarks/studies/*.yaml"))

pytestmark = pytest.mark.skipif(not MIDDEN.exists(), reason=f"{MIDDEN} is not built")


def midden(*arguments):
    return subprocess.run([MIDDEN, *arguments], capture_output=True, text=True, timeout=300)


@pytest.mark.parametrize("study", SHIPPED, ids=lambda path: path.stem)
def test_a_shipped_study_names_only_what_midden_has(study):
    if study.stem.startswith("peers"):
        pytest.skip("it needs the peers, so tests/peers checks it")
    if study.stem.startswith("snapshots"):
        pytest.skip("it needs dumps, so tests/snapshot checks it")
    done = midden("study", study, "--dry-run")
    if "is not installed" in done.stderr and os.environ.get("MIDDEN_TEST_OCAML") != "required":
        pytest.skip(done.stderr)
    assert done.returncode == 0, done.stderr
    assert "Runs: " in done.stdout


def test_a_value_that_only_midden_can_judge_gets_its_line_in_a_dry_run(lab):
    text = "workloads: gcbench\nplans: immix\noptions: {headroom: [2, 200]}"
    done = midden(*lab.arguments(text, ["--dry-run"]))
    assert done.returncode == 2
    assert "study.yaml:3: option headroom" in done.stderr


@pytest.mark.skipif(not EMBEDDER.exists(), reason=f"{EMBEDDER} is not built")
def test_a_real_embedder_is_sized_and_measured(lab, monkeypatch):
    monkeypatch.setenv("MIDDEN_COMMAND", str(MIDDEN))
    count_up = "(define (up n l) (if (= n 0) l (up (- n 1) (cons n l))))"
    (lab.folder / "list.scm").write_text(f"{count_up} (display (length (up 100000 '())))")
    command = f"{EMBEDDER.parent}/scheme-{{plan}} list.scm"
    rest = "plans: immix\nheaps: [0.5, 2]\ninvocations: 1"
    assert lab.study(f"workloads: {{command: '{command}'}}\n{rest}") == 0
    runs = {run["study"]["heap"]: run for run in lab.runs()}
    assert runs["0.5x"]["outcome"] == "out_of_memory"
    assert runs["2x"]["checksum"] == hashlib.sha256(b"100000").hexdigest()[:16]
    assert runs["2x"]["allocated_bytes"] > 100000 * 16


def test_a_small_study_goes_from_its_file_to_its_report(lab):
    text = """{workloads: cache, params: {size: small}, plans: [immix, malloc], heaps: [0.5, 2],
        gc-threads: 1, invocations: 2}"""
    done = midden(*lab.arguments(text, []))
    assert done.returncode == 0, done.stderr
    assert "8 of 8 runs: 6 ok, 2 out_of_memory" in done.stdout
    for name in ("report.html", "figures/mmu-cache.pdf", "figures/latency-cache.svg"):
        assert (lab.out / name).stat().st_size > 1000


def test_no_module_in_the_current_folder_replaces_one_of_pythons(lab):
    for name in ("random", "yaml", "runpy", "json", "stats", "midden_study"):
        (lab.folder / f"{name}.py").write_text(f"raise SystemExit('{name}.py was run')")
    command = [MIDDEN, *lab.arguments("{workloads: gcbench, plans: immix}", ["--dry-run"])]
    for path in ("", ":/nowhere"):
        environment = os.environ | {"PYTHONPATH": path}
        done = subprocess.run(command, cwd=lab.folder, env=environment, capture_output=True)
        assert done.returncode == 0, done.stderr


def test_a_study_chooses_counters_and_passes_on_a_traces_warning(lab, monkeypatch, capsys):
    monkeypatch.setenv("MIDDEN_COMMAND", str(MIDDEN))
    (lab.folder / "torn").write_text("@ [0x1] + 0x10 0x8\n" * 100 + "@ [0x= Start\n")
    text = """{workloads: trace, params: {file: torn}, plans: immix, heaps: 8M, invocations: 1,
        minheaps: baseline, counters: off}"""
    assert lab.study(text) == 0
    assert lab.runs()[0]["counters_reason"] == "turned off by --counters"
    assert capsys.readouterr().err.count("warning: torn: skipped 1 torn line") == 1


def test_real_results_and_records_have_the_names_that_figures_use(lab, monkeypatch):
    monkeypatch.setenv("MIDDEN_COMMAND", str(MIDDEN))
    text = """{workloads: cache, params: {size: small, rate: 0}, plans: [genimmix, malloc],
        heaps: 2, options: {tenure-age: 2, census: objects}, gc-threads: 1, invocations: 1,
        warm-up: 1, metered-latency: on, figures: [{name: a, y: kept_young_bytes},
        {name: b, x: phase}, {name: c, y: metered_latency_ns.p99},
        {name: d, x: time, y: lost_in_lines_bytes}]}"""
    assert lab.study(text) == 0
    results = lab.results()
    assert results.figures[0].y == "figures.kept_young_bytes"
    run = results.cell("cache", "genimmix", "2x").ok[1]
    rows = records.read(lab.out, run)
    assert len(rows) == run["collections"] > 0
    assert sum(row["pause_ns"] for row in rows) == run["pause_total_ns"]
    for each in results.records:
        assert each["metered_latency_ns"]["count"] == each["latency_ns"]["count"] == 3000
        assert each["metered_latency_ns"]["max"] >= each["latency_ns"]["max"]


def test_the_table_of_heaps_agrees_with_midden():
    script = Path(__file__).parents[2] / "benchmarks/workloads/characterize.py"
    flags = ["--heaps", "--size", "small", "--build", MIDDEN.parent, "gcbench"]
    row = subprocess.check_output([sys.executable, script, *flags], text=True).splitlines()[-1]
    least, _, tight, roomy, *ratios = map(float, row.split("|")[2:-1])
    job = ["gcbench", "--param", "size=small", "--plan", "immix", "--gc-threads", "1", "--json"]
    assert least == round(json.loads(midden("minheap", *job).stdout)["min_heap_bytes"] / 2**20, 1)
    assert tight > roomy and ratios[0] > ratios[1]

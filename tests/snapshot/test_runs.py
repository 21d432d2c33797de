"""The workload on every plan and peer, and under the commands that start it."""

import csv
import hashlib
import json
import re
import shutil

import hprof
import pytest
import v8
from snapshots import MIDDEN, SOURCE, loaded, midden, plans, result, saved

CHURN = {"churn": 0.3, "part": 5, "replicas": 3, "rounds": 4}


def awkward_nodes():
    """A list with a leaf beside each link, and more strong slots than a header counts."""
    links = 30_000
    table = [*(("element", 2 + n % links) for n in range(70_000)), ("weak", 2)]
    nodes = [("synthetic", 0, [("element", 2)]), ("array", 600_000, table)]
    nodes += [
        ("object", 24, [("hidden", n + 1), ("hidden", n + links)]) for n in range(2, links + 1)
    ]
    return [*nodes, ("object", 16, [("hidden", 1)]), *[("string", 24, [])] * links]


@pytest.fixture(scope="module")
def dumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dumps")
    contents = {
        "java": hprof.RandomHeap(5).file(),
        "v8": v8.file(v8.random_nodes(5)),
        "awkward": v8.file(awkward_nodes()),
    }
    return {name: saved(folder, each, name) for name, each in contents.items()}


@pytest.mark.parametrize("plan", plans())
@pytest.mark.parametrize(("name", "threads"), [("java", 1), ("v8", 3), ("awkward", 1)])
def test_every_plan_and_peer_gives_one_checksum(dumps, plan, name, threads):
    traits, flags = plans()[plan], [f"--threads={threads}"]
    expected = result(dumps[name], *flags, "--plan=malloc", **CHURN)["checksum"]
    if traits["collects"]:
        flags += ["--heap=8x"]
    if not traits["baseline"]:
        flags += ["--verify", "--stress=4M" if name == "awkward" else "--stress=96K"]
    run = result(dumps[name], *flags, f"--plan={plan}", **CHURN)
    assert run["checksum"] == expected
    assert not traits["collects"] or run["collections"] >= CHURN["rounds"]


@pytest.mark.parametrize(
    "params", [{}, CHURN, {"churn": 1}, {"churn": 0}, {"part": 10**9}], ids=str
)
@pytest.mark.parametrize("threads", [1, 2])
def test_the_declared_peak_is_exact_and_all_is_freed(dumps, params, threads):
    census = result(dumps["java"], f"--threads={threads}", command="census", **params)
    assert census["method"] == "exact" and census["unfreed_bytes"] == 0
    assert census["declared_live_bytes"] == census["measured_live_bytes"]


def test_the_checksum_follows_the_edges_and_the_seeded_churn(tmp_path, dumps):
    def checksum(seed, churn):
        return result(dumps["java"], f"--seed={seed}", churn=churn)["checksum"]

    assert checksum(1, 0) == checksum(2, 0)
    assert checksum(1, 0.5) == checksum(1, 0.5)
    assert len({checksum(1, 0), checksum(1, 0.5), checksum(2, 0.5)}) == 3

    def ring(last):
        nodes = [("object", 16, [("hidden", target)]) for target in (1, 2, last)]
        return loaded(tmp_path, v8.file(nodes))["checksum"]

    assert ring(0) != ring(1)


def test_a_collection_marks_the_replicas_and_churn_allocates_its_share(tmp_path, dumps):
    events = tmp_path / "events"
    flags = ["--plan=immix", f"--set=events-file={events}"]
    still = result(dumps["java"], *flags, live="4M", churn=0, rounds=2, collections=3)
    figures = still["input"]
    assert figures["replicas"] == -(-(4 << 20) // figures["live_bytes"]) > 1
    assert (still["collections"], still["allocated_bytes"]) == (6, 0)
    logged = [json.loads(line) for line in events.read_text().splitlines()]
    marked = {e["marked_objects"] for e in logged if e["kind"] == "collection" and e["timed"]}
    # Each replica has a holder for its roots, and one array has the holders.
    assert marked == {1 + figures["replicas"] * (1 + figures["objects"])}

    churned = result(dumps["java"], "--plan=immix", churn=0.25, part=1, rounds=100)
    per_round = figures["live_bytes"] + 8 * figures["objects"]
    assert churned["allocated_bytes"] == pytest.approx(25 * per_round, rel=0.1)


def test_the_table_shows_the_shape(dumps):
    text = midden("run", "snapshot", f"--param=file={dumps['awkward']}", "--param=rounds=0").stdout
    for line in ("objects +60000", "size_p50_bytes +24 B", r"fan_out_mean +2\.17"):
        assert re.search(f"^  {line}$", text, re.MULTILINE), text


def test_a_heap_multiple_follows_the_contents_of_the_file(tmp_path):
    for size in (3 << 20, 5 << 20):
        path = saved(tmp_path, v8.file([("string", size, [])]))
        run = result(path, "--heap=2x", churn=0)
        assert run["heap_bytes"] == pytest.approx(2 * size, rel=0.02)


def test_compare_and_minheap(dumps):
    flags = ["--plans=immix,semispace", "--invocations=1"]
    compared = result(dumps["v8"], *flags, command="compare", replicas=8)
    assert [row["outcome"] for row in compared["plans"]] == ["ok"] * 3
    least = result(dumps["v8"], "--plan=immix", command="minheap", replicas=8)
    assert least["checksum"] == compared["checksum"]
    assert 0.9 < least["min_heap_bytes"] / compared["peak_live_bytes"] < 2


def require_studies():
    makefile = (MIDDEN.parent / "Makefile").read_text()
    if re.search(r"^STUDY_PYTHON = *(no)?$", makefile, re.MULTILINE):
        pytest.skip("this build has no Python for studies")


def test_a_study_finds_its_dump_beside_it_and_notices_a_change(tmp_path, dumps):
    require_studies()
    (folder := tmp_path / "elsewhere").mkdir()
    shutil.copy(dumps["java"], folder)
    (folder / "s.yaml").write_text(
        "{workloads: snapshot, params: {file: java}, plans: immix, heaps: 2, invocations: 1}"
    )
    line = ("study", "elsewhere/s.yaml", "--out", "out")
    midden(*line, cwd=tmp_path)
    inputs = json.loads((tmp_path / "out/study.json").read_text())["inputs"]
    assert inputs == {"java": hashlib.sha256(dumps["java"].read_bytes()).hexdigest()}
    (row,) = csv.DictReader((tmp_path / "out/results.csv").read_text().splitlines())
    assert int(row["input.objects"]) == hprof.RandomHeap(5).figures()["objects"]

    shutil.copy(dumps["v8"], folder / "java")
    assert "java has changed" in midden(*line, cwd=tmp_path, status=2).stderr


@pytest.mark.parametrize("file", ["snapshots.yaml", "snapshots-peers.yaml"])
def test_a_shipped_study_needs_only_its_dumps(tmp_path, dumps, file):
    require_studies()
    study = tmp_path / file
    # The peers need not be built, so they are left out.
    text = (SOURCE / "benchmarks/studies" / file).read_text()
    study.write_text(re.sub(r",\s+(mmtk-\w+|libgc)", "", text))
    assert "javac.hprof.gz: No such file" in midden("study", study, "--dry-run", status=2).stderr
    for name in ("javac.hprof", "h2.hprof", "typescript.heapsnapshot", "jsdom.heapsnapshot"):
        shutil.copy(dumps["v8"], tmp_path / f"{name}.gz")
    assert "Runs: " in midden("study", study, "--dry-run").stdout

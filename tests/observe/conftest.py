"""Runs `midden run` with every output on, and reads the files back."""

import json
import os
import re
import subprocess
from functools import cached_property
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("MIDDEN_BUILD", ".")).resolve()
PLANS = re.findall(r"^[a-z]\w*", (SOURCE / "plans/list").read_text(), re.MULTILINE)
FILES = {
    "--events": "events.jsonl",
    "--gc-log": "gc.log",
    "--timeline": "timeline.json",
    "--heap-map": "map.html",
}
SMALL = "--param size=small"

# These take seconds each, and one configuration's run of them is enough.
once = pytest.mark.skipif(BUILD.parts[-2:] == ("_build", "sub"), reason="inside `make distcheck`")


def do_without(reason):
    """For a test that needs a reader from outside."""
    (pytest.fail if os.environ.get("MIDDEN_TEST_READERS") == "required" else pytest.skip)(reason)


def midden_run(*arguments, **settings):
    environment = {key: value for key, value in os.environ.items() if key != "MIDDEN_OPTIONS"}
    settings = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **settings}
    command = [BUILD / "midden", "run", *arguments]
    return subprocess.run(command, env=environment, text=True, timeout=300, check=False, **settings)


def pauses_of(record):
    return [pause for pause in (record["first_pause"], record["second_pause"]) if pause]


def spans_of(record):
    return sorted(pauses_of(record) + record["concurrent"], key=lambda span: span["start_ns"])


class Run:
    def __init__(self, folder, command, status=0, files=FILES):
        folder.mkdir(exist_ok=True)
        self.folder = folder
        flags = [f"{flag}={FILES[flag]}" for flag in files]
        flags += ["--json", "--mmtk-stats", "--set", "stats-file=stats.json"]
        process = midden_run(*command.split(), *flags, cwd=folder)
        assert process.returncode == status, process.stderr
        self.result = json.loads(process.stdout)
        self.errors = process.stderr
        self.stats = json.loads((folder / "stats.json").read_text())

    def path(self, flag):
        return self.folder / FILES[flag]

    def lines(self, flag):
        with self.path(flag).open() as file:
            yield from file

    @cached_property
    def events(self):
        return [json.loads(line) for line in self.lines("--events")]

    @property
    def records(self):
        return self.events[1:-1]

    @cached_property
    def map(self):
        page = self.path("--heap-map").read_text()
        return json.loads(re.search(r'type="application/json">(.*?)</script>', page, re.DOTALL)[1])


class SchemeRun(Run):
    """The Scheme example, as an embedder that knows nothing of these files."""

    def __init__(self, folder, plan, text):
        self.folder = folder
        options = [f"{flag[2:]}-file={name}" for flag, name in FILES.items()]
        environment = {"MIDDEN_OPTIONS": ",".join([*options, "stats-file=stats.json"])}
        command = [BUILD / f"doc/examples/scheme-{plan}", "-e", text]
        subprocess.run(command, cwd=folder, env=os.environ | environment, timeout=300, check=True)
        self.stats = json.loads((folder / "stats.json").read_text())

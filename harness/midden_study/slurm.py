"""Runs a study as Slurm job arrays, with one array task, and so one node, for each block.

Appends to one file from many nodes are unsafe on a network file system, so each array task has a
journal of its own in DIR/slurm/BATCH/, and `midden study` alone copies them into the results.
Run as a program, this module is the array task.
"""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import builds
from .errors import InputError, StudyError
from .runner import Block, Worker
from .store import Journal, Store, task_of, write_whole
from .study import Json

LARGEST_ARRAY = 1000  # Slurm's default MaxArraySize allows no more
LONGEST_POLL_S = 15.0
GRACE_POLLS = 5


def _slurm(*command: str) -> str:
    if not shutil.which(command[0]):
        raise InputError(f"{command[0]} is not on PATH; use Slurm from a cluster's login node")
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise StudyError(f"{command[0]} failed: {done.stderr.strip()}")
    return done.stdout.strip()


class Batch:
    """One job array. Its folder has its job's name, so a resumed study can always find the job."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._journals: dict[Path, Journal] = {}

    def submit(self, blocks: list[Block], options: list[str]) -> None:
        tasks = [[task._asdict() for task in block.tasks] for block in blocks]
        write_whole(self.folder / "blocks.json", json.dumps(tasks))
        package_parent = shlex.quote(str(Path(__file__).absolute().parents[1]))
        command = shlex.join([sys.executable, "-m", __name__, str(self.folder)])
        script = self.folder / "task.sh"
        write_whole(script, f"#!/bin/sh\nPYTHONPATH={package_parent} exec {command}\n")
        pinned = [f"--nodelist={blocks[0].host}"] if blocks[0].host else []
        job = _slurm(
            *("sbatch", "--exclusive", *options, *pinned, "--parsable", "--nodes=1"),
            "--no-requeue",  # a requeued task might finish its block on another node
            f"--array=0-{len(blocks) - 1}",
            f"--job-name={self.folder.name}",
            f"--chdir={self.folder}",
            "--output=%a.log",
            str(script),
        )
        print(f"\rSubmitted Slurm job {job}, an array of {len(blocks)}", file=sys.stderr)

    def queued(self) -> bool:
        return bool(_slurm("squeue", "--noheader", "--me", "--all", f"--name={self.folder.name}"))

    def cancel(self) -> None:
        _slurm("scancel", f"--user={os.getuid()}", f"--name={self.folder.name}")

    def news(self) -> list[Json]:
        paths = sorted(self.folder.glob("*.jsonl"))
        return [e for path in paths for e in self._journals.setdefault(path, Journal(path)).read()]

    def last_words(self) -> str:
        for log in sorted(self.folder.glob("*.log")):
            if text := log.read_text(errors="replace").strip():
                return f"{log} ends: {text.splitlines()[-1]}"
        return ""


def _follow(batches: list[Batch], record: Callable[[Json], None]) -> None:
    pause_s, refusals = 0.2, 0
    while True:
        try:
            waiting = any(batch.queued() for batch in batches)
            refusals = 0
        except StudyError:  # a busy controller drops the odd request
            waiting, refusals = True, refusals + 1
            if refusals > GRACE_POLLS:
                raise
        for batch in batches:
            for entry in batch.news():
                record(entry)
        if not waiting:
            return
        time.sleep(pause_s)
        pause_s = min(pause_s * 1.1, LONGEST_POLL_S)


def collect(store: Store) -> None:
    """Takes in what jobs measured after the `midden study` that submitted them had gone."""
    batches = [Batch(path.parent) for path in store.directory.glob("slurm/*/blocks.json")]
    if batches:
        print("Collecting the results of earlier Slurm jobs", file=sys.stderr)
        _follow(batches, store.add)
    for batch in batches:
        shutil.rmtree(batch.folder)


@dataclass
class SlurmExecutor:
    store: Store
    options: list[str]

    def _submit(self, blocks: list[Block], batches: list[Batch]) -> None:
        parent = self.store.directory.absolute() / "slurm"
        parent.mkdir(exist_ok=True)
        for host in dict.fromkeys(block.host for block in blocks):
            same = [block for block in blocks if block.host == host]
            for first in range(0, len(same), LARGEST_ARRAY):
                batch = Batch(Path(tempfile.mkdtemp(prefix="midden-", dir=parent)))
                try:
                    batch.submit(same[first : first + LARGEST_ARRAY], self.options)
                except InputError:
                    shutil.rmtree(batch.folder)
                    raise
                batches.append(batch)

    def execute(self, blocks: list[Block], record: Callable[[Json], None]) -> None:
        missing = {task for block in blocks for task in block.tasks}

        def arrive(entry: Json) -> None:
            record(entry)
            if "machine" not in entry["study"]:
                missing.discard(task_of(entry))

        batches: list[Batch] = []
        try:
            self._submit(blocks, batches)
            _follow(batches, arrive)
        except KeyboardInterrupt:
            for batch in batches:
                batch.cancel()
            raise
        for _ in range(GRACE_POLLS):  # a network file system may show the last lines late
            if missing:
                time.sleep(1)
                _follow(batches, arrive)
        if missing:
            reason = next(
                filter(None, (batch.last_words() for batch in batches)), "no log says why"
            )
            raise StudyError(
                f"the Slurm jobs ended with {len(missing)} results missing ({reason}); give the "
                "same command to resume"
            )
        for batch in batches:
            shutil.rmtree(batch.folder)


def _array_task(folder: Path, index: int) -> None:
    store = Store(folder.parents[1]).load(runs=False)
    worker = Worker(store)
    recorded = store.manifest["builds"]
    commands = {each.name: recorded[each.name]["command"] for each in worker.study.configurations}
    for name, build in builds.describe(worker.study, commands).items():
        if build["digest"] != recorded[name]["digest"]:
            raise InputError(f"the build of '{name}' has changed since the study began")
    journal = Journal(folder / f"{index}.jsonl")
    journal.append(worker.host())
    for tag in json.loads((folder / "blocks.json").read_text())[index]:
        journal.append(worker.do(task_of({"study": tag})))


if __name__ == "__main__":
    try:
        _array_task(Path(sys.argv[1]), int(os.environ["SLURM_ARRAY_TASK_ID"]))
    except StudyError as failure:
        sys.exit(str(failure).replace("\n", " "))

"""How a workload is started, and how its end becomes a record with an outcome.

A new kind of workload is one more function like _run_builtin(), chosen in Launch.run().
"""

import json
import os
import re
import shutil
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from . import process
from .errors import InputError
from .study import Configuration, Json, Study, Workload

OK = "ok"
OUT_OF_MEMORY = "out_of_memory"
CRASH = "crash"
TIMEOUT = "timeout"
WRONG_CHECKSUM = "wrong_checksum"
VERIFY_FAILED = "verify_failed"
STATUS_OF_OUTCOME = {OK: 0, OUT_OF_MEMORY: 3, VERIFY_FAILED: 4}
BAD_USAGE = 2
SIZING_OPTIONS = ("heap-sizing", "heap-min", "heap-ratio", "membalancer-c")

PLACEHOLDERS = ("plan", "threads", "seed", "build")
PLACEHOLDER_PATTERN = r"(?<!\$)\{([\w-]+)\}"


class RefusalError(InputError):
    """Midden, or an outside command, will not run a workload as configured."""

    def __init__(self, where: str, reason: str) -> None:
        self.reason = reason.removeprefix("midden: ")
        super().__init__(f"{where}: {self.reason}")


def json_object(text: bytes) -> Json:
    """Empty unless `text` is a whole JSON object."""
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


@dataclass(frozen=True)
class Launch:
    """A workload under a configuration, ready to run at any heap size."""

    study: Study
    workload: Workload
    configuration: Configuration
    midden: str  # the command of the configuration's build
    peak_live_bytes: int | None = None  # if known, Midden need not run the workload to measure it

    def run(self, heap_bytes: int) -> Json:
        start = _run_builtin if self.workload.builtin else _run_outside
        return start(self, heap_bytes)

    @property
    def heap_varies(self) -> bool:
        """Whether the study's heap size is only this configuration's maximum."""
        return self.configuration.options.get("heap-sizing", "fixed") != "fixed"

    def with_fixed_heap(self) -> "Launch":
        options = {k: v for k, v in self.configuration.options.items() if k not in SIZING_OPTIONS}
        return replace(self, configuration=replace(self.configuration, options=options))

    def flags(self) -> list[str]:
        """What `midden run` and `midden minheap` both take."""
        configuration = self.configuration
        flags = [str(self.workload.builtin), "--plan", configuration.plan, "--json"]
        flags += ["--threads", str(configuration.threads), "--seed", str(self.study.seed)]
        if configuration.gc_threads:
            flags += ["--gc-threads", str(configuration.gc_threads)]
        if self.peak_live_bytes:
            flags += ["--peak-live", str(self.peak_live_bytes)]
        for flag, settings in (("--param", self.workload.params), ("--set", configuration.options)):
            for name, value in settings.items():
                flags += [flag, f"{name}={value}"]
        return flags

    def expand(self, text: str) -> str:
        values = {
            "plan": self.configuration.plan,
            "threads": str(self.configuration.threads),
            "seed": str(self.study.seed),
            "build": os.path.dirname(self.midden).removesuffix("/.libs"),
        } | self.workload.params
        return re.sub(PLACEHOLDER_PATTERN, lambda match: values.get(match[1], match[0]), text)

    def outside_command(self) -> list[str]:
        """With the program's full path."""
        name, *arguments = (self.expand(word) for word in self.workload.command)
        path = self.expand(self.workload.environment.get("PATH", "")) or None
        local = os.path.join(self.study.directory, name)
        program = shutil.which(local if "/" in name else name, path=path)
        if not program:
            hint = f"; did you mean './{name}'?" if "/" not in name and shutil.which(local) else ""
            raise InputError(f"{self.workload.place}: '{name}' is missing or not executable{hint}")
        return [os.path.abspath(program), *arguments]

    def named_files(self) -> dict[str, Path]:
        """The files that the workload's arguments or parameters name."""
        words = [*map(self.expand, self.workload.command[1:]), *self.workload.params.values()]
        paths = {word: Path(self.study.directory, word) for word in words}
        return {word: path for word, path in paths.items() if os.path.isfile(path)}

    def refusal(self, reason: str) -> RefusalError:
        workload, configuration = self.workload, self.configuration
        return RefusalError(
            f"{configuration.place}: '{configuration.name}' cannot run '{workload.name}' "
            f"({workload.place})",
            reason,
        )


def _failure(launch: Launch, heap_bytes: int, finished: process.Finished) -> Json:
    return {
        "schema": 1,
        "plan": launch.configuration.plan,
        "workload": launch.workload.builtin or launch.workload.name,
        "outcome": TIMEOUT if finished.status is None else CRASH,
        "heap_bytes": heap_bytes,
        "message": finished.describe(),
    }


def _run_builtin(launch: Launch, heap_bytes: int) -> Json:
    heap = (
        ["--set", f"heap-max={heap_bytes}"] if launch.heap_varies else ["--heap", str(heap_bytes)]
    )
    finished = process.run(
        [launch.midden, "run", *launch.flags(), *heap],
        timeout_s=launch.study.timeout_s,
        directory=launch.study.directory,
    )
    if finished.status == BAD_USAGE:
        raise launch.refusal(finished.errors)
    record = json_object(finished.output)
    if (
        finished.status is not None
        and STATUS_OF_OUTCOME.get(record.get("outcome", "")) == finished.status
    ):
        return record
    return _failure(launch, heap_bytes, finished)


def _run_outside(launch: Launch, heap_bytes: int) -> Json:
    workload, configuration = launch.workload, launch.configuration
    with tempfile.TemporaryDirectory(prefix="midden-study-") as scratch:
        stats = Path(scratch, "stats.json")
        options = {"seed": str(launch.study.seed), **configuration.options}
        options["heap-max" if launch.heap_varies else "heap-size"] = str(heap_bytes)
        if configuration.gc_threads:
            options["gc-threads"] = str(configuration.gc_threads)
        options["stats-file"] = str(stats)
        environment = {name: launch.expand(text) for name, text in workload.environment.items()}
        environment["MIDDEN_OPTIONS"] = ",".join(f"{k}={v}" for k, v in options.items())
        finished = process.run(
            launch.outside_command(),
            timeout_s=launch.study.timeout_s,
            directory=launch.study.directory,
            environment=environment,
            keep_output=False,
        )
        record = json_object(stats.read_bytes()) if stats.exists() else {}
    if str(record.get("plan", configuration.plan)).lower() != configuration.plan.lower():
        raise launch.refusal(
            f"the command embeds {record['plan']}; build it for each plan, and put {{plan}} in "
            "`command`"
        )
    if finished.status == 0 and "outcome" not in record:
        raise launch.refusal(
            "the command left no statistics; it must embed Midden, and be able to write in "
            + tempfile.gettempdir()
        )
    # A program ends as it sees fit when memory runs out, so only Midden's word counts for that.
    if finished.status is None or (finished.status != 0 and record.get("outcome", OK) == OK):
        return _failure(launch, heap_bytes, finished)
    checksum = finished.digest[:16] if record["outcome"] == OK else None
    return record | {"workload": workload.name, "checksum": checksum}

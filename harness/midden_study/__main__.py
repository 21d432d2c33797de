"""The command line of `midden study` and `midden report`."""

import argparse
import os
import shlex
import shutil
import signal
import sys
from collections import Counter
from pathlib import Path

from . import builds, preflight, runner, slurm, studyfile
from .errors import InputError, StudyError, suggest
from .launch import OK
from .store import Store
from .study import Study

INTERRUPTED = 130


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"must be a whole number of at least 1, not '{text}'")
    return int(text)


def _parse(arguments: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="midden")
    commands = parser.add_subparsers(dest="command", required=True)
    study = commands.add_parser(
        "study",
        allow_abbrev=False,
        description="Run a study and write its report. The same command resumes it.",
        epilog="The smallest study file: {workloads: [gcbench], plans: [semispace, immix]}",
    )
    add = study.add_argument
    flags = [
        add("--out", metavar="DIR", type=Path, help="where results go; needed unless --dry-run"),
        add("--dry-run", action="store_true", help="check the file and say what would be run"),
        add("--invocations", metavar="N", type=_count, help="override the file's; may add to DIR"),
        add("--source", metavar="DIR", type=Path, help="Midden's source, for `configure` flags"),
        add("--executor", choices=("local", "slurm"), type=str.lower, help="default: local"),
        add("--sbatch", metavar="OPTIONS", default="", help="as in --sbatch='-p long -t 60'"),
    ]
    add("file", metavar="FILE", type=Path, help="the study, in YAML")
    report = commands.add_parser("report", description="Write a study's report again.")
    report.add_argument("directory", metavar="DIR", type=Path, help="the --out of `midden study`")

    parsed, unknown = parser.parse_known_args(arguments)
    if unknown and parsed.command == "study" and unknown[0].startswith("-"):
        hint = suggest(unknown[0], [flag.option_strings[0] for flag in flags])
        study.error(f"unknown flag '{unknown[0]}'; {hint}")
    if unknown:
        parser.error(f"unexpected argument '{unknown[0]}'")
    if parsed.command == "study" and not (parsed.out or parsed.dry_run):
        study.error("give --out DIR, or --dry-run")
    if parsed.command == "study" and parsed.sbatch and parsed.executor != "slurm":
        study.error("--sbatch needs --executor slurm")
    return parsed


def _describe(study: Study, invocations: int, needed: dict[str, builds.Build], done: int) -> None:
    sizes = [len(study.workloads), len(study.configurations), len(study.heaps), invocations]
    sized = f", times the minimum of {study.heap_baseline}" if study.sizings() else ""
    sections = {
        "Workloads": [each.name for each in study.workloads],
        "Configurations": [
            each.name + (" (baseline)" if each.name == study.baseline else "")
            for each in study.configurations
        ],
        "Left out": study.omissions(),
        "Builds": [
            shlex.join(each.arguments) + (" (cached)" if each.ready else "")
            for each in dict.fromkeys(needed.values())
        ],
    }
    for heading, lines in sections.items():
        if lines:
            print(f"{heading}:", *lines, sep="\n  ")
    print(f"Heaps: {', '.join(each.name for each in study.heaps)}{sized}")
    print(f"Minimum-heap searches: {len(study.searches())}")
    total = sum(len(block) for block in study.blocks(invocations))
    print(
        f"Runs: {total} (workloads {sizes[0]} x configurations {sizes[1]} x heaps {sizes[2]} x "
        f"invocations {sizes[3]})" + (f", {done} recorded already" if done else "")
    )


def _study(arguments: argparse.Namespace) -> None:
    midden = os.environ.get("MIDDEN_COMMAND") or shutil.which("midden")
    if not midden:
        raise InputError("cannot find the midden command; start this as `midden study`")
    study = studyfile.read(arguments.file, builds.catalogue_of(midden))
    preflight.check(study, arguments.file, midden)
    invocations = arguments.invocations or study.invocations
    needed = builds.needed(study, midden, arguments.source)
    commands = {
        each.name: str(needed[each.name].folder / "midden") if needed else midden
        for each in study.configurations
    }
    if os.environ.get("MIDDEN_OPTIONS"):
        print("MIDDEN_OPTIONS is ignored: a study's options go in its file", file=sys.stderr)

    if arguments.dry_run:
        earlier = Store(arguments.out).load() if arguments.out else None
        if earlier:
            earlier.check(study)
        _describe(study, invocations, needed, len(earlier.hosts_of_runs) if earlier else 0)
        return

    store = Store(arguments.out)
    with store.locked():
        slurm.collect(store.load())
        store.check(study)
        if arguments.executor != "slurm":
            store.check_machine(builds.catalogue_of(midden)["machine"])
        for build in needed.values():
            build.make()
        described, inputs = builds.describe(study, commands), builds.inputs(study, commands)
        store.begin(study, described, inputs, invocations)
        if arguments.executor == "slurm":
            runner.run(store, slurm.SlurmExecutor(store, shlex.split(arguments.sbatch)))
        else:
            runner.run(store, runner.LocalExecutor(store))
        if store.hosts_of_runs:
            _report(store)
    unsized = [
        f"'{search.workload}' was not run, for want of its minimum heap under "
        f"'{search.configuration}': {store.minheaps[search]['message']}"
        for search in study.sizings()
        if not store.min_heap_bytes(search)
    ]
    if unsized:
        raise StudyError("\n".join(unsized))


def _report(store: Store) -> None:
    # Importing the numerical libraries takes a second, which a dry run need not wait for.
    from . import report
    from .results import Results

    if not store.manifest or not store.hosts_of_runs:
        raise InputError(
            f"{store.directory} holds no runs; `midden study FILE --out DIR` makes them"
        )
    results = Results(store)
    print(report.write(results, store.directory), end="\n\n")
    outcomes = Counter(record["outcome"] for record in results.records)
    counts = ", ".join(f"{outcomes[each]} {each}" for each in dict.fromkeys([OK, *outcomes]))
    print(f"{len(results.records)} of {results.planned} runs: {counts}")
    if disturbance := results.disturbance():
        print(disturbance)
    print(f"Report: {store.directory / 'report.html'}")


def main(arguments: list[str]) -> int:
    parsed = _parse(arguments)
    try:
        if parsed.command == "study":
            _study(parsed)
        else:
            _report(Store(parsed.directory).load())
    except (StudyError, OSError) as error:
        print(f"midden {parsed.command}: {error}", file=sys.stderr)
        return error.status if isinstance(error, StudyError) else StudyError.status
    except KeyboardInterrupt:
        print(f"midden {parsed.command}: stopped; the same command resumes", file=sys.stderr)
        return INTERRUPTED
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main(sys.argv[1:]))

#!/usr/bin/env python3
"""Prints the table of doc/workloads.md. It holds counts alone, so any machine gives the same."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

MIB = 1 << 20
HEADINGS = [
    "Workload",
    "Allocated (MiB)",
    "Peak live (MiB)",
    "Mean object (bytes)",
    "Survival",
    "Stores per KiB",
]


def ask(*command: str | Path) -> Any:
    done = subprocess.run([*command, "--json"], stdout=subprocess.PIPE, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"status {done.returncode} from: {' '.join(map(str, command))}")
    return json.loads(done.stdout)


def characterize(midden: Path, name: str, size: str) -> list[str]:
    job = [name, "--param", f"size={size}"]
    census = ask(midden, "census", *job)
    counts = ask(midden.with_name("midden-run-census"), "run", *job, "--leak")
    allocated = counts["allocated_bytes"]
    survived = allocated - counts["died_young_bytes"]
    if census["method"] == "sampled":
        # It never frees, so only a real nursery can tell what died.
        nursery = f"nursery-size={counts['nursery_bytes']}"
        flags = ["--plan", "genimmix", "--gc-threads", "1", "--heap", "2G", "--set", nursery]
        survived = ask(midden, "run", *job, *flags)["promoted_bytes"]
    return [
        f"`{name}`",
        f"{allocated / MIB:.0f}",
        f"{(census['declared_live_bytes'] or census['measured_live_bytes']) / MIB:.1f}",
        f"{allocated / counts['allocated_objects']:.0f}",
        f"{survived / allocated:.1%}",
        f"{counts['stores'] / allocated * 1024:.1f}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workloads", nargs="*", help="default: all that have a size")
    parser.add_argument("--size", choices=["small", "default", "large"], default="default")
    parser.add_argument("--build", type=Path, default=Path("build"), help="the build tree")
    arguments = parser.parse_args()
    midden = arguments.build.resolve() / "midden"
    if not midden.exists():
        parser.error(f"there is no {midden}; run ./dev build, or give --build")
    names = arguments.workloads or sorted(
        workload["name"]
        for workload in ask(midden, "list")["workloads"]
        if any(parameter["name"] == "size" for parameter in workload["parameters"])
    )
    print("|", " | ".join(HEADINGS), "|")
    print("|---|" + "--:|" * (len(HEADINGS) - 1))
    for name in names:
        print("|", " | ".join(characterize(midden, name, arguments.size)), "|", flush=True)


if __name__ == "__main__":
    main()

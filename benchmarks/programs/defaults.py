#!/usr/bin/env python3
"""Compares the programs of the real-programs study with each collector sizing its own heap.

A study always sets the heap's size, so it cannot show this. It prints a Markdown table of medians,
from interleaved runs.
"""

import argparse
import json
import random
import re
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

HERE = Path(__file__).resolve().parent
BASELINE, PLANS = "libgc", ("marksweep", "immix")
FIGURES = {"wall_ns": ("time", 1e6, "ms"), "peak_rss_bytes": ("memory", 1 << 20, "MiB")}


def measure(midden: str, program: str, size: str, invocations: int) -> dict[tuple[str, str], float]:
    """The median of each figure, by plan and figure."""
    samples = defaultdict(list)
    outputs = set()
    shuffler = random.Random(1)
    with tempfile.NamedTemporaryFile() as stats:
        for _ in range(invocations):
            for plan in shuffler.sample([BASELINE, *PLANS], 1 + len(PLANS)):
                command = [midden, "exec", "--plan", plan, "--stats", stats.name]
                outputs.add(subprocess.check_output([*command, str(HERE / "run"), program, size]))
                result = json.loads(Path(stats.name).read_text())
                for figure in FIGURES:
                    samples[plan, figure].append(result[figure])
    if len(outputs) > 1:
        raise SystemExit(f"the output of {program} varies")
    return {key: median(values) for key, values in samples.items()}


def print_row(*cells: str) -> None:
    print("|", " | ".join(cells), "|", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("midden", help="the command, such as build/midden")
    parser.add_argument("--invocations", type=int, default=5)
    arguments = parser.parse_args()
    if arguments.invocations < 1:
        parser.error("--invocations must be at least 1")

    columns = [(plan, figure) for figure in FIGURES for plan in (BASELINE, *PLANS)]
    ratios = defaultdict(list)
    print_row("Program", *(f"{plan} {FIGURES[figure][0]}" for plan, figure in columns))
    print_row("---", *("---:" for _ in columns))
    study = (HERE.parent / "studies/real-programs.yaml").read_text()
    for program, size in re.findall(r"programs/run (\w+) (\d+)", study):
        medians = measure(arguments.midden, program, size, arguments.invocations)
        cells = []
        for plan, figure in columns:
            _, scale, unit = FIGURES[figure]
            base = medians[BASELINE, figure]
            ratios[plan, figure].append(ratio := medians[plan, figure] / base)
            cells.append(f"{base / scale:.0f} {unit}" if plan == BASELINE else f"{ratio:.2f}")
        print_row(program, *cells)
    means = (f"{geometric_mean(ratios[key]):.2f}" if key[0] in PLANS else "" for key in columns)
    print_row("Geometric mean", *means)


if __name__ == "__main__":
    main()

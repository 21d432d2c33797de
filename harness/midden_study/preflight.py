"""Has Midden judge a study's options and parameters before any time is spent on runs."""

import re
from dataclasses import replace
from pathlib import Path

from . import document
from .errors import InputError
from .launch import Launch, RefusalError
from .study import Study

LONGEST_PROBE_S = 5.0


def _probe(launch: Launch, path: Path) -> None:
    """In a heap of one byte, a run that is accepted ends at its first allocation."""
    try:
        launch.run(1)
    except RefusalError as error:
        for name, text in (launch.configuration.options | launch.workload.params).items():
            blamed = re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", error.reason)
            if blamed and (value := document.load(path).find(name, text)):
                raise InputError(f"{value.place}: {error.reason}") from error
        raise


def check(study: Study, path: Path, midden: str) -> None:
    brief = replace(study, timeout_s=LONGEST_PROBE_S)
    tried: set[tuple[str, str]] = set()
    for workload in study.workloads:
        for configuration in study.runners(workload):
            launch = Launch(brief, workload, configuration, midden, peak_live_bytes=1)
            names = {("workload", workload.name), ("configuration", configuration.name)}
            if workload.command and "{build}" not in workload.command[0]:
                launch.outside_command()
            elif workload.builtin and configuration.has_heap and not names <= tried:
                tried |= names
                _probe(launch.with_fixed_heap(), path)

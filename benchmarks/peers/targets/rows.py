"""A row of the table of targets, and its verdict."""

from dataclasses import dataclass

from midden_study.stats import Estimate


@dataclass(frozen=True)
class Row:
    """With no limit, a row only informs. With no estimate, the note says why."""

    measure: str
    limit: float | None
    estimate: Estimate | None
    note: str = ""

    @property
    def verdict(self) -> str:
        if self.estimate is None:
            return "no figure"
        if self.limit is None:
            return ""
        verdict = "met" if self.estimate.value <= self.limit else "MISSED"
        interval = self.estimate.interval
        is_close = interval is not None and interval[0] <= self.limit < interval[1]
        return f"{verdict}, within the noise" if is_close else verdict

    def __str__(self) -> str:
        figure = ""
        if self.estimate:
            figure = f"{self.estimate.value:.3f}"
            if self.estimate.interval:
                figure += " ({:.3f} to {:.3f})".format(*self.estimate.interval)
        limit = "" if self.limit is None else f"{self.limit:g}"
        return f"| {self.measure} | {limit} | {figure} | {self.verdict} | {self.note} |"


HEADING = "| Measure | At most | Measured (95% interval) | Verdict | Notes |\n|---|---|---|---|---|"

"""Means, ratios and their 95% intervals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

RESAMPLES = 4000
Pairs = Sequence[tuple[float, float]]  # a numerator and a denominator from each invocation


@dataclass(frozen=True)
class Estimate:
    value: float
    interval: tuple[float, float] | None = None  # one invocation gives none

    def differs_from(self, other: float) -> bool:
        return self.interval is not None and not self.interval[0] <= other <= self.interval[1]


def _student_t(degrees_of_freedom: float) -> float:
    return float(stdtrit(degrees_of_freedom, 0.975))


def mean(values: Sequence[float]) -> Estimate:
    count, centre = len(values), float(np.mean(values))
    if count < 2:
        return Estimate(centre)
    half = _student_t(count - 1) * float(np.std(values, ddof=1)) / math.sqrt(count)
    return Estimate(centre, (centre - half, centre + half))


def geometric_mean(values: Sequence[float]) -> float:
    return float(np.exp(np.mean(np.log(values))))


def ratio(workloads: Sequence[Pairs], seed: int) -> Estimate | None:
    """The geometric mean, over workloads, of a ratio of means. None if one of those is zero.

    Invocations are resampled whole, since both sides of a pair shared a host and a moment. The
    bootstrap gives the standard error of the logarithm, and Student's t the width: its own
    percentiles are much too narrow with the few invocations that studies have.
    """
    samples = [np.array(pairs, dtype=float) for pairs in workloads]
    if not samples or any(len(each) == 0 or each.mean(axis=0).min() <= 0 for each in samples):
        return None
    value = geometric_mean([each[:, 0].mean() / each[:, 1].mean() for each in samples])
    if any(len(each) < 2 or each.min() <= 0 for each in samples):
        return Estimate(value)
    generator = np.random.default_rng(seed)
    counts = np.array([len(each) for each in samples])
    variances = np.zeros(len(samples))
    for index, each in enumerate(samples):
        means = each[generator.integers(len(each), size=(RESAMPLES, len(each)))].mean(axis=1)
        variances[index] = np.log(means[:, 0] / means[:, 1]).var()
    variances *= counts / (
        counts - 1
    )  # resampling sees the sample's variance, not the population's
    if variances.sum() == 0:
        return Estimate(value, (value, value))
    freedom = variances.sum() ** 2 / (variances**2 / (counts - 1)).sum()  # Welch and Satterthwaite
    factor = math.exp(_student_t(freedom) * math.sqrt(variances.sum()) / len(samples))
    return Estimate(value, (value / factor, value * factor))


def percentiles(counts: Iterable[tuple[float, int]], shares: Sequence[float]) -> list[float]:
    """For each share, the least value that so much of a histogram does not exceed."""
    values, weights = np.array(sorted(counts), dtype=float).T
    totals = np.cumsum(weights)
    # Rounding keeps 0.07 * 100 from asking for the eighth value.
    ranks = np.maximum(np.ceil(np.round(np.array(shares) * totals[-1], 6)), 1)
    return [float(value) for value in values[np.searchsorted(totals, ranks)]]

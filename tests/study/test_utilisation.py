"""MMU and BMU, against a case worked by hand and against brute force."""

import random

import pytest
from pytest import approx

from midden_study.utilisation import Timeline


def test_two_pauses_worked_by_hand():
    timeline = Timeline([(10, 20), (30, 40)], 100)
    assert [timeline.mmu(w) for w in (5, 10, 20, 30, 100)] == approx([0, 0, 1 / 2, 1 / 3, 0.8])
    assert [timeline.bmu(w) for w in (10, 20, 30, 40)] == approx([0, 1 / 3, 1 / 3, 1 / 2])


def test_a_run_without_pauses_is_all_mutator():
    assert Timeline([], 100).mmu(10) == Timeline([], 100).bmu(10) == 1


def test_windows_and_pauses_are_cut_to_the_run():
    timeline = Timeline([(90, 130), (-5, 10)], 100)
    assert timeline.mmu(1000) == timeline.bmu(1000) == approx(0.8)


@pytest.mark.parametrize("seed", range(10))
def test_both_equal_brute_force(seed):
    generator = random.Random(seed)
    for _ in range(10):
        duration = generator.randint(1, 60)
        # Repeated corners make pauses that touch, and pauses of no length.
        corners = sorted(generator.choices(range(duration + 1), k=2 * generator.randint(1, 9)))
        pauses = list(zip(corners[::2], corners[1::2], strict=True))
        running = [not any(a <= tick < b for a, b in pauses) for tick in range(duration)]
        windows = range(1, duration + 1)
        mmu = [min(sum(running[t : t + w]) for t in range(duration - w + 1)) / w for w in windows]
        timeline = Timeline(pauses, duration)
        assert [timeline.mmu(w) for w in windows] == approx(mmu)
        assert [timeline.bmu(w) for w in windows] == approx([min(mmu[w - 1 :]) for w in windows])

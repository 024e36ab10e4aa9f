import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests

from bench.analysis.published import verdict
from bench.analysis.statistics import Sample, compare, friedman, holm, seed_interval


def simulated(rng, seed_noise, gap=0.0, queries=300, deterministic=False):
    """Two models on shared queries. Each has its own taste for queries, and each seed its own luck."""
    difficulty = rng.normal(size=queries)

    def model(shift, seeds):
        luck = seed_noise * rng.normal(size=(seeds, 1)) + 0.3 * rng.normal(size=(seeds, queries))
        return Sample(shift + difficulty + rng.normal(size=queries) + luck * (seeds > 1), seeds == 1)

    return model(gap, 5), model(0, 1 if deterministic else 5)


@pytest.mark.parametrize("deterministic", [False, True])
@pytest.mark.parametrize("seed_noise", [0, 0.1, 1])
def test_equal_models_are_called_different_about_one_time_in_twenty(seed_noise, deterministic):
    rng = np.random.default_rng(0)
    gaps = [compare(*simulated(rng, seed_noise, deterministic=deterministic)) for _ in range(1500)]
    assert 0.03 < np.mean([gap.p_value < 0.05 for gap in gaps]) < 0.07
    assert all((gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0) for gap in gaps)


def test_a_planted_gap_is_found_in_its_direction():
    rng = np.random.default_rng(0)
    for better, worse in (simulated(rng, 0.05, gap=0.6) for _ in range(50)):
        forward, backward = compare(better, worse), compare(worse, better)
        assert forward.p_value == backward.p_value < 0.05
        assert backward.high < 0 < forward.low
        assert forward.effect_size == -backward.effect_size > 0


def test_the_two_parts_are_welchs_test_and_the_paired_test():
    first, second = simulated(np.random.default_rng(1), 0.2)
    welch = stats.ttest_ind(first.values.mean(1), second.values.mean(1), equal_var=False)
    assert compare(first, second).p_seeds == pytest.approx(welch.pvalue)
    fixed = compare(Sample(first.values[:1], True), Sample(second.values[:1], True))
    assert fixed.p_value == pytest.approx(stats.ttest_rel(first.values[0], second.values[0]).pvalue)
    assert fixed.p_seeds is None


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        (np.eye(1, 9), np.eye(5, 9), "one seed"),
        (np.zeros((5, 9)), np.zeros((5, 9)), "no variance"),
        (np.full((5, 9), 0.1), np.full((5, 9), 0.3), "no variance"),
        (np.eye(5, 1), np.ones((5, 1)), "one query"),
    ],
)
def test_what_cannot_be_tested_says_so(first, second, why):
    gap = compare(Sample(first), Sample(second))
    assert (gap.p_value, gap.low, gap.note) == (None, None, f"not tested: {why}")


def test_holm_equals_statsmodels_and_skips_what_was_not_tested():
    p_values = [0.01, 0.04, 0.03, 0.005, 0.6]
    assert holm([None, *p_values]) == [None, *map(pytest.approx, multipletests(p_values, method="holm")[1])]


def test_the_interval_over_seeds():
    assert seed_interval(np.array([1.0, 2, 3])) == pytest.approx((2 - 2.4841, 2 + 2.4841), abs=1e-4)
    assert seed_interval(np.ones(5)) == (1, 1)
    assert seed_interval(np.ones(1)) is None


def test_friedmans_blocks_do_not_rank_chance_first():
    rng = np.random.default_rng(0)
    # Most queries score 0 for a real model, and a little above 0 for `random`.
    samples = [Sample((rng.random((1, 4000)) < rate) * 1.0, True) for rate in (0.2, 0.05)] + [
        Sample(np.full((1, 4000), 0.004), True)
    ]
    ranking = friedman(samples)
    assert ranking.mean_ranks.tolist() == [1, 2, 3]
    assert ranking.p_value < 1e-6
    assert ranking.pairwise[0, 2] < 0.05


def test_friedman_says_when_it_cannot_test():
    flat = Sample(np.zeros((5, 40)))
    assert "three models" in friedman([flat])
    assert "no variance" in friedman([flat] * 3)
    assert "one seed" in friedman([flat, flat, Sample(np.eye(1, 40))])
    assert "20 queries" in friedman([Sample(np.eye(5, 9))] * 3)


@pytest.mark.parametrize(
    ("published", "ours", "interval", "word"),
    [
        (0.05, 0.046, None, "reproduced"),
        (0.0, 0.001, None, "reproduced"),
        (0.05, 0.04, (0.02, 0.06), "inconclusive"),
        (0.05, 0.04, (0.039, 0.041), "ours lower"),
        (0.05, 0.06, None, "ours higher"),
    ],
)
def test_verdicts(published, ours, interval, word):
    assert verdict(published, ours, interval) == word

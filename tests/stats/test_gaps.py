"""The test of a gap, against other implementations and cases worked by hand."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.api import WLS
from statsmodels.stats.sandwich_covariance import cov_cluster_2groups

from bench.stats.gaps import Clusters, Estimate, Sample, seed_interval


def compare(first, second, clusters):
    return compare_over_splits([first], [second], clusters)


def compare_over_splits(first, second, clusters):
    return Estimate(first, clusters).lead_over(Estimate(second, clusters))


def nothing_like(sample):
    return Sample(0 * sample.values[:1], 0 * sample.terms, deterministic=True)


def clusters_of(queries, candidates):
    return Clusters([(queries, candidates)])


def sample(hits, users, deterministic=False):
    """From the (seeds, positives) hits of the users' positives."""
    counts = np.bincount(users)
    values = np.stack([np.bincount(users, seed) / counts for seed in hits])
    return Sample(values, hits.mean(0) / counts[users] / len(counts), deterministic)


def one_each(first, second, deterministic=False):
    """Arguments of `compare` for (seeds, queries) values, where each query has one positive, on a target of its own."""
    ids = np.arange(first.shape[1])
    return sample(first, ids, deterministic), sample(second, ids, deterministic), clusters_of(ids, ids)


def cold_split(rng, *, gap=0.0, seed_noise=0.0, collapse=0.0, deterministic=False, targets=300):
    """Two models on targets whose sizes are heavy-tailed. Each model has its own luck with each target and user."""
    sizes = np.minimum(np.ceil(2 * rng.pareto(1.2, targets)), 400).astype(int)
    items = np.repeat(np.arange(targets), sizes)
    users = np.unique(rng.integers(600, size=len(items)), return_inverse=True)[1]

    def model(shift, seeds):
        chance = shift + 0.6 * rng.beta(0.5, 1.5, targets)[items] + 0.1 * rng.random(600)[users]
        luck = (1 + seed_noise * rng.normal(size=(seeds, 1))) * (rng.random((seeds, 1)) >= collapse)
        return sample(1.0 * (rng.random((seeds, len(items))) < chance * (luck if seeds > 1 else 1)), users, seeds == 1)

    return model(gap, 5), model(0, 1 if deterministic else 5), clusters_of(users, items)


@pytest.mark.parametrize(
    "noise",
    [{}, {"deterministic": True}, {"seed_noise": 0.3}, {"seed_noise": 0.3, "deterministic": True}, {"collapse": 0.2}],
    ids=str,
)
def test_equal_models_are_called_different_at_most_7_times_in_100(noise):
    rng = np.random.default_rng(0)
    gaps = [compare(*cold_split(rng, **noise)) for _ in range(1000)]
    assert 0.01 < np.mean([gap.p_value < 0.05 for gap in gaps]) <= 0.07
    assert all((gap.p_value < 0.05) == (gap.low > 0 or gap.high < 0) for gap in gaps)


def test_a_test_that_takes_users_as_independent_fails_that_simulation():
    rng = np.random.default_rng(0)
    pairs = (cold_split(rng)[:2] for _ in range(100))
    assert np.mean([stats.ttest_rel(a.values.mean(0), b.values.mean(0)).pvalue < 0.05 for a, b in pairs]) > 0.3


def test_a_planted_gap_is_found_in_its_direction():
    rng, found = np.random.default_rng(0), []
    for better, worse, clusters in (cold_split(rng, gap=0.25, seed_noise=0.05) for _ in range(100)):
        forward, backward = compare(better, worse, clusters), compare(worse, better, clusters)
        assert backward == forward.reversed()
        found.append(forward.low > 0 and forward.effect_size > 0)
    assert np.mean(found) >= 0.9


def test_the_variance_is_statsmodels_two_way_clustered_one():
    rng = np.random.default_rng(0)
    users, targets = np.nonzero(rng.random((40, 30)) < 0.3)
    values = rng.normal(size=40)[users] + rng.normal(size=30)[targets] + rng.normal(size=len(users))
    weights = 1 / np.bincount(users)[users] / 40
    fit = WLS(values, np.ones(len(users)), weights).fit()
    expected = cov_cluster_2groups(fit, users, targets, use_correction=False)[0].item()
    assert clusters_of(users, targets).residuals(values * weights).variance == pytest.approx(expected)


def test_the_variance_and_its_freedom_by_hand():
    # The weights are 1/4, 1/4 and 1/2. The first target holds 3/4, so the targets weigh as much as 1.6 equal ones.
    clusters = clusters_of(np.array([0, 0, 1]), np.array([0, 1, 0]))
    assert clusters.freedom == pytest.approx(0.6)
    # The residuals are 3/16, -1/16 and -2/16. Users give 8/256 and targets 2/256; both ways would give less than 0.
    assert clusters.residuals(np.array([0.25, 0, 0])).variance == pytest.approx(8 / 256)


def test_without_shared_targets_the_two_parts_are_welchs_test_and_the_paired_test():
    first, second = np.random.default_rng(1).normal(size=(2, 5, 3000))
    welch = stats.ttest_ind(first.mean(1), second.mean(1), equal_var=False)
    assert compare(*one_each(first, second)).p_seeds == pytest.approx(welch.pvalue)
    own, other, clusters = one_each(first[:1], second[:1], deterministic=True)
    fixed = compare(own, other, clusters)
    assert fixed.p_value == pytest.approx(stats.ttest_rel(first[0], second[0]).pvalue, rel=1e-3)
    assert fixed.p_seeds is None


def test_a_pairs_residuals_are_those_of_the_difference_of_its_terms():
    first, second, clusters = cold_split(np.random.default_rng(0))
    fast = Estimate([first], clusters).residuals.less(Estimate([second], clusters).residuals)
    assert fast.variance == pytest.approx(clusters.residuals(first.terms - second.terms).variance, rel=1e-12)


def test_a_models_own_interval_is_the_t_interval_within_0_and_1():
    def interval(values):
        own, _, clusters = one_each(values[None], values[None], deterministic=True)
        return Estimate([own], clusters).interval()

    values, one_hit = np.random.default_rng(0).random(3000), np.eye(1, 9)[0]
    assert interval(values) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval(), abs=1e-5)
    assert interval(one_hit)[0] == 0 < 1 / 9 < interval(one_hit)[1]
    assert interval(1 - one_hit)[0] < 8 / 9 < interval(1 - one_hit)[1] == 1


@pytest.mark.parametrize(
    ("first", "second", "why"),
    [
        (np.eye(1, 9), np.eye(5, 9), "one seed"),
        (np.zeros((5, 9)), np.zeros((5, 9)), "no variance"),
        (np.full((5, 9), 0.1), np.full((5, 9), 0.3), "no variance"),
        (np.eye(5, 1), np.ones((5, 1)), "one user or one target"),
    ],
)
def test_what_cannot_be_tested_says_so(first, second, why):
    gap = compare(*one_each(first, second))
    assert (gap.p_value, gap.low, gap.note) == (None, None, f"not tested: {why}")


def test_many_users_of_one_target_are_not_tested():
    first, second, _ = one_each(np.eye(5, 9), np.ones((5, 9)))
    assert compare(first, second, clusters_of(np.arange(9), np.zeros(9, int))).note.endswith("one user or one target")


def folds(rng, *, gap=0.0, run_noise=0.0, collapse=0.0):
    """Arguments of `compare_over_splits`: five folds with one run each, which share their users and no target."""
    sides, splits, tastes = ([], []), [], 0.1 * rng.random((2, 600))
    for fold in range(5):
        items = np.repeat(np.arange(200), np.minimum(np.ceil(2 * rng.pareto(1.2, 200)), 400).astype(int))
        users = rng.integers(600, size=len(items))
        splits.append((users, items + 200 * fold))
        for side, shift, taste in zip(sides, (gap, 0), tastes, strict=True):
            luck = (1 + run_noise * rng.normal()) * (rng.random() >= collapse)
            chance = luck * (shift + 0.6 * rng.beta(0.5, 1.5, 200)[items] + taste[users])
            side.append(sample(1.0 * (rng.random((1, len(items))) < chance), np.unique(users, return_inverse=True)[1]))
    return *sides, Clusters(splits)


def test_a_gap_planted_in_folds_is_found():
    rng = np.random.default_rng(0)
    assert np.mean([compare_over_splits(*folds(rng, gap=0.12, run_noise=0.05)).low > 0 for _ in range(50)]) >= 0.9


def test_a_split_that_is_repeated_adds_no_certainty():
    first, second, _ = one_each(*np.random.default_rng(0).normal(size=(2, 1, 500)), deterministic=True)
    ids = np.arange(500)
    once, thrice = (
        compare(first, second, clusters_of(ids, ids)),
        compare_over_splits([first] * 3, [second] * 3, Clusters([(ids, ids)] * 3)),
    )
    assert thrice.gap == pytest.approx(once.gap)
    assert thrice.high >= once.high


def test_where_the_splits_disagree_the_test_is_the_paired_one_over_splits():
    rng, ids = np.random.default_rng(0), np.arange(4000)
    values = [rng.normal(mean, size=(1, 4000)) for mean in (0.1, 0.9, 0.4, 0.7)]
    first = [sample(own, ids) for own in values]
    gap = compare_over_splits(
        first, list(map(nothing_like, first)), Clusters([(ids, ids + 4000 * n) for n in range(4)])
    )
    assert gap.p_value == pytest.approx(stats.ttest_1samp([own.mean() for own in values], 0).pvalue)


@pytest.mark.parametrize("seed", range(20))
def test_a_pooled_gap_has_the_larger_p_value_and_the_wider_interval_of_its_two_tests(seed):
    first, second, clusters = folds(np.random.default_rng(seed), gap=0.03)
    gaps = [own.values.mean() - other.values.mean() for own, other in zip(first, second, strict=True)]
    paired = stats.ttest_1samp(gaps, 0)
    terms = np.concatenate([own.terms - other.terms for own, other in zip(first, second, strict=True)]) / 5
    clustered = stats.t(clusters.freedom, np.mean(gaps), clusters.residuals(terms).variance ** 0.5)
    gap = compare_over_splits(first, second, clusters)
    assert gap.p_value == pytest.approx(max(paired.pvalue, 2 * min(clustered.cdf(0), clustered.sf(0))))
    assert gap.high == pytest.approx(max(paired.confidence_interval().high, clustered.ppf(0.975)))


def test_the_interval_over_seeds():
    assert seed_interval(np.array([0.4, 0.5, 0.6])) == pytest.approx((0.5 - 0.2484, 0.5 + 0.2484), abs=1e-4)
    assert seed_interval(np.array([0.1, 0.9])) == (0, 1)
    assert seed_interval(np.ones(5)) == (1, 1)
    assert seed_interval(np.ones(1)) is None

"""Corrections, places, outliers and the order over data sets, on cases worked by hand."""

import numpy as np
import pytest

from bench.stats.families import correct
from bench.stats.outliers import outliers
from bench.stats.overall import friedman, mean_rank_intervals, mean_ranks, shares_of_best
from bench.stats.places import places


def test_the_q_value_decides_and_what_was_not_tested_is_not_in_the_family():
    untested, *tested = correct([None, 0.01, 0.039, 0.03, 0.005, 0.6])
    assert (untested, untested.significant) == ((None, None), False)
    assert [test.q_value for test in tested] == pytest.approx([0.025, 0.04875, 0.04875, 0.025, 0.6])
    assert [test.p_holm for test in tested] == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
    assert [test.significant for test in tested] == [True, True, True, True, False]
    assert correct([None]) == [(None, None)]


def test_a_place_follows_the_mean_and_its_range_follows_the_tests():
    # The last model is so noisy that no test tells it from any other.
    means, above = np.array([0.2, 0.5, 0.2 + 1e-15, 0.1]), np.zeros((4, 4), bool)
    above[1, [0, 2]] = True
    assert places(means, above) == [(2, 2, 4), (1, 1, 2), (2, 2, 4), (4, 1, 4)]


@pytest.mark.parametrize(
    ("means", "far"),
    [
        ([0.30, 0.29, 0.31, 0.11, 0.30], [3]),
        ([0.30, 0.01, 0.31, 0.02, 0.29], [1, 3]),  # two collapses do not hide each other
        ([0.300, 0.300, 0.300, 0.300, 0.305], []),  # too near to matter
        ([0.0, 0.0, 0.0, 0.0, 0.001], []),
        ([0.1, 0.2, 0.3, 0.4, 0.5], []),
        ([0.30, 0.30, 0.01], []),
    ],
)
def test_outliers(means, far):
    assert outliers(np.array(means)) == far


def test_mean_ranks_and_shares_of_the_best():
    means = np.array([[0.5, 0.25, 0.25], [0.1, 0.2, 0.05], [0.0, 0.0, 0.0]])
    assert mean_ranks(means) == pytest.approx([5 / 3, 5.5 / 3, 7.5 / 3])
    assert shares_of_best(means, means.max(1)) == pytest.approx([2.5 / 3, 2.5 / 3, 1.75 / 3])


def test_the_interval_of_a_mean_rank_resamples_data_sets_alone():
    # The first model's second rank is drawn three times in 1 of 27 resamples, which is over 2.5%.
    means = np.array([[0.301, 0.3, 0.1], [0.301, 0.3, 0.1], [0.3, 0.301, 0.1]])
    assert mean_rank_intervals(means).tolist() == [[1, 2], [1, 2], [3, 3]]


def test_friedman_ranks_models_over_data_sets():
    test = friedman(np.outer(np.arange(1, 9), [0.3, 0.2, 0.1]))
    assert test.p_value == pytest.approx(np.exp(-8))
    assert test.pairwise[0, 2] < 0.05 < test.pairwise[0, 1]


@pytest.mark.parametrize("means", [np.eye(2, 5), np.eye(5, 2), np.ones((4, 4))])
def test_friedman_needs_three_data_sets_and_three_models_that_differ(means):
    assert friedman(means) is None

"""The order over several data sets."""

import numpy as np
import pytest
from helpers import write_study
from invented import invented

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.overall import RESAMPLES, comparable_tracks, overall_order, resampled_values
from bench.analysis.results import Results
from bench.study.config import load_study
from bench.study.plan import Plan

ITEMS = ["citeulike", "citeulike-t", "amazon-scientific"]


def standings(rates, seeds=(0, 1, 2)):
    """`rates` has each model's on the three data sets."""
    by_dataset = {(name, data): rate for name, own in rates.items() for data, rate in zip(ITEMS, own, strict=True)}
    results = invented(write_study(datasets=ITEMS, models=list(rates), seeds=seeds), by_dataset)
    return [Leaderboard(results).standing(track, results.deciding(track)) for track in results.main_tracks]


def order(rates, **keys):
    return {model.rows[0].name: model for model in overall_order(standings(rates, **keys))}


def test_mean_ranks_by_hand_with_an_interval_that_spans_the_data_sets():
    found = order({"knn": (0.5, 0.5, 0.2), "ridge": (0.3, 0.3, 0.4), "profile": (0.3, 0.1, 0.1), "random": (0.01,) * 3})
    assert {name: model.mean_rank for name, model in found.items()} == pytest.approx(
        {"knn": 4 / 3, "ridge": 5.5 / 3, "profile": 8.5 / 3, "random": 4}
    )
    assert list(found) == ["knn", "ridge", "profile", "random"]
    # KNN's second rank is drawn three times in 1 of 27 resamples, which is over 2.5%.
    assert (found["knn"].interval, found["random"].interval) == ((1, 2), (4, 4))
    # KNN wins two data sets and loses one, so neither it nor Ridge is above the other.
    assert [model.place for model in found.values()] == [1, 1, 3, 4]


def test_a_lead_that_no_test_finds_gives_no_place_and_no_certain_rank():
    found = order({"knn": (0.301,) * 3, "ridge": (0.3,) * 3})
    assert [(model.mean_rank, model.place, model.interval) for model in found.values()] == [
        (1, 1, (1, 2)),
        (2, 1, (1, 2)),
    ]


def test_one_win_in_three_is_no_lead():
    assert {model.place for model in order({"knn": (0.5, 0.3, 0.3), "ridge": (0.3,) * 3}).values()} == {1}


def test_a_model_with_one_seed_has_no_place_and_no_interval():
    found = order({"fm": (0.5,) * 3, "knn": (0.3,) * 3, "ridge": (0.1,) * 3}, seeds=[0])
    assert [(model.place, model.interval) for model in found.values()] == [(None, None), (1, (2, 2)), (2, (3, 3))]


def test_the_drawn_noise_is_that_of_a_multiplier_on_each_user_and_target():
    standing = standings({"knn": (0.5,) * 3, "ridge": (0.2,) * 3, "profile": (0.1,) * 3})[0]
    rng, clusters = np.random.default_rng(0), standing.rows[0].clusters(standing.measure)
    residuals = [clusters.residuals(row.sample(standing.measure).terms) for row in standing.rows]
    plain = sum(
        rng.standard_normal((RESAMPLES, 2000)) @ np.array([getattr(own, side) for own in residuals]).T
        for side in ("by_query", "by_candidate")
    )
    fast = resampled_values(standing, standing.rows, rng)
    assert fast.mean(0) == pytest.approx([0.5, 0.2, 0.1], abs=0.002)
    assert np.cov(fast.T) == pytest.approx(np.cov(plain.T), abs=0.12 * plain.var(0).max())


def sets_of(study):
    return [[track.dataset.name for track in own] for own in comparable_tracks(Results(Plan(load_study(study))))]


def test_the_papers_studies_rank_each_kind_apart_and_leave_out_warm_splits():
    assert sets_of("papers") == [["youshu", "ifashion", "meal"], ["citeulike", "amazon"]]


def test_folds_of_mostly_the_same_models_are_also_ranked_all_together():
    folds = {"models": ["knn", "ridge", "profile", "overlap"], "split": "folds"}
    experiments = [
        {"name": "a", "datasets": ["youshu", "meal"], "holdout": "both", **folds},
        {"name": "b", "datasets": ["citeulike", "demo-items"], "holdout": "both", "rank": "items", **folds},
        {"name": "c", "datasets": "lastfm", **folds},
        {"name": "d", "datasets": "citeulike-aldi", "models": ["knn"]},
    ]
    study = write_study(datasets=[], models=[], experiments=experiments)
    assert sets_of(study) == [["youshu", "meal", "citeulike", "lastfm"], ["youshu", "meal"]]

"""Searches start from the settings that won on the other development data sets."""

import pytest
from helpers import carry_out, jobs_of, write_study

from bench.catalog import find_dataset
from bench.models.registry import Registry
from bench.study import winners
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.tuning.pruner import Pruner
from bench.tuning.space import Between, holds, nearest


def won(cold, l2, epoch=0):
    return winners.Development(cold=cold, winners={"ridge": {"settings": {"l2": l2}, "epoch": epoch}})


@pytest.fixture
def invented_winners(monkeypatch):
    table = {"youshu": won("bundles", 7.0, 90), "citeulike": won("items", 1e9, 5), "lastfm": won("users", 7.0)}
    monkeypatch.setattr(winners, "winners", lambda: table | {"amazon-scientific": won("items", 11.0, 30)})


@pytest.mark.usefixtures("invented_winners")
@pytest.mark.parametrize(
    ("dataset", "values"), [("citeulike", [11, 7]), ("steam", [100, 11, 7]), ("spotify", [7, 100, 11])]
)
def test_starts_leave_out_the_data_set_itself_and_repeats_and_begin_with_its_cold_side(dataset, values):
    found = winners.starts("ridge", find_dataset(dataset), {"l2": Between(1, 100)}, {"l2": 3.0})
    assert [start["l2"] for start in found] == values


@pytest.mark.usefixtures("invented_winners")
def test_the_trials_after_the_first_take_the_starts_and_their_number_stays():
    plan = Plan(load_study(write_study(datasets=["demo-items"], models=["ridge"], tuning=[{"trials": 6}])))
    carry_out(plan)
    tried = [plan.store.read(trial).settings["l2"] for trial in jobs_of(plan, "ridge")[0].trials]
    assert tried[:4] == [3, 10_000, 11, 7]
    assert len(set(tried)) == 6


@pytest.mark.usefixtures("invented_winners")
def test_no_trial_is_pruned_before_the_epochs_that_winners_with_its_cold_side_needed():
    needed = winners.needed_epochs("ridge", find_dataset("steam"))
    pruner = Pruner([[{"stage": "train", "validation": 0.9}] * 50], needed)
    assert [pruner.stops([0.1] * epochs, 5, epochs) for epochs in (29, 30)] == [False, True]


def test_lightfm_is_left_the_39_epochs_that_it_needed_on_citeulike():
    plan = Plan(load_study("leaderboard", {"datasets": ["citeulike"], "models": ["lightfm"]}))
    assert {job.search.unpruned_epochs >= 39 for job in plan.runs} == {True}


@pytest.mark.parametrize(
    ("values", "value", "expected"),
    [
        (Between(1, 5), 9, 5),
        (Between(1, 5), 2, 2),
        ([32, 64, None], 200, 64),
        ([32, None], None, None),
        (["a"], "b", "a"),
    ],
)
def test_a_winner_outside_a_space_moves_to_the_nearest_value(values, value, expected):
    assert nearest(values, value) == expected


def test_the_winners_are_of_the_development_data_sets_and_lie_in_their_spaces():
    assert set(winners.winners()) == {"youshu", "mealrec-h", "citeulike", "amazon-scientific", "lastfm"}
    for dataset, own in winners.winners().items():
        assert own.cold == find_dataset(dataset).config.cold
        for name, winner in own.winners.items():
            space = Registry()[name].space
            assert all(holds(space[key], value) for key, value in winner.settings.items()), (dataset, name)

"""Trials that run side by side, and those that are stopped early."""

import math
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from helpers import CPU, carry_out, demo_data, write_study

from bench import Between
from bench.errors import BenchError
from bench.models.base import Model, Stage
from bench.results.record import Record
from bench.runs import checkpoint
from bench.runs.checkpoint import Checkpoint
from bench.runs.loop import Trainer
from bench.runs.worker import execute
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.study.workflow import Workflow
from bench.tuning.pruner import Pruner
from bench.tuning.sampler import best_trial, known_trials, suggest


class Scripted(Model):
    """Its validation values are given."""

    name = "scripted"

    def __init__(self, values, patience):
        super().__init__(None, demo_data())
        self.values, self.patience, self.epoch = values, patience, torch.nn.Buffer(torch.zeros((), dtype=int))

    def stages(self):
        def epoch(number, _):
            self.epoch.fill_(number)
            yield {"loss": torch.ones(())}

        return [Stage(len(self.values), [], epoch, self.patience)]

    def scorer(self):
        return self.values[self.epoch - 1]


def epochs_run(values, earlier, patience=None, file=None):
    pruner = Pruner([[{"stage": "train", "validation": value} for value in other] for other in earlier])
    trainer = Trainer(Scripted(values, patience), lambda value, _: value, 0, CPU, file, pruner=pruner, quiet=True)
    return len(trainer.fit().history), trainer.pruned


RISING = [epoch / 100 for epoch in range(1, 61)]


@pytest.mark.parametrize(
    ("values", "earlier", "patience", "outcome"),
    [
        (RISING, [], 5, (60, False)),
        (RISING, [[0.9]], 5, (5, True)),  # one that has ended keeps its best
        (RISING, [[0.9]], None, (20, True)),
        (RISING, [[value / 2 for value in RISING]], 5, (60, False)),
        (RISING, [[0.0] * 29 + [0.9]], 5, (30, True)),
        (RISING, [[1.3 * value for value in RISING]], 5, (60, False)),  # behind, but rising as fast as it lags
        (RISING, [[0.9], *[[0.0]] * 4], 5, (60, False)),  # it need not be the best
        ([0.001] * 25 + [0.7] * 35, [[0.5]], 30, (56, False)),  # a stall within its patience
    ],
)
def test_a_trial_stops_once_it_is_behind_and_never_within_its_grace(values, earlier, patience, outcome):
    assert epochs_run(values, earlier, patience) == outcome


def test_a_trial_that_is_killed_where_it_was_pruned_is_pruned_there_again(monkeypatch):
    monkeypatch.setattr(checkpoint, "_WORK_PER_SAVE", 0)
    assert [epochs_run(RISING, [[0.9]], 5, Checkpoint(Path("state"), "")) for _ in range(2)] == [(5, True)] * 2


def test_a_pruned_trial_never_wins():
    trials = [SimpleNamespace(selection_value=value, pruned=pruned) for value, pruned in ((0.1, False), (0.2, True))]
    assert best_trial(trials) == 0


def test_sixteen_trials_in_waves_get_close_to_a_smooth_optimum():
    space, trials = {name: Between(0.01, 100, True) for name in "ab"}, []
    for number in range(16):
        values = {"a": 1.0, "b": 1.0} | suggest(space, trials[: known_trials(number, 4)], number, 4)
        distance = math.hypot(math.log(values["a"] / 8), math.log(values["b"] / 0.1))
        trials.append(
            SimpleNamespace(settings=values, selection_value=math.exp(-(distance**2) / 16), distance=distance)
        )
    assert min(trial.distance for trial in trials) < math.log(1.5)


def tuned(model="fm", dataset="demo-items", **tuning):
    return Plan(load_study(write_study(datasets=[dataset], models=[model], tuning=[{"trials": 8} | tuning])))


def test_a_trial_waits_for_the_earlier_waves_alone():
    flow = Workflow(tuned(dataset="citeulike", trials=10))
    [run] = flow.plan.runs
    waits = [sum("trial" in path.name for path in flow.inputs(job.key)) for job in [*run.trials, run]]
    assert waits == [0, 1, 1, 1, 4, 4, 4, 4, 8, 8, 10]


def test_the_order_in_which_a_waves_trials_end_changes_nothing():
    def outcome():
        records = [Record.load(plan.store.record(trial)) for trial in trials]
        return [(record.settings, record.pruned, record.history, record.selection_value) for record in records]

    plan = tuned(winners=False, spaces={"fm": {"learning_rate": {"low": "1e-5", "high": 0.03}, "patience": [3]}})
    carry_out(plan)
    trials = plan.runs[0].trials
    before = outcome()
    assert 0 < sum(pruned for _, pruned, *_ in before) < 7
    assert all(settings["epochs"] == 12 for settings, *_ in before)
    for trial in trials[1:]:
        plan.store.record(trial).unlink()
    for number in (3, 1, 2, 7, 6, 4, 5):
        execute(trials[number], plan.store, "cpu")
    assert outcome() == before


def test_a_key_names_the_sampler_the_pruner_and_the_space():
    changes = [{}, {"prune": False}, {"at_once": 2}, {"spaces": {"fm": {"negatives": [1, 2]}}}]
    assert len({tuned(**change).runs[0].trials[1].key for change in changes}) == 4
    assert tuned("knn").runs[0].key == tuned("knn", prune=False).runs[0].key


@pytest.mark.parametrize(
    ("spaces", "cause"),
    [
        ({"fm": {"learning_rat": [1]}}, "Did you mean 'learning_rate'"),
        ({"fm": {"learning_rate": {"low": 1, "high": 0.1}}}, "must run upward"),
        ({"fm": {"negatives": [0]}}, "greater than or equal to 1"),
        ({"fn": {}}, "unknown model 'fn'"),
    ],
)
def test_a_faulty_space_is_refused(spaces, cause):
    with pytest.raises(BenchError, match=cause):
        tuned(spaces=spaces)

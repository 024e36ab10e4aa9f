"""`bench run --study` and `train` on a study's data give the study's own result."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import carry_out, write_study
from own_data import shop, write
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.errors import BenchError
from bench.results.record import Record
from bench.study.config import load_study
from bench.study.plan import Plan

TUNING = [{"trials": 3, "spaces": {"ridge": {"l2": [0.01, 0.1]}}}]
#: The first trial has this poor setting, so that tuning finds a better one.
POOR = [{"models": "ridge", "set": {"l2": 1e-6}}]


def tuned_study(dataset="demo-items", **keys):
    plan = Plan(load_study(write_study(datasets=[dataset], models=["ridge"], tuning=TUNING, settings=POOR, **keys)))
    carry_out(plan)
    return plan


def run(line):
    return CliRunner().invoke(app, ["run", *line.split(), "--study", "study.yaml", "--out", "run"])


def stored():
    return Record.load(Path("run/record.npz"))


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"experiment": {"split": "folds", "holdout": "both", "rank": "items", "select": {"metric": "ndcg", "k": 7}}},
        {"experiment": {"split": "random", "split_seeds": [3, 4], "ks": [5]}, "seeds": [2]},
    ],
    ids=str,
)
def test_the_run_has_the_studys_settings_split_and_values(keys):
    plan = tuned_study(**keys)
    job = plan.runs[0]
    theirs = Record.load(plan.store.record(job))
    assert theirs.settings["l2"] != 1e-6
    done = run("demo-items ridge")
    assert f"l2={theirs.settings['l2']} (tuned)" in done.output
    assert (stored().settings, stored().about.split) == (theirs.settings, theirs.about.split)
    metrics = pd.read_csv("run/metrics.csv")
    assert metrics.value.tolist() == pytest.approx(list(theirs.metrics("test", job.task.measures).values()))
    assert set(metrics.seed) == set(keys.get("seeds", [0]))
    trained = bench.train(bench.load_data("demo-items", study="study.yaml"), "ridge", out="python")
    assert trained.evaluate("test").value.tolist() == pytest.approx(metrics.value.tolist())


def test_given_settings_win_and_a_variant_keeps_its_own():
    plan = tuned_study(experiment={"variants": {"mine": {"model": "ridge", "set": {"l2": 77}}}})
    assert "l2=5.0 (given)" in run("demo-items ridge --set l2=5").output
    assert stored().settings["l2"] == 5
    run("demo-items mine --overwrite")
    assert stored().settings == Record.load(plan.store.record(plan.runs[-1])).settings
    assert stored().settings["l2"] == 77


def test_a_study_may_name_its_data_by_the_folder():
    pairs, items = shop()
    Path("data").mkdir()
    folder = write({"interactions.csv": pairs, "items.csv": items}, "data/shop")
    keys = {"tuning": [TUNING[0] | {"datasets": folder}], "settings": [POOR[0] | {"datasets": folder}]}
    plan = Plan(load_study(write_study(datasets=[folder], models=["ridge"], experiment={"rank": "items"}, **keys)))
    carry_out(plan)
    assert "(tuned)" in run(f"./{folder} ridge").output
    assert (stored().settings, stored().about.task.rank) == (
        Record.load(plan.store.record(plan.runs[0])).settings,
        "items",
    )


def test_without_finished_trials_the_run_is_refused_with_ways_forward():
    plan = tuned_study()
    chosen = Record.load(plan.store.record(plan.runs[0])).settings
    shutil.copytree("results/_store", "cluster")
    plan.store.record(plan.runs[0].trials[-1]).unlink()
    assert "only 2 of its 3 trials" in str(run("demo-items ridge").exception)
    with pytest.raises(BenchError, match="untuned=True"):
        bench.train(bench.load_data("demo-items", study="study.yaml"), "ridge", out="run")
    assert not Path("run").exists()
    assert "l2=1e-06 (study)" in run("demo-items ridge --untuned").output
    assert run("demo-items ridge --config reuse=cluster").exit_code == 0
    assert stored().settings == chosen


def test_settings_that_were_tuned_on_another_split_are_not_taken():
    tuned_study()
    assert "and not on random-1" in str(run("demo-items ridge --split-seed 1").exception)
    assert "does not tune knn" in run("demo-items knn --split-seed 1").output
    assert stored().about.split.label == "random-1"

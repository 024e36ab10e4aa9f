"""Short runs share a job, and nothing else."""

import os
import signal
from pathlib import Path

import pandas as pd
from helpers import TROUBLED, bench, carry_out, jobs_of, start_bench, wait_for, write_study

from bench.results.record import Record
from bench.study.batches import plan_batches
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.study.workflow import Workflow


def batched(study, **overrides):
    plan = Plan(load_study(study, overrides))
    return plan, [run for batch in plan_batches(plan) for run in batch.runs]


def test_the_demo_needs_few_processes_and_each_run_is_in_one():
    plan, runs = batched("demo")
    assert sorted(run.key for run in runs) == sorted(run.key for run in plan.runs)
    assert len(plan_batches(plan)) <= 15 < 200 < len(plan.jobs)
    for batch in plan_batches(plan):
        assert {plan.registry[run.model.base].model.uses_gpu for run in batch.runs} == {batch.uses_gpu}


def test_a_long_run_stays_a_job_of_its_own():
    _, runs = batched("papers")
    assert {run.model.base for run in runs} & {"overlap", "disco", "jtcn", "coheat"} == {"overlap"}
    assert not any(run.split.dataset.name == "ifashion" for run in runs)


def test_batches_do_not_change_as_results_arrive():
    study = write_study(datasets=["demo-items"], models=["knn", "ridge", "random"], tuning=[{"trials": 2}])
    before = Workflow(Plan(load_study(study))).batches.keys()
    carry_out(Plan(load_study(study, {"models": "knn"})))
    assert Workflow(Plan(load_study(study))).batches.keys() == before


def test_a_run_that_is_killed_or_fails_takes_no_other_with_it_and_none_depends_on_its_neighbours(tmp_path, monkeypatch):
    Path("broken.py").write_text(
        "from bench import Model\n"
        "class Broken(Model):\n"
        "    name = 'broken'\n"
        "    def solve(self, generator):\n"
        "        import torch\n"
        "        torch.set_default_dtype(torch.float64)\n"
        "        raise MemoryError('no room')\n"
    )
    keys = {"datasets": ["demo-items"], "seeds": [0, 1], "plugins": [str(TROUBLED), str(tmp_path / "broken.py")]}
    plan = Plan(load_study(write_study(models=["broken", "troubled", "heater"], **keys)))
    assert len(plan_batches(plan)) == 1
    Path("stall").touch()
    process = start_bench("reproduce", "study.yaml", "--cores", "2")
    wait_for("stalling", process)
    os.kill(int(Path("stalled-process").read_text()), signal.SIGKILL)
    assert process.wait() == 1
    assert "MemoryError: no room" in Path("started.log").read_text()
    assert "3 done, 0 diverged, 0 under way, 3 failed" in bench("status", "study.yaml")
    shared = pd.read_csv("results/s/metrics.csv")
    assert set(zip(shared.model, shared.seed, strict=True)) == {("troubled", 1), ("heater", 0), ("heater", 1)}
    job = jobs_of(plan, "heater")[1]
    record = Record.load(plan.store.record(job))

    (tmp_path / "alone").mkdir()
    monkeypatch.chdir(tmp_path / "alone")
    alone = Plan(load_study(write_study(models=["heater"], **keys | {"seeds": [1]})))
    carry_out(alone)
    measures = job.task.measures
    assert Record.load(alone.store.record(job)).metrics("test", measures) == record.metrics("test", measures)
    assert record.provenance["peak_memory_mb"] > 0 < record.seconds

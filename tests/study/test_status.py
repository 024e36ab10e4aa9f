import pytest
from helpers import write_study

from bench.storage import write_text
from bench.study.config import load_study
from bench.study.plan import Plan
from bench.study.status import Status, job_status


@pytest.mark.parametrize("step", ["download", "download-model", "embed", "prepare"])
def test_a_run_fails_with_each_step_that_makes_its_data(step):
    plan = Plan(load_study(write_study(datasets=["demo-items"], models=["random"])))
    [job] = plan.runs
    log = plan.store.data_log(step, job.split.dataset.key)
    write_text(log, "Starting")
    assert job_status(job, plan.store) == Status("waiting")
    write_text(log, "Error: no space left")
    assert job_status(job, plan.store) == Status("failed", str(log))

import os
import re
import signal
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from helpers import TROUBLED, bench, start_bench, wait_for, write_study


def troubled_study():
    return write_study(datasets=["demo-items"], models=["troubled", "knn"], plugins=[str(TROUBLED)])


def test_the_workstation_profile_fails_without_a_gpu():
    arguments = "reproduce", troubled_study(), "--cores", "2", "--workflow-profile", "workstation", "--retries", "0"
    assert "was told to use a GPU" in bench(*arguments, status=1, env={"CUDA_VISIBLE_DEVICES": ""})
    assert set(pd.read_csv("results/s/metrics.csv").model) == {"knn"}


def test_the_generic_profile_submits_with_growing_resources():
    Path("bin").mkdir()
    script = Path("bin/bench-submit")
    # The first training job fails, and its retry does not.
    script.write_text(
        """#!/bin/sh
echo "$1 $2 $3 $4" >> submitted
if [ "$2" = 2468 ]; then rm fail; fi
"$5" > /dev/null 2>&1 &
echo $!
"""
    )
    script.chmod(0o755)
    Path("fail").touch()
    options = "--workflow-profile", "generic", "--seconds-between-status-checks", "1", "--config", "device=cpu"
    bench("reproduce", troubled_study(), *options, env={"PATH": f"{Path('bin').resolve()}:{os.environ['PATH']}"})
    submitted = Path("submitted").read_text().splitlines()
    assert [line for line in submitted if not line.endswith(" 0")] == ["1 1234 7 1", "1 2468 14 1"]
    assert len(submitted) == 6  # with prepare, split, audit and knn; the download and the report stay local
    assert set(pd.read_csv("results/s/metrics.csv").model) == {"knn", "troubled"}


@pytest.mark.skipif(
    not os.environ.get("BENCH_TEST_SLURM"), reason="needs a SLURM of its own: as root, .ci/with-slurm make test"
)
def test_slurm_gives_training_jobs_a_gpu_and_a_cancelled_one_resumes():
    Path("stall").touch()
    study = troubled_study()
    # This cluster has no accounting, and nothing can compute on its GPUs.
    site = (
        "--slurm-status-command",
        "squeue",
        "--slurm-init-seconds-before-status-checks",
        "2",
        "--config",
        "device=cpu",
    )
    process = start_bench("reproduce", study, "--workflow-profile", "slurm", *site)
    try:
        wait_for("stalling", process)
        assert "1 under way" in bench("status", study, "--config", "models=[troubled]")
        subprocess.run(["scancel", Path("stalling").read_text()], check=True)
        assert process.wait(600) == 0, Path("started.log").read_text()
    finally:
        if process.poll() is None:
            os.killpg(process.pid, signal.SIGKILL)

    epochs, cards = zip(*map(str.split, Path("epochs.log").read_text().splitlines()), strict=True)
    assert "".join(epochs) == "1234456"
    assert set(cards) <= {"0", "1"}
    jobs = [
        job
        for job in subprocess.check_output(["scontrol", "--oneliner", "show", "jobs"], text=True).splitlines()
        if str(Path.cwd()) in job
    ]
    found = sorted(
        (
            re.search(r"Comment=rule_([a-z]+)", job)[1],
            re.search(r"JobState=(\w+)", job)[1],
            re.findall(r"Tres\w+=\S*gpu\S*", job),
        )
        for job in jobs
    )
    gpu = ["TresPerJob=gres:gpu:1"]
    assert found == [
        *((rule, "COMPLETED", []) for rule in ("audit", "fit", "prepare", "split")),
        ("train", "CANCELLED", gpu),
        ("train", "COMPLETED", gpu),
    ]
    assert not any("NtasksPerTRES" in job and "NtasksPerTRES:0" not in job for job in jobs)

    bench("run", "demo-items", "troubled", "--plugin", TROUBLED, "--out", "alone")
    resumed = pd.read_csv("results/s/metrics.csv").query("model == 'troubled'").reset_index(drop=True)
    pd.testing.assert_frame_equal(resumed, pd.read_csv("alone/metrics.csv"))

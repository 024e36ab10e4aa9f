import contextlib
import shutil

import pytest
import torch
from helpers import TROUBLED, carry_out, jobs_of, write_study

from bench.study.collect import label_splits
from bench.study.config import load_study
from bench.study.output import build_all
from bench.study.plan import Plan

HOSTILE = "=<script>alert(1)</script> $a_b$ 50% & #1 {x} \\y | [z] ~^*"


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A study with a hostile title, a seed that diverged and a run that failed. Returns its folder."""
    folder = tmp_path_factory.mktemp("report")
    torch.set_num_threads(1)
    with contextlib.chdir(folder):
        experiment = {
            "title": HOSTILE,
            "stability": ["vbpr"],
            "split_seeds": [0, 1],
            "variants": {"mine": {"model": "ridge", "set": {"l2": 50}, "title": HOSTILE}},
            "sweeps": [{"name": "factors", "models": "vbpr", "setting": "embedding_size", "values": [4, 16]}],
        }
        study = write_study(
            datasets=["shop"],
            models=["vbpr", "troubled", "knn", "random", "overlap-counts"],
            seeds=[0, 1, 2],
            experiment=experiment,
            limits=HOSTILE,
            paper_table={"caption": HOSTILE},
            tuning=[{"models": ["vbpr", "knn"], "trials": 2}],
            plugins=[str(TROUBLED)],
            data={"shop": {"base": "demo-bundles", "about": {"title": HOSTILE, "note": HOSTILE, "credit": HOSTILE}}},
            settings=[
                {"models": "troubled", "set": {"nan_seed_below": 0.5}, "note": HOSTILE},
                {"models": "vbpr", "set": {"epochs": 2}},
            ],
        )
        plan = Plan(load_study(study))
        carry_out(plan)
        failed = jobs_of(plan, "knn", label="random-0")[0]
        plan.store.record(failed).unlink()
        plan.store.log(failed).parent.mkdir(parents=True)
        plan.store.log(failed).write_text("Starting\nMemoryError\n")
        label_splits(plan)
        # A report needs records and labels only.
        for name in ("datasets", "splits", "runs"):
            shutil.rmtree(plan.store.root / name)
        build_all(plan)
    return folder


@pytest.fixture
def hostile():
    return HOSTILE

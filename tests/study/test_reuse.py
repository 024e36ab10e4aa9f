"""What is said when `reuse` has a record that is nearly the one that a study needs."""

import pytest
from helpers import ROOT

from bench.study.config import load_study
from bench.study.plan import Plan
from bench.study.reuse import near_misses


def said(study, model, **overrides):
    narrowed = {"reuse": str(ROOT / "results/reference"), "datasets": "meal", "models": model}
    return list(near_misses(Plan(load_study(study, narrowed | overrides))))


def test_the_settings_that_differ_are_named_once():
    assert said("papers", "disco") == [
        "disco on meal is not reused. Its record differs in subsample (256 there, null here)."
    ]


def test_values_that_the_tuner_chooses_are_no_difference():
    [sentence] = said("papers", "ridge")
    assert "differs in the tuning" in sentence
    assert "l2" in said("cpu", "ridge", tuning=[])[0]


@pytest.mark.parametrize("overrides", [{}, {"seeds": [0, 7]}, {"validation_only": True}, {"reuse": []}])
def test_nothing_is_said_of_records_that_are_used_or_of_new_seeds(overrides):
    assert said("cpu", "disco", **overrides) == []

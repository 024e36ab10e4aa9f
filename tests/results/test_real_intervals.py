"""The test's variance on Youshu, where one bundle can hold hundreds of users' positives."""

from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import CPU, ROOT

from bench.catalog import find_dataset, find_split
from bench.evaluation.labels import Labels
from bench.evaluation.ranking import rank
from bench.evaluation.task import Measure
from bench.models.registry import Registry
from bench.prepare import prepare
from bench.runs.run import build_model
from bench.splitting import make_split
from bench.stats.gaps import Clusters, Estimate, Sample
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan


def test_disco_against_a_count_has_its_independently_computed_error():
    narrowed = {"reuse": str(ROOT / "results/reference"), "datasets": "youshu", "models": ["disco", "overlap-counts"]}
    disco, counts = collect(Plan(load_study("cpu", narrowed))).rows
    measure = Measure("all", "recall", 20)
    terms = disco.sample(measure).terms - counts.sample(measure).terms
    variance = disco.clusters(measure).residuals(terms).variance
    assert (terms.sum(), variance**0.5) == pytest.approx((-0.0150, 0.0080), abs=5e-5)


@torch.no_grad()
def test_intervals_hold_the_mean_gap_of_40_random_splits(mirror):
    spec = find_dataset("youshu", {"youshu": {"components": 2}})
    dataset, gaps = prepare(spec, Path("raw")), []
    for seed in range(40):
        split, samples = make_split(dataset, find_split(spec, "random", seed)), []
        for name in ("overlap-counts", "overlap"):
            model = build_model(Registry()[name], {}, split.training(ranks_targets=True), 0)
            ranks = rank(model.scorer(), model.data, split.held_out("test"), ["all"], CPU)["all"]
            samples.append(Sample(ranks.values("recall", 20)[None], ranks.terms("recall", 20), deterministic=True))
        clusters = Clusters([(ranks.owners, Labels.of(split).candidates["bundles", "test", "all"])])
        gaps.append(Estimate(samples[:1], clusters).lead_over(Estimate(samples[1:], clusters)))
    mean = np.mean([gap.gap for gap in gaps])
    held = np.mean([gap.low <= mean <= gap.high for gap in gaps])
    assert held >= 0.85

"""Results for the tests of the analysis and the report, with no training."""

from dataclasses import replace
from itertools import product

import numpy as np

from bench.data.audit import Audit
from bench.evaluation.labels import Labels
from bench.evaluation.metrics import Ranks
from bench.results.record import Record
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan


def invented(study, rates, **counts):
    """Results from generated records, in which each model hits a given share of 2,000 queries.

    `rates` has a model's name, or that with a split, a data set or `cold`. The data has the paper's counts, except for
    those given. The result set also has its plan, as `plan`.
    """
    plan = Plan(load_study(study))
    for split in plan.splits:
        parts = dict.fromkeys(["train", "validation", "test"], 1)
        size = split.dataset.config.about.paper or split.dataset.config.about.size
        one_each = dict.fromkeys(
            product(["bundles", "items", "users"], ["validation", "test"], ["all", "cold"]), np.arange(2000)
        )
        candidates = {listed: {"all": 2000, "cold": 2000} for listed in ("bundles", "items", "users")}
        Labels(split.key, one_each, candidates).save(plan.store.labels(split))
        Audit(split.key, size.model_dump() | parts | counts, [], [], []).save(plan.store.audit(split))
    provenance = {
        "commit": "",
        "versions": {},
        "device": "CPU",
        "threads": 1,
        "peak_memory_mb": 1,
        "peak_gpu_memory_mb": None,
    }
    for row, jobs in plan.rows.items():
        name, split = row.name, row.about.split
        rate = rates.get((name, split.label), rates.get((name, split.dataset), rates.get(name)))
        for seed, job in jobs.items():
            hit = np.random.default_rng([seed, len(name)]).permutation(2000) < 2000 * rate + 4 * seed
            ones = np.ones(2000, int)
            views = dict.fromkeys(["all", "cold"], Ranks(np.arange(2000), ones, np.where(hit, 0, 100), ones))
            if (name, "cold") in rates:
                above = np.where(np.arange(2000) < 2000 * rates[name, "cold"], 0, 100)
                views["cold"] = replace(views["cold"], above=above)
            record = Record(job.info, job.model.settings, split.key, provenance, job.task.select, job.task.views, rate)
            record = replace(record, ranks={"validation": views, "test": views}, seconds=2.0 ** len(name))
            record.save(plan.store.record(job))
    results = collect(plan)
    results.plan = plan
    return results

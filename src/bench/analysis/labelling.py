"""Stores the labels that the significance tests need, once for each split."""

from bench.evaluation.labels import Labels
from bench.prepare import load_split
from bench.study.plan import Plan


def label_splits(plan: Plan, *, fetch: bool = False) -> None:
    """Label each split that has no labels, if its data is in the store. With `fetch`, other data is downloaded."""
    store = plan.store
    for spec in plan.splits:
        if not store.labels(spec).exists() and (fetch or store.has_split(spec)):
            split = store.load_split(spec) if store.has_split(spec) else load_split(spec, store.raw)
            store.check_against_audit(spec, split)
            Labels.of(split).save(store.own_labels(spec))

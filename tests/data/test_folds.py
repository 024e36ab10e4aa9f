"""`holdout: both`, folds, and the selection on them."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import torch
from helpers import CPU, random_binary, sparse, training_data
from hypothesis import given
from hypothesis import strategies as st

from bench.catalog import find_dataset, find_split
from bench.data.matrices import column_counts, keep_columns
from bench.data.split import HeldOut
from bench.errors import BenchError
from bench.evaluation.labels import Labels
from bench.evaluation.selection import Selector
from bench.evaluation.task import Task
from bench.splitting import make_split
from bench.study.contract import demo_split

SPEC, SPLIT = demo_split("bundles")


def split_of(method, seed=0, holdout=None, dataset=SPLIT.dataset):
    return make_split(dataset, find_split(SPEC.dataset, method, seed, holdout)).validate()


def cold_targets(split, part):
    return set(np.flatnonzero((column_counts(split.parts[part]) > 0) & ~split.warm))


def warm_pairs(split, part):
    return set(zip(*keep_columns(split.parts[part], split.warm).nonzero(), strict=True))


@given(st.integers(0, 2**32 - 1))
def test_both_holds_out_the_same_cold_targets_and_a_tenth_of_the_warm_pairs_twice(seed):
    cold, both = split_of("random", seed), split_of("random", seed, "both")
    assert (both.train + both.validation + both.test != SPLIT.dataset.pairs).nnz == 0
    assert np.array_equal(both.warm, cold.warm)
    for part in ("validation", "test"):
        assert cold_targets(both, part) == cold_targets(cold, part)
        assert len(warm_pairs(both, part)) == round(cold.train.nnz / 10)


def test_a_warm_target_keeps_a_training_pair_however_sparse_the_data():
    thin = replace(SPLIT.dataset, parts={"train": random_binary(SPLIT.train.shape, 0.004)})
    for method in ("random", "folds"):
        assert np.array_equal(split_of(method, 1, "both", thin).warm, split_of(method, 1, None, thin).warm)


def test_both_adds_warm_pairs_to_a_released_split_only_if_it_has_none():
    spec = find_split(SPEC.dataset, holdout="both").model_copy(update={"method": "released"})
    added = make_split(replace(SPLIT.dataset, parts=SPLIT.parts), spec).validate()
    assert cold_targets(added, "test") == cold_targets(SPLIT, "test")
    assert warm_pairs(added, "test")
    assert make_split(replace(SPLIT.dataset, parts=added.parts), spec).digest == added.digest


@pytest.mark.parametrize("holdout", ["targets", "both"])
def test_folds_test_each_target_once_and_never_one_that_was_developed_on(holdout):
    folds = [split_of("folds", number, holdout) for number in range(5)]
    developed_on, tested = cold_targets(SPLIT, "validation"), [cold_targets(fold, "test") for fold in folds]
    assert sorted([*developed_on, *(t for part in tested for t in part)]) == sorted(set(SPLIT.dataset.pairs.indices))
    assert np.ptp([len(part) for part in tested]) <= 1
    for fold, own in zip(folds, tested, strict=True):
        assert (fold.train + fold.validation + fold.test != SPLIT.dataset.pairs).nnz == 0
        assert cold_targets(fold, "validation") == developed_on == set(np.flatnonzero(fold.excluded["test"]))
        assert set(np.flatnonzero(fold.excluded["validation"])) == own
        assert bool(warm_pairs(fold, "test")) == (holdout == "both")
    validated = set().union(*(warm_pairs(fold, "validation") for fold in folds))
    for one, other in combinations([validated, *(warm_pairs(fold, "test") for fold in folds)], 2):
        assert not one & other


@pytest.mark.parametrize(("name", "method"), [("youshu", "released"), ("mealrec-h", "random"), ("amazon", "random")])
def test_folds_keep_the_validation_of_the_default_split_wherever_they_are_asked_for(name, method):
    by_experiment, by_data = (
        find_split(find_dataset(name), "folds"),
        find_split(find_dataset(name, {name: {"split": "folds"}})),
    )
    assert (by_experiment.built_on, by_experiment.key) == (method, by_data.key)


def test_folds_refuse_what_they_cannot_be():
    with pytest.raises(BenchError, match="folds divide targets"):
        find_split(find_dataset("youshu-warm"), "folds")
    with pytest.raises(BenchError, match="there is no fold 5"):
        find_split(SPEC.dataset, "folds", 5)


def test_a_target_has_one_label_in_all_splits():
    pairs = set()
    for split in (split_of("random", seed) for seed in range(3)):
        pairs |= set(zip(split.test.indices, Labels.of(split).candidates["bundles", "test", "cold"], strict=True))
    assert len(pairs) == len(dict(pairs)) == len({label for _, label in pairs})
    assert sum(target == label for target, label in pairs) < 5


def test_with_capped_weights_showing_one_large_target_to_everyone_does_not_win():
    # Target 0 is the one positive of 150 users. Each of 100 other users has a target of their own.
    positives = np.zeros((250, 101))
    positives[:150, 0] = positives[np.arange(150, 250), np.arange(1, 101)] = 1
    data, validation = training_data(np.zeros(positives.shape)), HeldOut(sparse(positives))
    task = Task.of(SPEC).model_copy(update={"select": Task.of(SPEC).select._replace(k=1)})
    popular, personal = torch.zeros(250, 101), torch.tensor(positives)
    popular[:, 0], personal[:, 0] = 1, -1

    def values(**options):
        return [
            Selector(task, data, validation, **options)(lambda users, s=s: s[users], CPU) for s in (popular, personal)
        ]

    assert values() == pytest.approx([0.6, 0.4])
    assert values(caps_weights=True) == pytest.approx([1 / 101, 100 / 101])

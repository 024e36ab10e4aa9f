from dataclasses import fields, replace

import numpy as np
import pytest
from helpers import bench, random_binary
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from bench.catalog import find_dataset, find_split
from bench.data.audit import audit
from bench.data.matrices import binary, column_counts, keep_columns
from bench.data.split import TrainingData
from bench.errors import BenchError
from bench.splitting import make_split
from bench.study.contract import demo_split

SPEC, SPLIT = demo_split("bundles")


def spec_for(seed=0, **config):
    return find_split(find_dataset("demo-bundles", {"demo-bundles": config}), "random", seed)


@given(st.integers(0, 2**32 - 1), st.sampled_from(["targets", "pairs", "mixed"]))
def test_a_random_split_divides_the_pairs(seed, holdout):
    split = make_split(SPLIT.dataset, spec_for(seed, holdout=holdout)).validate()
    assert (split.train + split.validation + split.test != SPLIT.dataset.pairs).nnz == 0
    cold_share = column_counts(split.test)[~split.warm].sum() / split.test.nnz
    if holdout == "targets":
        counts = np.array([np.count_nonzero(column_counts(part)) for part in split.parts.values()])
        assert counts == pytest.approx(counts.sum() * np.array([0.7, 0.1, 0.2]), abs=1)
    low, high = {"targets": (1, 1), "pairs": (0, 0.1), "mixed": (0.25, 0.75)}[holdout]
    assert low <= cold_share <= high


def test_a_split_follows_its_seed_and_never_changes_between_releases():
    assert make_split(SPLIT.dataset, spec_for(0)).digest == SPLIT.digest == "9643dc76587bd65c"
    assert make_split(SPLIT.dataset, spec_for(1)).digest != SPLIT.digest


def test_a_released_test_part_is_kept_and_validation_comes_out_of_training():
    released = replace(SPLIT.dataset, parts={"train": binary(SPLIT.train + SPLIT.validation), "test": SPLIT.test})
    split = make_split(released, SPEC.model_copy(update={"method": "released"})).validate()
    assert (split.test != SPLIT.test).nnz == 0
    assert np.count_nonzero(column_counts(split.validation)) == 20


def test_default_splits_and_their_refusals():
    assert [find_split(find_dataset(name)).label for name in ("youshu", "citeulike", "mealrec-h", "amazon")] == [
        *("released", "released", "random-0", "random-0")
    ]
    with pytest.raises(BenchError, match="no released split"):
        find_split(find_dataset("amazon"), "released")
    with pytest.raises(BenchError, match="a split seed needs `split: random`"):
        find_split(find_dataset("youshu"), None, 1)


def test_a_model_is_given_no_held_out_pair():
    assert [field.name for field in fields(TrainingData)] == [
        *("kind", "pairs", "content", "user_items", "ranks_targets", "users", "targets")
    ]
    rebuilt = replace(SPLIT, rebuild_user_items=True).training(ranks_targets=True)
    assert rebuilt.pairs is SPLIT.train
    assert (rebuilt.user_items != binary(SPLIT.train @ SPLIT.dataset.content.values)).nnz == 0


def test_each_kind_of_leak_is_found():
    assert (audit(SPLIT, SPEC).leaks, audit(SPLIT, SPEC).warnings) == ([], [])
    first = np.arange(200) == SPLIT.train.indices[0]
    shared = replace(SPLIT, test=binary(SPLIT.test + keep_columns(SPLIT.train, first)), cold=False)
    [leak] = audit(shared, SPEC).leaks
    assert "in both train and test" in leak
    warm = replace(make_split(SPLIT.dataset, spec_for(holdout="pairs")), cold=True)
    assert all("declared cold" in leak for leak in audit(warm, SPEC).leaks)
    for split in (shared, warm):
        with pytest.raises(BenchError, match="cannot be used"):
            split.validate()
    told = replace(SPLIT.dataset, user_items=binary(SPLIT.dataset.pairs @ SPLIT.dataset.content.values))
    for rebuild in (False, True):
        [leak] = audit(replace(SPLIT, dataset=told, rebuild_user_items=rebuild).validate(), SPEC).leaks
        assert "for 100.0% of the test pairs" in leak


def test_a_target_that_every_user_holds_is_counted():
    dense = SPLIT.test.toarray()
    dense[:, SPLIT.test.indices[0]] = 1
    facts = {fact.name: fact.value for fact in audit(replace(SPLIT, test=binary(csr_array(dense))), SPEC).facts}
    assert facts["most test pairs on one of the bundles"] == len(dense)
    assert facts["most validation pairs on one of the bundles"] == np.bincount(SPLIT.validation.indices).max()


def test_unrelated_item_ids_are_suspected():
    scrambled = replace(SPLIT.dataset, user_items=random_binary(SPLIT.dataset.user_items.shape, 0.1))
    assert "do not mean the same items" in audit(replace(SPLIT, dataset=scrambled), SPEC).warnings[0]
    assert not audit(SPLIT, SPEC).warnings


@pytest.mark.parametrize(
    ("name", "status", "found", "absent"),
    [
        ("youshu", 0, ["No leak found", "49,351  (published: 51,377)"], ["WARNING"]),
        ("meal", 0, ["40 repeated pairs merged in bundle_item.txt", "do not mean the same items"], ["LEAK"]),
        ("mealrec-h", 1, ["LEAK: the supplied user-item pairs", "100.0% of the test pairs"], ["WARNING"]),
    ],
)
def test_the_audit_of_real_data(mirror, name, status, found, absent):
    printed = bench("audit", name, status=status)
    assert [text for text in found + absent if text in printed] == found

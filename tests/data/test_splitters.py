"""What holds for every splitter that is found, and what it takes to add one."""

import sys
from dataclasses import fields, is_dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CPU, random_binary
from own_data import bundle_shop, shop, split_of, study_of, vectors_for, write
from scipy.sparse import issparse

import bench
from bench import splitting
from bench.catalog import find_dataset, find_split, find_splits
from bench.data.dataset import Dataset
from bench.data.matrices import column_counts
from bench.data.spec import SplitSpec
from bench.data.split import Split
from bench.errors import BenchError
from bench.evaluation.ranking import rank
from bench.prepare import load_split, prepare
from bench.splitting import make_split, splitters

START = 1_600_000_000
MOMENTS = [START + 700, START + 850]


def files_of(kind):
    """The pairs with their times and parts, and the other files. The later a target's id, the later its pairs."""
    if kind == "bundles":
        pairs, contents = bundle_shop()
        owned = pd.DataFrame(
            {
                "user": [f"u{n % 60}" for n in range(200)],
                "item": contents.item.sample(200, replace=True, random_state=0),
            }
        )
        others = {"bundle_items.csv": contents, "user_items.csv": owned}
    else:
        pairs, items = shop()
        items = items.assign(brand=[f"b{n % 4}" for n in range(len(items))], price=items.index * 7 % 11)
        others = {"items.csv": items, "vectors.csv": vectors_for(items)}
        if kind == "users":
            pairs = pairs.rename(columns={"user": "item", "item": "user"})
            others = {"users.csv": items.rename(columns={"item": "user"})}
    number = pairs[kind[:-1]].str[1:].astype(int)
    share = number / (number.max() + 1)
    time = START + (800 * share + np.random.default_rng(0).integers(200, size=len(pairs))).astype(int)
    return pairs.assign(time=time, split=np.select([share < 0.7, share < 0.8], ["train", "validation"], "test")), others


def plain(value):
    """All that can be reached from a value, as data that `==` compares exactly."""
    if is_dataclass(value):
        return {field.name: plain(getattr(value, field.name)) for field in fields(value)}
    if issparse(value):
        return [value.shape, *map(plain, (value.data, value.indices.astype(int), value.indptr.astype(int)))]
    if isinstance(value, np.ndarray):
        return value.shape, value.tobytes()
    if isinstance(value, dict):
        return {key: plain(own) for key, own in value.items()}
    return [plain(own) for own in value] if isinstance(value, list | tuple) else repr(value)


def received(split):
    """What a model is built on, and what picks its epochs."""
    return plain([split.training(True), split.training(False), split.held_out("validation")])


def named_test_pairs(split):
    return {(split.data.users[u], split.data.targets[t]) for u, t in zip(*split.test.nonzero(), strict=True)}


def changed(pairs, split, sides, change):
    """The table with other test pairs. Every target keeps a pair, and so does every user."""
    rng, tested = np.random.default_rng(1), named_test_pairs(split)
    is_test = np.array([pair in tested for pair in zip(pairs[sides[0]], pairs[sides[1]], strict=True)])
    kept, test = pairs[~is_test], pairs[is_test]
    stays = ~test[sides[0]].isin(kept[sides[0]]) | ~test.duplicated(sides[1])
    others = test[~stays].assign(**{sides[0]: rng.choice(kept[sides[0]].unique(), (~stays).sum())})
    rows = {"moved": [test[stays], others], "added": [test, others], "removed": [test[stays]]}[change]
    return pd.concat([kept, *rows]).drop_duplicates(sides)


@pytest.mark.parametrize("change", ["moved", "added", "removed"])
@pytest.mark.parametrize("kind", ["bundles", "items", "users"])
@pytest.mark.parametrize("method", splitters())
def test_no_change_to_the_test_pairs_in_the_files_reaches_a_model(method, kind, change):
    pairs, others = files_of(kind)
    options = {"split": method, "cold": kind, "components": 4, "split_times": MOMENTS}
    before = split_of({"interactions.csv": pairs, **others}, "before", **options).validate()
    sides = ["item", "user"] if kind == "users" else ["user", kind[:-1]]
    after = split_of({"interactions.csv": changed(pairs, before, sides, change), **others}, "after", **options)
    assert named_test_pairs(after.validate()) != named_test_pairs(before)
    assert received(after) == received(before)


@pytest.mark.parametrize("holdout", ["targets", "both", "pairs", "mixed"])
@pytest.mark.parametrize("method", splitters())
def test_a_stored_split_with_any_other_test_part_gives_a_model_the_same(method, holdout):
    """Where single pairs are drawn, other files give another draw. So here the test part changes after the draw."""
    pairs, others = files_of("bundles")
    dataset = find_dataset("own", {"own": {"path": write({"interactions.csv": pairs, **others}), "components": 4}})
    try:
        spec = find_split(dataset, method, 0, holdout)
    except BenchError as error:
        pytest.skip(str(error))
    split = load_split(spec, Path("raw"))
    split.dataset.save(Path("data.npz"))
    split.save(Path("split.npz"))
    assert Split.load(Path("split.npz"), Dataset.load(Path("data.npz"))).digest == split.digest
    replace(split, test=random_binary(split.test.shape, 0.3)).save(Path("split.npz"))
    assert received(Split.load(Path("split.npz"), Dataset.load(Path("data.npz")))) == received(split)
    assert SplitSpec.model_validate_json(spec.model_dump_json()).key == spec.key


def test_one_prepared_file_with_its_times_serves_every_splitter():
    pairs, others = files_of("items")
    dataset = find_dataset(write({"interactions.csv": pd.concat([pairs.assign(time=pairs.time + 5), pairs]), **others}))
    prepare(dataset, Path("raw")).save(Path("data.npz"))
    data = Dataset.load(Path("data.npz"))
    named = [(data.users[u], data.targets[t]) for u, t in zip(*data.pairs.nonzero(), strict=True)]
    assert data.times.tolist() == pairs.set_index(["user", "item"]).time[named].tolist()
    for spec in (find_split(dataset, method) for method in splitters()):
        assert spec.dataset.key == dataset.key
        assert make_split(data, spec).validate().dataset is data


@pytest.mark.parametrize(
    ("column", "needs", "does_without"), [("time", "time", "released"), ("split", "released", "time")]
)
def test_a_column_that_cannot_be_read_stops_only_the_splits_that_need_it(column, needs, does_without):
    pairs, others = files_of("items")
    files = {"interactions.csv": pairs.assign(**{column: "soon"}), **others}
    inputs = split_of(files, split=does_without).validate().data.inputs
    assert "'soon'" in next(entry.use for entry in inputs if entry.column == column and not entry.used)
    with pytest.raises(BenchError, match=f"line 2: the {column} .*'soon'"):
        split_of(files, split=needs)


def test_unknown_splits_and_bad_options_are_refused_with_what_is_allowed():
    with pytest.raises(BenchError, match=r"unknown split 'fold'\. Did you mean 'folds'"):
        find_split(find_dataset("demo-items"), "fold")
    for options, cause in [
        ({"split": "tine"}, "Did you mean 'time'"),
        ({"split_time": [0.1, 0.2]}, "Did you mean 'split_times'"),
        ({"split_times": [0.1]}, "split_times"),
    ]:
        with pytest.raises(BenchError, match=cause):
            find_dataset("demo-items", {"demo-items": options})


FEW_SHOT = """
import numpy as np
from pydantic import Field

from bench.data.matrices import binary, column_counts, from_pairs, keep_columns
from bench.splitting import folds


class FewShot(folds.FoldSplitter):
    name = "few-shot"
    revision = 1

    shots: int = Field(0, ge=0)
    reserved: int = 3

    @property
    def label(self):
        return f"shots-{self.shots}-fold-{{seed}}"

    def divide(self, dataset, spec):
        parts, pairs = super().divide(dataset, spec), dataset.pairs.tocoo()
        order = np.lexsort([dataset.times, pairs.col])
        rows, columns = pairs.row[order], pairs.col[order]
        place = np.arange(len(order)) - np.searchsorted(columns, columns)
        is_cold, too_few = parts.groups["cold"], column_counts(dataset.pairs) <= self.reserved

        def first(count):
            return keep_columns(from_pairs(rows[place < count], columns[place < count], pairs.shape), is_cold)

        given, reserved = keep_columns(first(self.shots), ~too_few), first(self.reserved)
        return parts._replace(
            train=binary(parts.train + given),
            validation=binary(parts.validation > reserved),
            test=binary(parts.test > reserved),
            masked=binary(reserved - given),
            excluded={part: own | (is_cold & too_few) for part, own in parts.excluded.items()},
            shots=self.shots,
        )
"""


@pytest.fixture
def few_shot(monkeypatch):
    """One more file in the package."""
    monkeypatch.setattr(
        splitting, "__path__", [*splitting.__path__, str(Path(write({"shots.py": FEW_SHOT}, "more")).resolve())]
    )
    splitters.cache_clear()
    yield
    sys.modules.pop("bench.splitting.shots", None)
    splitters.cache_clear()


@pytest.mark.usefixtures("few_shot")
def test_a_splitter_is_one_file_and_the_views_read_its_groups():
    pairs, others = files_of("items")
    study = study_of({"interactions.csv": pairs, **others}, split="few-shot", shots=2, rank="items")
    run = bench.train(bench.load_data("own", study=study), "popularity", out="run")
    split = run._run.split
    held_out, data = split.held_out("test"), split.training(True)
    offered = split.groups["cold"] & ~held_out.excluded
    assert data.warm[offered].all()
    assert set(column_counts(split.train)[offered]) == {2}
    assert "cold" in set(run.evaluate("test").candidates)
    lists = run.recommend(99, candidates="cold", held_out=True)
    listed = {(data.users.index(u), data.targets.index(t)) for u, t in zip(lists.user, lists.item, strict=True)}
    assert {target for _, target in listed} == set(np.flatnonzero(offered))
    assert not listed & set(zip(*split.masked.nonzero(), strict=True))
    scores = torch.tensor((split.test + 2 * split.masked).toarray())
    assert not rank(lambda users: scores[users], data, held_out, ["cold"], CPU)["cold"].above.any()


@pytest.mark.usefixtures("few_shot")
def test_a_splitters_options_are_in_its_keys_only_where_they_differ_from_the_defaults():
    dataset = find_dataset("demo-items")
    none, zero, one = (find_splits(dataset, "few-shot", [0], None, own) for own in ({}, {"shots": 0}, {"shots": 1}))
    assert [spec.label for spec in one] == [f"shots-1-fold-{n}" for n in range(5)]
    assert none[3].key == zero[3].key != one[3].key
    assert (one[3].tuned_on.key, one[3].training_seed, one[3].former_key) == (one[0].key, 3, None)

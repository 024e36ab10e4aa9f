"""The files of the built-in data sets, and what it takes to add one."""

import hashlib
import io
import pickle
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from own_data import shop, write

import bench
from bench import datasets
from bench.catalog import builtin_datasets, builtin_sources, dataset_citations, find_dataset, find_split
from bench.data.audit import audit
from bench.errors import BenchError
from bench.prepare import load_split, prepare
from bench.splitting import make_split

RAW = Path("raw")


@pytest.mark.parametrize("name", builtin_datasets())
def test_each_has_a_licence_a_citation_and_a_size(name):
    spec = find_dataset(name)
    assert spec.config.about.licence
    assert spec.config.about.size or spec.config.about.paper
    assert spec.generated or all(text.startswith("@") for text in dataset_citations(spec) or [""])
    assert spec.revisions[name] >= 1


def test_two_data_sets_that_share_a_file_agree_on_its_source():
    for dataset in builtin_datasets().values():
        for file in dataset.files.values():
            assert builtin_sources()[file.path] == file.source.model_dump()


def test_listing_them_and_opening_labels_imports_no_large_library():
    program = """
import sys
import bench.evaluation.labels, bench.evaluation.metrics, bench.evaluation.task
from bench.catalog import *
for name in builtin_datasets():
    find_split(find_dataset(name)).key, find_split(find_dataset(name)).former_key, dataset_citations(find_dataset(name))
print(*sorted({"torch", "pandas", "pyarrow", "sklearn"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).split() == []


@pytest.mark.parametrize(
    ("name", "options", "shape", "pairs", "columns", "has_times"),
    [
        ("spotify", {}, (10183, 7787), 91254, [], False),
        ("steam", {}, (10369, 3593), 124189, ["title", "genres", "specs", "developer", "publisher"], True),
        ("amazon-games", {}, (5921, 3784), 103362, ["title"], True),
        ("amazon-games", {"core": 0}, (50597, 16874), 453247, ["title"], True),
        ("anime", {}, (4687, 5820), 254581, ["name", "genre", "type"], False),
        ("ciao", {}, (10356, 5426), 135824, [], False),
    ],
)
def test_the_held_out_data_sets_have_their_counts_and_no_leak(mirror, name, options, shape, pairs, columns, has_times):
    """Steam's `tags`, `sentiment` and `metascore`, and Anime's `rating` and `members`, must not be content."""
    dataset = find_dataset(name, {name: {"components": 2, **options}})
    data = prepare(dataset, RAW)
    assert (data.pairs.shape, data.pairs.nnz, list(data.content.attributes)) == (shape, pairs, columns)
    assert (data.times is not None) == has_times
    for spec in (find_split(dataset, method) for method in (["folds", "time"] if has_times else ["folds"])):
        assert audit(make_split(data, spec).validate(), spec).leaks == []
    if name == "spotify":
        assert (data.content.values.shape[1], data.user_items) == (49434, None)
    if name == "ciao":
        assert (data.kind, data.content.kind, np.diff(data.content.values.indptr).min()) == ("users", "friends", 1)
    if name == "steam":
        assert {"genres=indie", "specs=single-player", "developer=valve"} <= set(data.content.vocabulary)
    assert not any("&amp;" in text or "&#039;" in text for text in data.content.texts)


class MakesAFolder:
    def __reduce__(self):
        return Path.mkdir, (Path("unpickled"),)


@pytest.mark.parametrize(
    ("has_its_hash", "cause"), [(False, "wrong checksum"), (True, "no part of a plain data frame")]
)
def test_an_archive_is_unpickled_only_if_it_is_verified_and_holds_a_plain_frame(server, has_its_hash, cause):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        archive.writestr("user2item.pkl", pickle.dumps(MakesAFolder()))
    server.replies["/proc.zip"], source = [body.getvalue()], {"url": f"{server.url}/proc.zip"}
    if has_its_hash:
        source["sha256"] = hashlib.sha256(body.getvalue()).hexdigest()
    with pytest.raises(BenchError, match=cause):
        prepare(find_dataset("amazon-games", sources={"amazon-games/proc.zip": source}), RAW)
    assert not Path("unpickled").exists()


def test_a_study_may_give_a_base_another_layout_or_a_folder():
    files = {"user_bundle_train.txt": "0\t0\n3\t1\n", "bundle_item.txt": "0\t0\n1\t1\n"}
    roles = dict.fromkeys(("train", "validation", "test", "user_items"), "user_bundle_train.txt")
    roles |= {"bundle_items": "bundle_item.txt", "size": "size.txt"}
    own = {"base": "youshu", "path": write(files | {"size.txt": "5\t2\t4"}), "files": roles}
    assert prepare(find_dataset("mine", {"mine": own}), RAW).pairs.shape == (5, 2)
    assert "citeulike-aldi" in find_dataset("x", {"x": {"base": "citeulike", "layout": "aldi"}}).revisions
    for keys, cause in [({"layout": "alid"}, "Did you mean 'aldi'"), ({"cold": "users"}, "cannot have cold users")]:
        with pytest.raises(BenchError, match=cause):
            find_dataset("citeulike", {"citeulike": keys})


SHOP = """
from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import BuiltinDataset, downloads


class Shop(BuiltinDataset):
    name = "shop"
    revision = 1
    layout = "tables"
    options = {{"cold": "items"}}
    about = About(title="A shop", licence="CC0", size=Size(users=45, targets=30, pairs=300, features=12))
    citations = [cite("shop2020", "Surname, Given name", "A Shop", "RecSys", 2020)]
    files = downloads("shop", "{url}", interactions=("pairs.csv", "{0}"), items=("items.csv", "{1}"))
"""


def test_a_data_set_is_one_file(server, monkeypatch):
    pairs, items = shop()
    pairs["time"] = 1_600_000_000 + np.random.default_rng(0).permutation(len(pairs))
    bodies = [frame.to_csv(index=False).encode() for frame in (pairs, items)]
    server.replies |= {"/pairs.csv": bodies[:1], "/items.csv": bodies[1:]}
    text = SHOP.format(*(hashlib.sha256(body).hexdigest() for body in bodies), url=server.url)
    monkeypatch.setattr(datasets, "__path__", [*datasets.__path__, str(Path(write({"shop.py": text})).resolve())])
    builtin_datasets.cache_clear()
    try:
        run = bench.train(bench.load_data("shop"), "ridge", out="run")
        assert run._run.split.dataset.pairs.nnz == len(shop()[0])
        assert "shop2020" in dataset_citations(find_dataset("shop"))[0]
        assert load_split(find_split(find_dataset("shop"), "folds", 4), RAW).validate().caps_weights
        by_time = load_split(find_split(find_dataset("shop"), "time"), RAW).validate()
        assert sorted(by_time.dataset.times) == sorted(pairs.time)
    finally:
        sys.modules.pop("bench.datasets.shop", None)
        builtin_datasets.cache_clear()

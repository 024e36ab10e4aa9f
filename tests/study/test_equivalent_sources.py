"""Two files that are accepted as one source share their records, as long as they give the same data."""

import hashlib
from pathlib import Path

import pytest
from helpers import carry_out, write_study

from bench.catalog import builtin_sources, find_dataset
from bench.errors import BenchError
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan

WORDS = "citeulike-a/mult.dat"
ORIGINAL = "".join(f"2 {n % 3 + 1}:2 0:{n + 1}\n" for n in range(20))
IN_ORDER = "".join(f"2 0:{n + 1} {n % 3 + 1}:2\n" for n in range(20))
FILES = {
    "users.dat": "".join(f"5 {n} {n + 4} {n + 8} {n + 12} {n + 16}\n" for n in range(4)),
    "mult.dat": ORIGINAL,
    "vocabulary.dat": "a\nb\nc\nd",
    "test_item_ids.csv": "1\n2\n",
}


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def plan_in(folder, server, *, copy, served, models, reuse=()):
    """A study of a tiny CiteULike whose word counts are the file `served`, which is the original or its `copy`."""
    sources = {}
    for file in find_dataset("citeulike").config.files.values():
        body = FILES[Path(file).name]
        server.replies[f"/{file}"] = [(served if file == WORDS else body).encode()]
        sources[file] = {"url": f"{server.url}/{file}", "sha256": sha256(body)}
    sources[WORDS]["equivalent"] = sha256(copy)
    study = write_study(datasets=["citeulike"], models=models, sources=sources, reuse=list(reuse))
    return Plan(load_study(study), Path(folder))


def test_records_of_the_copy_serve_whoever_downloads_the_original(server):
    carry_out(plan_in("ours", server, copy=IN_ORDER, served=IN_ORDER, models=["knn"]))
    theirs = plan_in("theirs", server, copy=IN_ORDER, served=ORIGINAL, models=["knn", "ridge"], reuse=["ours"])
    carry_out(theirs)
    assert [path.name for path in Path("theirs/records/citeulike").iterdir()] == ["ridge"]
    assert [len(row.records) for row in collect(theirs).rows] == [1, 1]


def test_records_of_a_copy_with_other_counts_are_refused_before_anything_is_trained(server):
    other = IN_ORDER.replace("0:20", "0:10")
    carry_out(plan_in("ours", server, copy=other, served=other, models=["knn"]))
    theirs = plan_in("theirs", server, copy=other, served=ORIGINAL, models=["knn", "ridge"], reuse=["ours"])
    with pytest.raises(BenchError, match="different prepared data"):
        carry_out(theirs)
    assert not Path("theirs/records").exists()
    with pytest.raises(BenchError, match="different prepared data"):
        collect(theirs)


def test_a_file_of_the_users_choice_has_no_built_in_equivalent():
    assert builtin_sources()[WORDS]["equivalent"]
    assert find_dataset("citeulike", sources={WORDS: {"url": "elsewhere"}}).sources["words"].equivalent
    assert not find_dataset("citeulike", sources={WORDS: {"sha256": "a" * 64}}).sources["words"].equivalent

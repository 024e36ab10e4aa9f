"""Nothing that a model does to its inputs reaches its evaluation, its lists, the stored data or another model."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CPU, ROOT, demo_data, demo_model
from own_data import bundle_shop, shop, write
from pandas.testing import assert_frame_equal

import bench
from bench.evaluation.ranking import scored_chunks
from bench.models.registry import Registry
from bench.results.record import Record
from bench.study.contract import contract_faults, demo_task

MEDDLING = ROOT / "tests/plugins/meddling.py"


def own_data(kind):
    """The data, and the content of two targets that are not in it."""
    if kind == "bundles":
        pairs, content = bundle_shop()
        files = {"interactions.csv": pairs, "bundle_items.csv": content}
        return bench.load_data(write(files)), pd.DataFrame({"bundle": ["m", "n"], "item": content.item[:2]})
    pairs, items = shop()
    new = pd.DataFrame({"item": ["m", "n"], "title": ["star comet", "pasta"]})
    return bench.load_data(write({"interactions.csv": pairs, "items.csv": items})), new


def train(data, model, out, rank):
    return bench.train(data, model, out=out, plugins=[MEDDLING], rank=rank)


TASKS = pytest.mark.parametrize(("kind", "rank"), [("items", "items"), ("items", "users"), ("bundles", "bundles")])


@TASKS
def test_a_model_that_overwrites_its_inputs_is_selected_and_recorded_like_one_that_does_not(kind, rank):
    data, _ = own_data(kind)
    for out, model in {"first": "tidy", "meddling": "meddling", "later": "tidy"}.items():
        train(data, model, out, rank)
    first = Record.load(Path("first/record.npz"))
    stored = [*Path("first").glob("datasets/*.npz"), *Path("first").glob("splits/*.npz")]
    assert len(stored) == 2
    for out in ("meddling", "later"):
        record = Record.load(Path(out, "record.npz"))
        assert (record.history, record.beyond) == (first.history, first.beyond)
        assert record.selection_value == first.selection_value > 0
        for path in stored:
            assert Path(out, *path.parts[1:]).read_bytes() == path.read_bytes()


@TASKS
def test_a_model_that_overwrites_its_inputs_is_served_like_one_that_does_not(kind, rank):
    data, new = own_data(kind)
    tidy, meddling = (train(data, model, model, rank) for model in ("tidy", "meddling"))
    assert_frame_equal(meddling.evaluate("test"), tidy.evaluate("test"))
    for request in ({}, {"held_out": True}, {"new": new, "rank": kind}, {"new": new, "rank": "users"}):
        assert_frame_equal(meddling.recommend(3, **request), tidy.recommend(3, **request))
    assert_frame_equal(meddling.refit("meddling-all").recommend(3), tidy.refit("tidy-all").recommend(3))


def test_the_contract_judges_both_alike():
    registry, task = Registry([str(MEDDLING)]), demo_task("items")
    assert contract_faults(registry["meddling"], task) == contract_faults(registry["tidy"], task) == {}


def test_the_array_of_warm_targets_and_the_tensor_are_separate():
    model = demo_model("ridge", "items")
    model.data.warm[:] = False
    assert model.warm.tolist() == demo_data("items").warm.tolist()
    assert model.warm.any()


def test_a_scorer_of_users_may_change_their_ids_while_targets_are_the_queries():
    model = demo_model("ridge", "items")
    table = torch.rand(model.data.n_users, model.data.n_targets, generator=torch.Generator().manual_seed(0))
    scorer = model.from_user_scores(lambda users: table[users.add_(1) - 1])
    assert torch.equal(scorer(model.target_ids), table.T)


def test_ranking_changes_neither_the_queries_nor_the_scores_that_a_scorer_keeps():
    data = demo_data()
    table, queries = torch.ones(data.pairs.shape), np.arange(data.n_users)
    [(chunk, scores)] = scored_chunks(lambda ids: table[ids.zero_()[0] :], data, queries, CPU, len(queries))
    assert chunk.tolist() == list(range(data.n_users))
    assert np.array_equal(scores.isinf(), data.pairs.toarray() > 0)
    assert table.eq(1).all()

"""On the leaderboard's data, order and ids tell a model nothing, and nothing else changes."""

import json
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import CPU, ROOT, carry_out, random_binary, write_study

import bench
from bench.catalog import find_dataset, find_split
from bench.data.order import OWN_ORDER, Order
from bench.data.split import TrainingData
from bench.errors import BenchError
from bench.evaluation.export import export
from bench.evaluation.lists import export_split, score_lists
from bench.evaluation.ranking import rank
from bench.evaluation.task import Task, TaskChoices
from bench.evaluation.views import view_columns, view_positives
from bench.importer.readers.encoding import build_content
from bench.models.registry import Registry
from bench.outputs import Inputs
from bench.prepare import load_split
from bench.results.migrations import former_identity, former_key
from bench.results.record import Record
from bench.runs.run import build_model
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan

BY_ORDER = ROOT / "tests/plugins/by_order.py"
DEVELOPMENT = ["youshu", "mealrec-h", "citeulike", "amazon-scientific", "lastfm"]


def fold(name, number=0, listed=None):
    spec = find_split(find_dataset(name), "folds", number)
    return spec, load_split(spec, Path("raw")), Task.of(spec, TaskChoices(rank=listed))


def unshuffled(task):
    return task.model_copy(update={"shuffled": False})


def without_the_shuffle(monkeypatch):
    """New runs are then as those of a release that had no shuffle."""
    usual = Task.of
    monkeypatch.setattr(Task, "of", lambda *arguments: unshuffled(usual(*arguments)))


def gain_on_chance(name, split, task):
    """The model's validation recall, that of equal scores, and the standard error of their gap.

    The error is clustered by target, since one popular target in a lucky place lifts the recall of many users.
    """
    data, (view, _, k) = split.training(task.ranks_targets), task.select
    order = Order.of(data, shuffled=task.shuffled)
    scorer = build_model(Registry([str(BY_ORDER)])[name], {}, data, 0, order).scorer()
    ours, chance = (
        rank(scores, data, split.held_out("validation"), [view], CPU, order=order)[view].terms("recall", k)
        for scores in (scorer, lambda queries: torch.zeros(len(queries), data.n_targets))
    )
    positives = view_positives(split.validation, view_columns(data, split.held_out("validation"), view))
    gaps = np.bincount(positives.indices, ours - chance)
    return ours.sum(), chance.sum(), np.linalg.norm(gaps)


@pytest.mark.parametrize("dataset", DEVELOPMENT)
def test_ids_and_rows_alone_are_at_chance(mirror, dataset):
    _, split, task = fold(dataset, listed=find_dataset(dataset).config.cold)
    for name in ("by-rows", "by-ids"):
        value, chance, error = gain_on_chance(name, split, task)
        assert abs(value - chance) < 3 * error
    if dataset == "amazon-scientific":
        for name in ("by-rows", "by-ids"):
            value, chance, error = gain_on_chance(name, split, unshuffled(task))
            assert value > max(3 * chance, chance + 3 * error)


def test_only_built_in_data_is_shuffled_and_not_on_the_papers_splits():
    dataset = find_dataset("demo-items")
    own = dataset.model_copy(update={"config": dataset.config.model_copy(update={"path": "shop"})})
    folds = find_split(dataset, "folds")
    assert Task.of(folds).shuffled
    assert not Task.of(folds.model_copy(update={"dataset": own})).shuffled
    assert not Task.of(find_split(dataset, "random")).shuffled
    assert not Task.of(find_split(find_dataset("youshu"), "released")).shuffled


def named(ids, names, matrix):
    entries = matrix.tocoo()
    return {(ids[r], names[c]): value for r, c, value in zip(entries.row, entries.col, entries.data, strict=True)}


def friends_data(friends):
    content = build_content("friends", random_binary((30, len(friends)), 0.3, 1), 8, friends)
    users, targets = [f"artist {n}" for n in range(20)], [f"person {n}" for n in range(30)]
    return TrainingData("users", random_binary((20, 30), 0.3), content, None, False, users, targets)


@pytest.mark.parametrize("kind", ["bundles", "items", "friends"])
@pytest.mark.parametrize("is_computed", [False, True])
def test_a_model_gets_the_same_data_under_other_names(kind, is_computed):
    if kind == "friends":
        data = friends_data([f"person {n}" for n in range(10, 45)])
    else:
        data = fold(f"demo-{kind}")[1].training(True)
    if is_computed:
        assert len(data.content.dense) == len(data.content.components)
    order = Order.of(data, shuffled=True)
    shown, (users, targets) = order.show(data), order.ids(data)
    content, own = shown.content, data.content
    assert named(shown.users, shown.targets, shown.pairs) == named(users, targets, data.pairs)
    assert list(shown.users) != users
    assert list(shown.targets) != targets
    rows, columns = order.targets, np.arange(own.values.shape[1]) if kind == "items" else order.members
    assert (content.vocabulary == own.vocabulary) == (kind == "items")
    for form in ("values", "tfidf"):
        expected = getattr(own, form).toarray()[rows][:, columns]
        np.testing.assert_allclose(getattr(content, form).toarray(), expected, atol=1e-6)
    for form in ("dense", "components"):
        np.testing.assert_allclose(getattr(content, form), getattr(own, form)[rows], atol=1e-4)
    if kind == "bundles":
        assert (shown.user_items != data.user_items[order.users][:, columns]).nnz == 0
    for matrix in (shown.pairs, content.values, content.tfidf, shown.user_items):
        if matrix is not None:
            assert all((np.diff(row) > 0).all() for row in np.split(matrix.indices, matrix.indptr[1:-1]))


def test_a_friend_has_the_opaque_id_of_that_user():
    data = friends_data([f"person {n}" for n in range(10, 45)])
    order = Order.of(data, shuffled=True)
    shown, opaque = order.show(data), dict(zip(data.targets, order.ids(data)[1], strict=True))
    links = named(data.targets, data.content.vocabulary, data.content.values)
    found = named(shown.targets, shown.content.vocabulary, shown.content.values)
    assert {link for link in found if link[1] in shown.targets} == {
        (opaque[user], opaque[friend]) for user, friend in links if friend in opaque
    }
    assert len(found) == len(links)
    assert b"person" not in pickle.dumps(shown)
    assert b"artist" not in pickle.dumps(shown)
    square = friends_data(list(data.targets))
    shown = Order.of(square, shuffled=True).show(square)
    assert shown.content.vocabulary == shown.targets


def test_the_order_never_changes_since_stored_weights_depend_on_it():
    order = Order.of(friends_data([f"person {n}" for n in range(10, 45)]), shuffled=True)
    drawn = order.users[:4].tolist(), order.targets[:4].tolist(), order.members[-4:].tolist(), order.tag
    assert drawn == ([2, 14, 12, 15], [4, 5, 2, 10], [29, 21, 32, 25], "131121")


def test_an_opaque_id_is_never_one_of_the_datas_own():
    data = fold("demo-items")[1].training(True)
    users, targets = Order.of(data, shuffled=True).ids(data)
    alike = replace(data, users=users, targets=targets)
    assert set(users).isdisjoint(Order.of(alike, shuffled=True).ids(alike)[0])


@pytest.mark.parametrize("listed", ["items", "users"])
def test_queries_come_in_the_models_order(listed):
    _, split, task = fold("demo-items", listed=listed)
    data, asked = split.training(task.ranks_targets), []

    def scorer(queries):
        asked.extend(queries.tolist())
        return torch.zeros(len(queries), data.by_query(data.pairs).shape[1])

    rank(scorer, data, split.held_out("validation"), ["all"], CPU, 7, order=Order.of(data, shuffled=True))
    assert len(asked) > 7
    assert asked == sorted(asked)


def test_a_scorer_of_the_wrong_shape_is_refused():
    _, split, _ = fold("demo-items")
    data = split.training(True)
    order, too_wide = Order.of(data, shuffled=True), lambda users: torch.zeros(len(users), data.n_targets + 1)
    with pytest.raises(BenchError, match="returned shape"):
        rank(too_wide, data, split.held_out("validation"), ["all"], CPU, order=order)


def test_no_file_of_an_unshuffled_run_is_taken_for_a_shuffled_one():
    study = write_study(datasets=["demo-items"], models=["dropoutnet"], experiment={"split": "folds"})
    job = Plan(load_study(study)).runs[0]
    for new in (job.info, *(backbone.info for backbone in job.backbones.values())):
        old = new.model_copy(update={"task": unshuffled(new.task)})
        assert new.key != old.key
        assert former_key(new, "split") != former_key(old, "split")
        assert len({former_identity(run, "split", "digest", job.task.select) for run in (new, old)}) == 2


def test_runs_with_and_without_the_shuffle_share_a_board(monkeypatch):
    def study(*models):
        return Plan(load_study(write_study(datasets=["demo-items"], models=models, experiment={"split": "folds"})))

    carry_out(plan := study("ridge"))
    assert collect(plan).rows[0].records[0].about.task.shuffled
    without_the_shuffle(monkeypatch)
    carry_out(study("popularity"))
    gap = bench.load_results("results/_store").compare("ridge", "popularity", "demo-items")
    assert gap["q_value"].item() < 0.05


@pytest.mark.parametrize(("kind", "listed"), [("bundles", "bundles"), ("items", "items"), ("items", "users")])
def test_a_closed_form_gives_the_same_ranks_and_lists_in_either_order(kind, listed, monkeypatch):
    data = bench.load_data(f"demo-{kind}", split="folds")
    new = pd.DataFrame({"item": ["new", "newer"], "text": ["word1 word2 word3", "word7 word9"]})
    if kind == "bundles":
        new = pd.DataFrame({"bundle": ["new", "new", "newer"], "item": ["1", "2", "7"]})
    runs = [bench.train(data, "ridge", out="shuffled", rank=listed)]
    without_the_shuffle(monkeypatch)
    runs.append(bench.train(data, "ridge", out="plain", rank=listed))
    runs[0] = bench.load_run("shuffled")
    assert [run._run.order is OWN_ORDER for run in runs] == [False, True]
    assert runs[0]._run.model.data.targets != runs[1]._run.model.data.targets
    pd.testing.assert_frame_equal(*(run.evaluate("test") for run in runs))
    first, second = (Record.load(run._run.folder / "record.npz") for run in runs)
    for view, ranks in first.ranks["validation"].items():
        np.testing.assert_array_equal(ranks.above, second.ranks["validation"][view].above)
    assert first.beyond["validation"]["coverage"] == pytest.approx(second.beyond["validation"]["coverage"])
    refitted = [run.refit(f"{run._run.folder}-all") for run in runs]
    for pair, options in [(runs, {}), (runs, {"new": new}), (refitted, {"new": new})]:
        lists = [run.recommend(1000, **options) for run in pair]
        scores = [own.set_index([own.columns[0], own.columns[2]]).score.sort_index() for own in lists]
        assert len(scores[0])
        pd.testing.assert_series_equal(*scores, atol=1e-4)


def test_a_backbone_and_its_model_have_one_order():
    run = bench.train(bench.load_data("demo-items", split="folds"), "dropoutnet", out="run")
    for model in (run._run.model, run.refit("all")._run.model):
        scores, pairs = (model.user_factors @ model.target_factors.T).numpy(), model.data.pairs
        assert scores[pairs.nonzero()].mean() > 3 * scores[:, model.data.warm].mean()


def read_export(folder):
    return {path.stem: pd.read_csv(path, dtype=str) for path in Path(folder).glob("*.csv")}


def overlap_lists(folder, path):
    """The scores of `overlap` in the cold view, from an export alone."""
    read = read_export(folder)
    shared = read["user_features"].merge(read["content"]).groupby(["user", "bundle"]).size().rename("score")
    lists = read["queries-cold"].merge(read["candidates-cold"], how="cross").merge(shared.reset_index(), how="left")
    lists.fillna(0).to_csv(path, index=False)
    return Path(path)


def test_lists_from_an_export_score_the_same_under_either_ids():
    _, split, task = fold("demo-bundles")
    export_split(split, task, Path("opaque"))
    export_split(split, unshuffled(task), Path("own"))
    read, data = read_export("opaque"), Order.of(split.training(True), shuffled=True).show(split.training(True))
    assert read["user_ids"].user.tolist() == data.users
    assert read["targets"].bundle.tolist() == data.targets
    assert read["vocabulary"].name.tolist() == data.content.vocabulary
    for table in read.values():
        sides = [side for side in table.columns if side in ("user", "bundle")]
        places = [[(data.users if side == "user" else data.targets).index(id) for id in table[side]] for side in sides]
        assert list(zip(*places, strict=True)) == sorted(zip(*places, strict=True))
    opaque, own = (score_lists(overlap_lists(name, f"{name}.csv"), split, task, "cold") for name in ("opaque", "own"))
    assert len(set(own.above.tolist())) > 3
    np.testing.assert_array_equal([opaque.above, opaque.tied], [own.above, own.tied])
    with pytest.raises(BenchError, match="another split"):
        score_lists(Path("opaque.csv"), fold("demo-bundles", 1)[1], task, "cold")


def test_an_export_replaces_one_of_the_release_which_has_the_datas_own_ids():
    spec, split, task = fold("demo-bundles")
    export_split(split, unshuffled(task), Path("out"))
    header = json.loads(Path("out/split.json").read_text())
    del header["meta"]["files"]
    Path("out/split.json").write_text(json.dumps(header))
    export(spec, task, Path("raw"), Inputs(), Path("out"), overwrite=False)
    assert read_export("out")["user_ids"].user.str.startswith("user-").all()

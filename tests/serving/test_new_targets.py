"""Targets that were not in the data are scored with the stored encoders and weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from helpers import ROOT
from own_data import bundle_shop, shop, trained, vectors_for, write
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.data.order import OWN_ORDER
from bench.errors import BenchError
from bench.models.registry import Registry
from bench.runs.job import describe_model
from bench.runs.run import build_model
from bench.runs.seeding import seeded
from bench.serving.stored import CPU, StoredRun
from bench.study.contract import KINDS, demo_split, demo_task, directions
from bench.study.settings import resolve

PAIRS, ITEMS = shop()
MIXED = ITEMS.assign(genres=["a|b", "b", "c|a"] * 10, price=np.arange(30) * 1.5, url=[f"x.org/{n}" for n in range(30)])
FILES = {"interactions.csv": PAIRS, "items.csv": MIXED, "vectors.csv": vectors_for(ITEMS)}
REGISTRY = Registry()


def scores(run, side, **options):
    """(users, targets) as a data frame."""
    if "new" not in options:  # without `queries`, only those with a test pair would get a list
        options.setdefault("queries", run._run.split.dataset.users if run._run.task.ranks_targets else cold_of(run))
    return run.recommend(10**6, held_out=True, **options).pivot(index="user", columns=side, values="score")


def cold_of(run):
    data = run._run.model.data
    return [name for name, is_warm in zip(data.targets, data.warm, strict=True) if not is_warm]


def briefly_trained(name, kind, rank):
    """One step of each stage moves the weights away from those that the model starts with."""
    entry, (spec, split), task = REGISTRY[name], demo_split(kind), demo_task(kind, rank)
    model_spec = describe_model(entry, resolve(entry, spec.dataset, []).settings)
    model = build_model(entry, model_spec.settings, split.training(task.ranks_targets), 1)
    with seeded(CPU, 0) as generator:
        if model.backbone:
            model.user_factors.normal_()
            model.target_factors.normal_().mul_(model.warm[:, None])
        model.solve(generator)
        for stage in model.train().stages():
            next(iter(stage.epoch(1, generator)), None)
    return bench.TrainedRun(StoredRun(Path(), {"seed": 0}, model_spec, entry, split, task, model.eval(), OWN_ORDER))


@pytest.mark.parametrize(
    ("name", "kind", "rank"),
    [
        (name, kind, rank)
        for name in REGISTRY.contenders
        for kind in KINDS
        for rank in directions(kind)[: 2 if kind == "items" or REGISTRY[name].model.declines("items") else 1]
        if not REGISTRY[name].model.declines(kind)
    ],
)
def test_a_new_row_with_a_cold_targets_content_gets_that_targets_scores(name, kind, rank):
    run, side = briefly_trained(name, kind, rank), kind[:-1]
    content, known = run._run.model.data.content, cold_of(run)[:40:10]
    rows = [(f"new {t}", content.vocabulary[f]) for t in known for f in content.values[[int(t)]].indices]
    new = pd.DataFrame(rows, columns=[side, "item" if kind == "bundles" else "text"])
    if reason := run._run.model.no_new_targets:
        with pytest.raises(BenchError, match=f"cannot score new {kind}: {reason}"):
            run.recommend(new=new)
        return
    expected = scores(run, side, **({"candidates": "cold"} if rank == kind else {"queries": known}))[known]
    found = scores(run, side, new=new)[[f"new {target}" for target in known]]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-4 * np.abs(expected.to_numpy()).max())


@pytest.mark.parametrize("rank", ["users", "items"])
def test_every_type_of_content_in_every_shape_of_file(rank):
    run = trained(FILES, rank=rank)
    known = cold_of(run)[:3]
    expected = scores(run, "item")[known].to_numpy()
    table, vectors = (
        FILES[name].set_index("item").loc[known].rename("new {}".format).reset_index()
        for name in ("items.csv", "vectors.csv")
    )
    array = vectors.iloc[:, 1:].to_numpy()
    write(
        {"t.xlsx": table.drop(columns="url").iloc[:, ::-1], "v.csv": vectors[::-1], "t.csv": table, "v.npy": array},
        "new",
    )
    shapes = [
        ["new/v.csv", "new/t.xlsx"],
        ["new/v.npy", "new/t.csv"],
        table.merge(vectors),
        table.assign(vectors=list(array)),
    ]
    for new in shapes:
        for listed in ("users", "items"):
            np.testing.assert_allclose(scores(run, "item", new=new, rank=listed), expected, atol=1e-5)


def test_new_rows_that_cannot_be_scored():
    run = trained(FILES)
    new = MIXED.merge(FILES["vectors.csv"])[:2].assign(item=["a", "b"])
    for rows, cause in [
        (new.drop(columns="genres"), "lack the column 'genres'"),
        (new.iloc[:, :5], "lack a file of vectors"),
        ([new.iloc[:, :5], new[["item", "e0", "e1"]]], "holds vectors of 2, and the data's have 6"),
        ([new.iloc[:, :5], new.drop(columns=list(MIXED)[1:])[:1]], "'b' is in only one"),
        (new.assign(item=["a", "i3"]), "in the data already, such as 'i3'"),
        (new.assign(price=["1", "cheap"]), "line 2: 'price' is 'cheap', not a number"),
        (new[:0], "has no rows"),
        ("nowhere.csv", "is missing"),
    ]:
        with pytest.raises(BenchError, match=cause):
            run.recommend(new=rows)


def test_new_bundles_stand_alone_or_among_the_others():
    pairs, contents = bundle_shop()
    run = trained({"interactions.csv": pairs, "bundle_items.csv": contents}, "overlap")
    write({"new.csv": pd.DataFrame({"bundle": "n", "item": [*contents.item[:8], "unheard of"]})}, ".")
    done = CliRunner().invoke(app, ["recommend", "run", "--new", "new.csv", "--query", "u1"])
    assert [line.split(",")[:3] for line in done.stdout.splitlines()] == [
        ['"user"', '"rank"', '"bundle"'],
        ['"u1"', "1", '"n"'],
    ]
    assert set(run.recommend(99, new="new.csv", candidates="all").bundle) == {"n", *contents.bundle}


def test_new_rows_may_be_written_like_the_datas_own():
    bare = ITEMS.to_csv(sep="|", header=False, index=False)
    run = trained({"interactions.csv": PAIRS, "items.csv": bare}, tables={"items": {"header": ["item", "title"]}})
    write({"bare.txt": "n|pasta oven\n", "headed.csv": "Title,ID\npasta oven,n\n"}, ".")
    pd.testing.assert_frame_equal(run.recommend(new="bare.txt"), run.recommend(new="headed.csv"))


def test_new_rows_may_have_an_id_beside_a_name_and_are_not_overwritten():
    names = {"item": "item_id", "title": "item"}
    run = trained({"interactions.csv": PAIRS.rename(columns=names), "items.csv": ITEMS.rename(columns=names)})
    write({"new.csv": "item_id,item\nn,pasta oven\n"}, ".")
    assert "the input" in str(
        CliRunner().invoke(app, ["recommend", "run", "--new", "new.csv", "--out", "new.csv"]).exception
    )
    assert run.recommend(1, new="new.csv").item.tolist() == ["n"]


def test_new_amazon_items_come_as_metadata():
    rows = [json.dumps({"asin": item, "title": f"<b>{title}</b>"}) for item, title in ITEMS.to_numpy()]
    run = trained(
        {"Toys.csv": "".join(f"{i},{u},5,1\n" for u, i in PAIRS.to_numpy()), "meta_Toys.json": "\n".join(rows)}
    )
    known = cold_of(run)[0]
    write({"new.json": rows[int(known[1:])].replace(f'"{known}"', '"n"')}, ".")
    np.testing.assert_allclose(scores(run, "item", new="new.json").n, scores(run, "item")[known], atol=1e-6)


PLUGIN = """
import torch, bench

class Mine(bench.Model):
    name = "mine"
    def __init__(self, config, data):
        super().__init__(config, data)
        self.own = torch.nn.Parameter(torch.randn({size}))
    def scorer(self):
        lengths = torch.tensor([float(len(text)) for text in self.data.content.texts])
        return self.inner_products(torch.ones(self.data.n_users, 1), ({vector})[:, None])
"""


@pytest.mark.parametrize(
    ("size", "vector", "cause"),
    [
        ("1", "lengths", None),
        ("data.n_targets", "lengths + self.own", "same content get different scores"),
        ("2 * data.n_targets", "lengths", "the size of its tensor `own`"),
        ("1", "lengths - lengths.sum()", "known targets change"),
    ],
)
def test_a_plug_in_sees_the_new_text_or_is_found_out(size, vector, cause):
    Path("mine.py").write_text(PLUGIN.format(size=size, vector=vector))
    data = bench.load_data(write({"interactions.csv": PAIRS, "items.csv": ITEMS}))
    run, new = (
        bench.train(data, "mine", out="run", plugins=["mine.py"]),
        pd.DataFrame({"item": ["n"], "title": ["goal!"]}),
    )
    if cause is None:
        assert run.recommend(1, new=new).score.item() == 5
    else:
        with pytest.raises(BenchError, match=f"mine cannot score new items: .*{cause}"):
            run.recommend(new=new)


def test_the_releases_data_has_no_encoders_and_says_what_to_do():
    run = bench.load_run(ROOT / "tests/released/run")
    assert torch.tensor(run.recommend(1).score).isfinite().all()
    with pytest.raises(BenchError, match="Repeat the `bench run` command"):
        run.recommend(new=pd.DataFrame({"bundle": ["n"], "item": ["1"]}))

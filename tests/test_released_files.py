"""What the first release stored still opens, and keeps its name."""

import shutil
from pathlib import Path
from typing import Annotated

import pandas as pd
import pytest
from helpers import ROOT
from own_data import spec_of

from bench import api
from bench.catalog import builtin_datasets, find_dataset, find_split
from bench.data.spec import DatasetConfig, TextOptions
from bench.evaluation.task import Task
from bench.models.registry import Registry
from bench.results.record import Record
from bench.runs.tensorfile import read_meta
from bench.schema import Added, keyed_values
from bench.study.config import load_study
from bench.study.plan import Plan

RELEASED = ROOT / "tests/released"


def demo_keys(**overrides):
    return {job.key for job in Plan(load_study("demo", overrides)).jobs}


def lost_keys(**overrides):
    splits = {find_split(find_dataset(name)).former_key for name in builtin_datasets()}
    return set((RELEASED / "keys.txt").read_text().split()) - demo_keys(**overrides) - splits


def add_setting(monkeypatch, name):
    """Give a model a new setting whose default departs from the release's behaviour."""
    model = Registry()[name].model

    class Later(model.Config):
        warm_up: Annotated[int, Added(released=0)] = 5

    monkeypatch.setattr(model, "Config", Later)


def test_the_releases_keys_stay():
    """If this fails after a field was added to a config, mark that field with `Added`."""
    # The changelog lists these: `amazon` reads other text, and tuned KNN has another space.
    assert {key.split("-")[0] for key in lost_keys() if "/knn/" not in key} == {"amazon"}
    assert len([key for key in lost_keys() if "/" not in key]) == 1


@pytest.mark.parametrize("name", ["fm", "bpr"])
def test_an_added_setting_enters_a_key_only_where_it_departs_from_the_release(monkeypatch, name):
    users = {name, *(entry.name for entry in Registry().entries.values() if entry.model.backbone == name)}
    before = demo_keys()
    add_setting(monkeypatch, name)
    assert demo_keys(settings=[{"models": name, "set": {"warm_up": 0}}]) == before
    assert {key.split("/")[1] for key in demo_keys() - before} == users


def test_an_added_option_of_the_data_does_so_at_any_depth():
    class LaterText(TextOptions):
        stem: Annotated[bool, Added(released=False)] = True

    class Later(DatasetConfig):
        text: LaterText = LaterText()

    def keyed(schema, **text):
        return keyed_values(schema, schema(layout="tables", cold="items", text=text).model_dump(mode="json"))

    assert keyed(Later, stem=False) == keyed(DatasetConfig) != keyed(Later)


@pytest.mark.parametrize(
    ("files", "key"),
    [
        ({"interactions.csv": "user,item\na,b\n", "items.csv": "item,title\nb,x\n"}, "4336f11eec43f2d2"),
        (dict.fromkeys(["user_bundle_train.txt", "bundle_item.txt", "user_item.txt"], "0\t0\n"), "774e4b6453947b23"),
        ({"T.csv": "A,u,5,1\n", "meta_T.json": "{}\n"}, "ac3691bbd7b4ff1e"),
    ],
)
def test_a_folder_is_read_again_unless_it_asks_for_the_releases_reading(files, key):
    as_released = {"content": "text", "text": {"tokens": "simple"}, "ids": "all", "user_items": "supplied"}
    assert spec_of(files, **as_released).former_key == f"own-random-0-{key}" != spec_of(files).former_key


def test_the_releases_run_folder_opens_whole_and_keeps_its_meaning(monkeypatch):
    add_setting(monkeypatch, "heater")
    run, stored = api.load_run(RELEASED / "run"), pd.read_csv(RELEASED / "run/metrics.csv")
    assert run._model.config.warm_up == 0
    assert run.evaluate("test").value.tolist() == pytest.approx(stored.value.tolist(), abs=1e-3)
    assert list(
        Record.load(RELEASED / "run/record.npz").metrics("test", Task.of_papers("bundles").measures).values()
    ) == pytest.approx(list(stored.value))


def test_the_releases_weights_and_factors_are_not_trained_again():
    shutil.copytree(RELEASED / "run", "run")
    api.train(
        api.load_data("demo-bundles"), "heater", out="run", seed=3, settings={"epochs": 2}, select={"candidates": "all"}
    )
    tensors = [sorted(folder.rglob("*.safetensors")) for folder in (Path("run"), RELEASED / "run")]
    assert [path.read_bytes() for path in tensors[0]] == [path.read_bytes() for path in tensors[1]]
    assert len(tensors[0]) == 2


def test_the_releases_checkpoint_is_resumed(monkeypatch, capsys):
    add_setting(monkeypatch, "fm")
    shutil.copytree(RELEASED / "stopped", "run")
    api.train(api.load_data("demo-items"), "fm", out="run", settings={"warm_up": 0})
    assert "Resuming after epoch 1 " in capsys.readouterr().err
    [first] = read_meta(RELEASED / "stopped/checkpoint.safetensors", "checkpoint")["progress"]["history"]
    history = Record.load(Path("run/record.npz")).history
    assert history[0] == first
    api.train(api.load_data("demo-items"), "fm", out="unbroken", settings={"warm_up": 0})
    unbroken = Record.load(Path("unbroken/record.npz")).history
    # With Adam's state lost, the second epoch would differ by far more.
    assert history[1]["loss"] == pytest.approx(unbroken[1]["loss"], rel=1e-4)

"""A plug-in that imports files beside it."""

import sys
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import EXAMPLE

from bench import api
from bench.errors import BenchError
from bench.models.plugins import Plugin
from bench.models.registry import Registry
from bench.runs.job import ModelSpec
from bench.storage import file_hash

MODEL = """
from pathlib import Path

import torch
from bench import Model

Path("ran").touch()


class Mine(Model):
    name, deterministic = {name!r}, True

    def __init__(self, config, data):
        super().__init__(config, data)
        self.weight = torch.nn.Buffer(torch.zeros(1))

    def solve(self, generator):
        {statement}
        self.weight += {value}

    def scorer(self):
        return lambda ids: self.weight.expand(len(ids), self.data.n_users)
"""


def write(files, folder="code"):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def plugin(statement="from layers import VALUE", value="VALUE", *, folder="code", name="mine"):
    write({"mine.py": MODEL.format(name=name, statement=statement, value=value)}, folder)
    return Path(folder, "mine.py")


def learnt(path, name="mine", others=()):
    run = api.train(api.load_data("demo-items"), name, out=f"runs/{name}", plugins=[path, *others])
    return run.recommend(1).score[0]


@pytest.mark.parametrize(
    ("statement", "value", "edited", "others"),
    [
        ("import layers", "layers.VALUE", "layers.py", {}),
        ("from layers import VALUE", "VALUE", "deep.py", {"layers.py": "from deep import *"}),
        ("from .layers import VALUE", "VALUE", "layers.py", {}),
        ("from . import layers", "layers.VALUE", "layers.py", {}),
        ("import parts.deep", "parts.deep.VALUE", "parts/deep.py", {}),
        ("from parts import deep as d", "d.VALUE", "parts/deep.py", {"parts/__init__.py": ""}),
        ("from parts import VALUE", "VALUE", "parts/deep.py", {"parts/__init__.py": "from .deep import VALUE"}),
    ],
)
def test_an_edit_to_an_imported_file_trains_again_with_the_new_code(statement, value, edited, others):
    path = plugin(statement, value)
    for number in (1, 2):
        write({edited: f"VALUE = {number}", **others})
        assert learnt(path) == number


def test_only_what_is_imported_from_beside_it_is_part_of_the_revision():
    path = plugin("import json, numpy, mine", "1")
    write({"unused.py": "", "json.py": "raise SystemExit", "numpy/notes.txt": ""})
    assert Plugin.read(path).revision == file_hash(path)[:16]
    assert Plugin.read(EXAMPLE).revision == file_hash(EXAMPLE)[:16]


def test_two_plug_ins_keep_their_own_files_of_one_name():
    paths = {name: plugin(folder=name, name=name) for name in "ab"}
    for number, name in enumerate(paths, 1):
        write({"layers.py": f"VALUE = {number}"}, name)
    assert [learnt(paths[name], name, paths.values()) for name in paths] == [1, 2]
    assert "layers" not in sys.modules


@pytest.mark.parametrize("edited", ["mine.py", "layers.py"])
def test_a_stored_runs_plug_in_is_not_run_once_it_has_changed(edited):
    write({"layers.py": "VALUE = 1"})
    learnt(plugin())
    Path("ran").unlink(missing_ok=True)
    write({edited: Path("code", edited).read_text() + "\n# edited"})
    with pytest.raises(BenchError, match="or a file that it imports, has changed"):
        api.load_run("runs/mine")
    assert not Path("ran").exists()


def test_a_run_that_the_release_stored_under_the_hash_of_one_file_still_opens():
    write({"layers.py": "VALUE = 1"})
    path = plugin()
    entry = Registry([path])["mine"]
    assert entry.revision != file_hash(path)[:16]
    assert ModelSpec.of(replace(entry, revision=file_hash(path)[:16]), {}).entry().model is entry.model


def test_a_fault_in_an_imported_file_is_named_with_its_line():
    write({"mine.py": "import layers", "layers.py": "\n1 / 0"})
    with pytest.raises(BenchError, match=r"layers\.py, line 2 cannot be loaded: ZeroDivisionError"):
        Registry(["code/mine.py"])

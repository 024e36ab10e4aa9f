"""A study means what it says, in a file and on the command line."""

from pathlib import Path

import pytest
from snakemake.cli import parse_config

from bench.errors import BenchError
from bench.schema import read_yaml
from bench.study.workflow import config_as_written
from bench.study_yaml import parse_assignment


def read(text):
    Path("study.yaml").write_text(text)
    return read_yaml(Path("study.yaml"))


@pytest.mark.parametrize("text", ["settings: []\nstudy: s\nsettings: []", "data:\n  d: {core: 1,\n      core: 2}"])
def test_a_repeated_key_is_refused_at_any_depth_and_under_snakemake(text):
    with pytest.raises(BenchError, match=r"the key '(settings|core)' is on line \d and again on line 3"):
        read(text)
    with pytest.raises(BenchError, match="and again"):
        config_as_written([Path("study.yaml")], {}, [])


def test_a_merged_key_may_be_overridden():
    assert read("a: &a {core: 1}\nb: {<<: *a, core: 2}")["b"] == {"core": 2}


@pytest.mark.parametrize("name", ["2024_01", "007", "1.10", "1e3", "no", "2024-01-31"])
def test_names_stay_as_they_are_written(name):
    found = read(
        f"study: {name}\ndata: {{{name}: {{columns: {{user: {name}}}}}}}\nexperiments: [{{datasets: [{name}]}}]"
    )
    assert found == {"study": name, "data": {name: {"columns": {"user": name}}}, "experiments": [{"datasets": [name]}]}
    assert parse_assignment(f"study={name}", of_study=True) == ("study", name)
    given = [f"study={name}", "threads=2"]
    assert config_as_written([], parse_config(given), given) == {"study": name, "threads": 2}


def test_settings_and_numbers_stay_numbers():
    found = read("data: {name: {core: 1_0}}\nsettings: [{set: {name: 1_000, model: no}}]")
    assert found == {"data": {"name": {"core": 10}}, "settings": [{"set": {"name": 1000, "model": False}}]}
    assert parse_assignment("name=1_000", of_study=False) == ("name", 1000)

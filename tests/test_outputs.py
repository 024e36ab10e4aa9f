"""No command replaces an input, and only `--overwrite` replaces what is not the command's own earlier output."""

import json
import os
import shutil
from pathlib import Path

import pandas as pd
import pytest
from helpers import EXAMPLE, ROOT, TROUBLED, carry_out, write_study
from own_data import shop, study_of, write
from typer.testing import CliRunner

import bench
from bench.cli import app
from bench.errors import BenchError
from bench.results.record import Record
from bench.study.config import load_study
from bench.study.plan import Plan

PAIRS, ITEMS = shop()
FILES = {"interactions.csv": PAIRS, "items.csv": ITEMS}
RUN = "run own ridge --out run"


def command(line):
    done = CliRunner().invoke(app, line.split())
    assert done.exit_code == 0, (done.exception, done.output)


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def assert_refused(line, cause):
    before, error = everything(), CliRunner().invoke(app, line.split()).exception
    assert everything() == before
    assert isinstance(error, BenchError)
    assert cause in str(error)


def as_the_release_left_it(folder):
    Path(folder, ".bench-run.json").unlink()


@pytest.mark.parametrize("out", ["own", "./own/../own", "link", "missing/../own"])
@pytest.mark.parametrize("option", ["", "--overwrite"])
def test_an_export_spares_the_data(out, option):
    study_of({"train.csv": PAIRS, "content.csv": ITEMS}, files={"interactions": "train.csv", "items": "content.csv"})
    Path("link").symlink_to("own")
    assert_refused(f"export own --study study.yaml --out {out} {option}", "the input")


def test_no_new_file_changes_how_the_data_is_read():
    write(FILES)
    command(RUN)
    assert_refused("export own --out own --overwrite", "how the data is read")
    for name in ("vectors.csv", "interactions.parquet", "test.csv", "vektors.csv"):
        assert_refused(f"recommend run --out own/{name} --overwrite", "how the data is read")
    for _ in range(2):
        command("recommend run --out own/lists.csv")
        command(RUN)


def test_an_export_replaces_only_itself():
    write(FILES)
    write({"targets.csv": "mine"}, "out")
    assert_refused("export own --out out", "was not written by this command")
    command("export own --out out --overwrite")
    write({"interactions.csv": PAIRS[:-5]})
    command("export own --out out")
    assert_refused("export demo-items --out out", "an export with the dataset own")
    assert_refused("export own --split-seed 1 --out out", "an export with the split random-0")
    write({"train.csv": "edited"}, "out")
    assert_refused("export own --out out", "not as the last export of this split left it")


def test_an_export_of_the_release_is_repeated():
    command("export demo-items --out out")
    header = json.loads(Path("out/split.json").read_text())
    header["meta"] = {key: header["meta"][key] for key in ("digest", "rank", "list_length")}
    Path("out/split.json").write_text(json.dumps(header))
    assert_refused("export demo-items --split-seed 1 --out out", "would be lost")
    shutil.copytree("out", "edited")
    with Path("edited/train.csv").open("a") as stream:
        stream.write("mine\n")
    assert_refused("export demo-items --out edited", "would be lost")
    command("export demo-items --out out")
    assert "files" in Path("out/split.json").read_text()


def test_a_run_that_does_not_name_its_data_spares_every_data_file():
    write(FILES)
    shutil.copytree(ROOT / "tests/released/run", "run")
    assert_refused("recommend run --out own/interactions.csv --overwrite", "the input")


def test_lists_replace_no_input_of_any_kind():
    study_of(FILES | {"../new.csv": ITEMS[:1].assign(item="n")})
    command("run own ridge --study study.yaml --out run")
    command("refit run --out final")
    Path("soft.csv").symlink_to("own/items.csv")
    os.link("own/items.csv", "hard.csv")
    for run in ("run", "final"):
        own = [f"{run}/weights.safetensors", *map(str, Path(run).glob("*/*.npz"))]
        for out in ("own/interactions.csv", "soft.csv", "hard.csv", "study.yaml", "new.csv", *own):
            assert_refused(f"recommend {run} --new new.csv --out {out} --overwrite", "the input")
    assert_refused("recommend run --out run/metrics.csv --overwrite", "the input")
    as_the_release_left_it("run")
    shutil.move("own", "moved")
    assert_refused("recommend run --out moved/interactions.csv --overwrite", "the input")


def test_lists_replace_no_plugin():
    shutil.copy(EXAMPLE, "mine.py")
    command("run demo-items two-tower --plugin mine.py --set epochs=1 --out run")
    assert_refused("recommend run --out mine.py --overwrite", "the input")


@pytest.mark.parametrize("name", ["top.csv", "top.parquet"])
def test_lists_replace_lists_and_nothing_else(name):
    write(FILES)
    command(RUN)
    write({name: pd.DataFrame({"item": ["a"], "rank": [1], "user": ["b"], "score": [0.5]})}, ".")
    assert_refused(f"recommend run --out {name}", "does not hold this command's lists")
    command(f"recommend run --out {name} --overwrite")
    write({"interactions.csv": PAIRS[:-5]})
    command(RUN)
    command(f"recommend run -k 3 --out {name}")
    assert (pd.read_csv if name.endswith(".csv") else pd.read_parquet)(name)["rank"].max() == 3


@pytest.mark.parametrize("of_release", [False, True])
def test_a_run_replaces_only_itself(of_release):
    write(FILES)
    command(RUN)
    command("refit run --out final")
    for folder in ("run", "final") if of_release else ():
        as_the_release_left_it(folder)
    for other in (
        "own knn",
        "demo-items ridge",
        "own ridge --seed 1",
        "own ridge --split folds",
        "own ridge --rank items",
    ):
        assert_refused(f"run {other} --out run", "an evaluated run (ridge on own, split random-0, seed 0")
    assert_refused("run own ridge --out final", "a refitted model")
    with pytest.raises(BenchError, match="overwrite=True"):
        bench.train(bench.load_data("own"), "knn", out="run")
    command(f"{RUN} --set l2=9")
    bench.train(bench.load_data("own"), "knn", out="run", overwrite=True)
    assert Record.load(Path("run/record.npz")).about.model.name == "knn"
    assert not Path("run/metrics.csv").exists()


def test_the_releases_run_is_repeated_and_spared():
    shutil.copytree(ROOT / "tests/released/run", "run")
    assert_refused("run demo-bundles ridge --seed 3 --out run", "heater on demo-bundles")
    command("run demo-bundles heater --seed 3 --set epochs=2 --select candidates=all --out run")


def test_an_unfinished_run_is_spared(monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    data = bench.load_data("demo-items")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
        patch.setattr("bench.runs.run.Run._save", interrupt)
        bench.train(data, "troubled", plugins=[TROUBLED], out="run")
    assert Path("run/checkpoint.safetensors").exists()
    assert_refused("run demo-items fm --out run", "troubled on demo-items")


def test_a_studys_files_are_spared():
    plan = Plan(load_study(write_study(datasets=["demo-items"], models=["ridge"])))
    carry_out(plan)
    command("report study.yaml")
    assert_refused(f"run demo-items ridge --out {plan.store.folder(plan.runs[0])}", "a study's run")
    assert_refused("run demo-items ridge --out results/s", "was not written by this command")


def test_a_run_spares_data_that_is_named_like_its_tables():
    study_of({"validation.csv": PAIRS, "items.csv": ITEMS}, files={"interactions": "validation.csv"})
    assert_refused("run own ridge --study study.yaml --out own --overwrite", "the input")
    with pytest.raises(BenchError, match="the input"):
        bench.train(bench.load_data("own", study="study.yaml"), "ridge", out="own", overwrite=True)


def test_validation_only_deletes_no_metrics_but_those_of_weights_that_it_replaces():
    write(FILES)
    write({"metrics.csv": "mine"}, "other")
    for l2 in (1, 2):
        command(f"run own ridge --validation-only --set l2={l2} --out other")
    assert Path("other/metrics.csv").read_text() == "mine"
    command(RUN)
    metrics = Path("run/metrics.csv").read_text()
    command(f"{RUN} --validation-only")
    assert Path("run/metrics.csv").read_text() == metrics
    command(f"{RUN} --validation-only --set l2=9")
    assert not Path("run/metrics.csv").exists()


def test_a_refit_replaces_only_a_refit_of_the_same_model_and_data():
    write(FILES)
    for line in (RUN, "run own knn --out knn", "run demo-items ridge --out demo", "refit run --out final"):
        command(line)
    for other in ("knn", "demo"):
        assert_refused(f"refit {other} --out final", "a refitted model (ridge on own")
    assert_refused("refit run --out knn", "an evaluated run")
    assert_refused("refit run --out run --overwrite", "the input")
    command(f"{RUN} --set l2=9")
    command("refit run --out final")
    assert bench.load_run("final")._run.model.config.l2 == 9
    bench.load_run("run").refit("knn", overwrite=True)
    assert not [*Path("knn").glob("*.csv"), *Path("knn").glob("*.npz")]


@pytest.mark.parametrize(("folder", "name"), [("results/s", "pairs.csv"), ("reports/s/tables", "clicks.csv")])
def test_a_report_spares_data_in_the_studys_folders(folder, name):
    Path(folder).mkdir(parents=True)
    study_of({name: PAIRS, "items.csv": ITEMS}, folder, files={"interactions": name})
    assert_refused("report study.yaml", "the input")


def test_a_report_spares_the_studys_own_file():
    Path("reports/s").mkdir(parents=True)
    assert_refused(
        f"report {write_study('reports/s/study.yaml', datasets=['demo-items'], models=['knn'])}", "the input"
    )

"""The committed results, and the command that keeps them."""

import html
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import yaml
from helpers import BIN, EXAMPLE, ROOT, bench
from invented import invented

from bench.errors import BenchError
from bench.models.registry import Registry
from bench.report.reference import REFERENCE, add_records, unplanned
from bench.results.record import Record
from bench.study.config import load_study


def files(folder, pattern="*"):
    return sorted(path.relative_to(folder) for path in Path(folder).rglob(pattern) if path.is_file())


def copy_store(folder, *models):
    """Some of the committed records, as another machine would have made them."""
    shutil.copytree(ROOT / REFERENCE / "audits", f"{folder}/audits")
    for model in models:
        shutil.copytree(ROOT / REFERENCE / "records/meal" / model, f"{folder}/records/meal/{model}")
    return Path(folder)


def test_the_committed_results_and_tables_follow_from_the_committed_records():
    shutil.copytree(ROOT / REFERENCE, REFERENCE, ignore=shutil.ignore_patterns("*.csv"))
    assert bench("reference") == "reports/reference/index.html\n"
    assert not Path("results/_store").exists()
    for folder in (REFERENCE, Path("reports/reference")):
        assert files(folder) == files(ROOT / folder)
        for name in files(folder, "*.csv"):  # the last digits of a sum depend on the processor
            pd.testing.assert_frame_equal(pd.read_csv(folder / name), pd.read_csv(ROOT / folder / name), obj=str(name))
        for name in [*files(folder, "*.md"), *files(folder, "*.tex")]:
            assert (folder / name).read_text() == (ROOT / folder / name).read_text()
    assert Path("reports/reference/index.html").stat().st_size < 6e6
    page = html.unescape((ROOT / "reports/reference/index.html").read_text())
    assert [limit in page for limit in load_study("cpu").limits] == [True] * 4


def test_the_reference_is_small():
    assert sum((ROOT / REFERENCE / name).stat().st_size for name in files(ROOT / REFERENCE)) < 50e6


def test_records_of_several_folders_are_added_once_and_others_stay_out():
    laptop, cluster = copy_store("laptop", "overlap"), copy_store("cluster", "overlap", "disco")
    wanted = files(cluster)
    stray = Path("records/meal/overlap/seed0-0000000000000000.npz")
    shutil.copy(next(laptop.glob("records/meal/overlap/*")), laptop / stray)
    assert add_records([laptop, cluster]) == len(wanted)
    assert files(REFERENCE) == wanted
    assert all((REFERENCE / name).read_bytes() == (cluster / name).read_bytes() for name in wanted)
    assert add_records([cluster]) == 0
    shutil.copy(laptop / stray, REFERENCE / stray)
    assert unplanned() == [REFERENCE / stray]


@pytest.mark.parametrize("fault", ["damaged", "different prepared data"])
def test_a_folder_with_a_bad_record_adds_nothing(fault):
    store = copy_store("cluster", "overlap", "disco")
    path = next(store.glob("records/meal/disco/*"))
    if fault == "damaged":
        path.write_bytes(path.read_bytes()[:1000])
    else:
        replace(Record.load(path), data_digest="other").save(path)
    with pytest.raises(BenchError, match=fault):
        add_records([store])
    assert not Path("results").exists()


def test_a_data_set_joins_the_leaderboard_once_all_of_its_folds_are_there():
    study = yaml.safe_load((ROOT / "config/leaderboard.yaml").read_text())
    Path("study.yaml").write_text(yaml.safe_dump(study | {"datasets": ["lastfm", "mealrec-h"]}))
    plan = invented("study.yaml", {name: 0.1 + len(name) / 100 for name in Registry().entries}).plan
    plan.store.record(next(job for job in plan.runs if job.split.dataset.name == "mealrec-h")).unlink()
    assert bench("reference", plan.store.root).endswith("added\nreports/reference/index.html\n")
    records = [Record.load(path) for path in REFERENCE.glob("records/*/*/*")]
    assert len(records) == len(plan.runs) - 1
    assert {(record.depth, *record.ranks) for record in records} == {(20, "test")}
    board = pd.read_csv(REFERENCE / "leaderboard.csv")
    assert set(zip(board.dataset, board.split, strict=True)) == {("lastfm", "pooled")}
    assert board.place.notna().all()
    page = Path("reports/reference/index.html").read_text()
    assert re.findall(r"<h1>.*<span>(.*)</span>", page) == ["leaderboard", "reproduction"]
    assert re.search(r"not finished: [^<]*MealRec.H", page)
    links = set(re.findall(r'<a download="[^"]*" href="([^"]*)"', page))
    assert {"leaderboard/tables/users.csv", "tables/datasets.csv", "../../results/reference/pairs.csv"} <= links
    assert all(Path("reports/reference", link).is_file() for link in links)


def test_outside_a_checkout_the_command_says_so():
    assert "top of a checkout" in bench("reference", status=2)


def test_a_plug_in_alone_is_trained_and_is_tested_against_the_reference(mirror):
    config = {
        "reuse": ROOT / REFERENCE,
        "plugins": EXAMPLE,
        "focus": "two-tower",
        "datasets": "[meal]",
        "models": "[two-tower,disco,overlap]",
        "seeds": "[0,1]",
        "tuning": "[]",
    }
    bench("reproduce", "cpu", "--cores", "2", "--config", *(f"{key}={value}" for key, value in config.items()))
    assert [path.name for path in Path("results/_store/records/meal").iterdir()] == ["two-tower"]
    tests = pd.read_csv("results/cpu/significance.csv").query("model == 'two-tower'")
    assert set(tests.against) == {"disco", "overlap"}
    assert tests.p_holm.between(0, 1).all()


def test_the_command_of_the_readme_trains_a_plug_in_alone_and_gives_it_a_place(mirror):
    (block,) = re.findall(r"```sh\n([^`]*plugins=[^`]*)```", (ROOT / "README.md").read_text())
    program, *arguments = shlex.split(block.replace("\\\n", ""))
    Path("results").mkdir()
    for folder in ("workflow", "config", "examples", REFERENCE):
        Path(folder).symlink_to(ROOT / folder)
    bench(*arguments, program=BIN / program)
    made = files("results/_store/records/lastfm", "*.npz")
    assert [path.parent.name for path in made] == ["two-tower"] * (10 + 5)  # trials and folds
    assert not Path("results/_store/factors").exists()
    headline = "dataset == 'lastfm' and metric == 'recall' and k == 20"
    mine, committed = (
        pd.read_csv(f"{folder}/leaderboard.csv", index_col="model").query(headline)
        for folder in ("results/mine", REFERENCE)
    )
    pd.testing.assert_series_equal(mine.value.drop("two-tower"), committed.value)
    assert mine.place["two-tower"] < mine.place["random"]

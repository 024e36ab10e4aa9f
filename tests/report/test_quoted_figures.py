"""The results that the README and the findings page quote are those of the committed records."""

import re
from itertools import accumulate

import pandas as pd
import pytest
from helpers import ROOT

from bench.catalog import builtin_datasets, find_dataset
from bench.evaluation.task import Task
from bench.models.registry import Registry

DATASETS = {spec.title: spec for spec in map(find_dataset, builtin_datasets())}
MODELS = {entry.title: entry for entry in Registry().entries.values()}
DATASETS_ON_THE_BOARD = ("youshu", "mealrec-h", "citeulike", "amazon-scientific", "lastfm")
FINDINGS = ROOT / "docs/findings.md"
TABLE, LINK, TARGET = r"\n\| Model \|.*\n(?:\|.*\n)+", r"\[([^]]+)\]\[([\w-]+)\]", r'\[([\w-]+)\]: (\S+) "(.+)"'


def split_line(line):
    return [cell.strip() for cell in line.split("|")[1:-1]]


def cells(text):
    """(row's title, column's title, cell) of each table whose first column is `Model`."""
    for table in re.findall(TABLE, text):
        header, _, *rows = map(split_line, table.strip().splitlines())
        for title, *values in rows:
            yield from ((title, column, value) for column, value in zip(header[1:], values, strict=True))


def expected(metrics, published, title, column):
    """A column holds a data set's headline recall. `published` or `cold` may follow its title."""
    dataset_title, _, kind = column.partition(", ")
    dataset, entry = DATASETS[dataset_title], MODELS[title]
    k = Task.of_papers(dataset.config.cold).select.k
    own = f"dataset == '{dataset.name}' and model == '{entry.name}' and metric == 'recall' and k == {k}"
    if kind == "published":
        return "".join(f"{value:.4f}" for value in published.query(own).value[:1])
    reproduced = metrics[~metrics.split.str.startswith("fold-")]
    values = reproduced.query(f"{own} and variant == 'main' and candidates == '{kind or 'all'}'").value
    if values.empty:
        return "not run"
    assert len(values) == (1 if entry.model.deterministic else 5), f"{title} lacks seeds on {column}"
    return f"{values.mean():.4f}" + (f" ± {values.std():.4f}" if len(values) > 1 else "")


def test_tables_hold_the_means_over_all_seeds():
    files = pd.read_csv(ROOT / "results/reference/metrics.csv"), pd.read_csv(ROOT / "config/published.csv")
    shown = {(title, column): value for title, column, value in cells((ROOT / "docs/findings.md").read_text())}
    assert shown
    assert shown == {place: expected(*files, *place) for place in shown}


def linked_cells(path, where):
    """The values in a Markdown table of the report. `where` has the first cells of their rows, and their column."""
    row, column = where.split(": ")
    header, _, *rows = map(split_line, re.findall(r"^\|.*", path.read_text(), re.MULTILINE))
    found = (line[header.index(column)] for line in rows if row in accumulate(line, "{}, {}".format))
    return {re.sub(r" ±.*|[*†‡]|</?u>", "", cell).strip() for cell in found}


@pytest.mark.parametrize("page", [ROOT / "README.md", ROOT / "docs/findings.md"], ids=lambda page: page.name)
def test_a_linked_figure_is_the_value_of_its_cell(page):
    targets = {name: rest for name, *rest in re.findall(TARGET, page.read_text())}
    links = re.findall(LINK, page.read_text())
    assert {name for _, name in links} == set(targets) != set()
    for figure, name in links:
        path, where = targets[name]
        assert linked_cells(page.parent / path, where) == {figure.removesuffix("%")}, name


@pytest.mark.parametrize(("page", "section"), [("README.md", "## Results"), ("docs/findings.md", "")])
def test_every_figure_is_in_a_checked_table_or_is_linked(page, section):
    text = (ROOT / page).read_text()
    text = text.split(section)[1].split("\n## ")[0] if section else text
    prose = re.sub(f"{TARGET}|{LINK}|95% interval", "", text if section else re.sub(TABLE, "", text))
    assert re.findall(r"\d+\.\d+|\d+ ?%", prose) == []


def leaderboard_rows(name, dataset):
    """Those of Recall@20 among cold targets. Where users are cold, the only view is `all`."""
    view = "all" if dataset == "lastfm" else "cold"
    own = f"dataset == '{dataset}' and candidates == '{view}' and metric == 'recall' and k == 20"
    return pd.read_csv(ROOT / f"results/reference/{name}.csv").query(f"{own} and split.str.match('pooled|fold')")


def significant_leads(dataset):
    return leaderboard_rows("pairs", dataset).query("split == 'pooled' and significant and gap > 0")


def test_the_counts_on_the_leaderboard_are_those_of_its_tables():
    knn = {
        name: leaderboard_rows("leaderboard", name).query("model == 'knn'").iloc[0] for name in DATASETS_ON_THE_BOARD
    }
    pairs = [leaderboard_rows("pairs", name) for name in ("youshu", "citeulike")]
    claims = [
        "in place {place} there, with a range of {place_best} to {place_worst}".format(**knn["youshu"]),
        "KNN's range is {place_best} to {place_worst}".format(**knn["citeulike"]),
        *(f"{own.significant.sum()} of {own.q_value.count()} pairs" for own in pairs),
        f"KNN is significantly above {(significant_leads('amazon-scientific').model == 'knn').sum()} models",
        f"significantly above {(significant_leads('mealrec-h').model == 'disco').sum()} models on MealRec+H",
    ]
    for dataset in DATASETS_ON_THE_BOARD:
        board = leaderboard_rows("leaderboard", dataset).query("split == 'pooled'")
        tuning = list(cells((ROOT / f"reports/reference/leaderboard/tables/tuning-{dataset}.md").read_text()))
        tuned, at_edge = {title for title, *_ in tuning}, {title for title, _, value in tuning if "(edge)" in value}
        claims += [
            f"| {len(board)} | [{board.set_index('model').value['coldstack']:.4f}]",
            f"{(significant_leads(dataset).model == 'coldstack').sum()} of the other {len(board) - 1} ",
            f"[{len(at_edge)} of the {len(tuned)} tuned models]",
        ]
    text = " ".join((ROOT / "docs/findings.md").read_text().split())
    assert [claim for claim in claims if f" {claim}" not in text] == []


def test_the_headlines_are_stated_exactly_while_they_hold():
    """A rival may beat any model. The docs must then say so, and this test must not stand in the way."""
    models, stated = Registry().entries, " ".join(((ROOT / "README.md").read_text() + FINDINGS.read_text()).split())
    simple_leads, above_all, every_fold = [], [], []
    for dataset in DATASETS_ON_THE_BOARD:
        board, leads = leaderboard_rows("leaderboard", dataset).set_index("model"), significant_leads(dataset)
        simple = next(name for name in board.index if name == "knn" or models[name].model.reference)
        simple_leads.append(set(leads[leads.against == simple].model) <= {"coldstack"})
        above_all.append(board.place_worst["coldstack"] == 1)
        folds = leaderboard_rows("metrics", dataset).query("model in @board.index")
        every_fold.append(set(folds.loc[folds.groupby("split").value.idxmax()].model) == {"coldstack"})
    facts = {
        "No published model is significantly above the best simple method": all(simple_leads),
        "ColdStack is significantly above every other model": all(above_all),
        "ColdStack has the highest mean in every fold": all(every_fold),
    }
    assert {claim: claim in stated for claim in facts} == facts

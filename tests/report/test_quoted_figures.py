"""The results that the README and the findings page quote are those of the committed records."""

import re

import pandas as pd
import pytest
from helpers import ROOT

from bench.data.catalog import builtin_datasets, find_dataset
from bench.evaluation.task import Task
from bench.models.registry import Registry

PAGES = ["README.md", "docs/findings.md"]
DATASETS = {spec.title: spec for spec in map(find_dataset, builtin_datasets())}
MODELS = {entry.title: entry for entry in Registry().entries.values()}


def cells(text):
    """(row's title, column's title, cell) of each table whose first column is `Model`."""
    for table in re.findall(r"^\| Model \|.*\n(?:\|.*\n)+", text, re.MULTILINE):
        header, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in table.splitlines())
        for title, *values in rows:
            yield from ((title, column, value) for column, value in zip(header[1:], values, strict=True))


def expected(metrics, published, title, column):
    """A column holds a data set's headline recall. `published`, `cold` or a sweep's point may follow its title."""
    dataset_title, _, kind = column.partition(", ")
    dataset, entry = DATASETS[dataset_title], MODELS[title]
    k = Task.of_papers(dataset.config.cold).select.k
    own = f"dataset == '{dataset.name}' and model == '{entry.name}' and metric == 'recall' and k == {k}"
    if kind == "published":
        return "".join(f"{value:.4f}" for value in published.query(own).value[:1])
    variant, candidates = (kind, "all") if "=" in kind else ("main", kind or "all")
    values = metrics.query(f"{own} and variant == '{variant}' and candidates == '{candidates}'").value
    if values.empty:
        return "not run"
    assert len(values) == (1 if entry.model.deterministic else 5), f"{title} lacks seeds on {column}"
    return f"{values.mean():.4f}" + (f" ± {values.std():.4f}" if len(values) > 1 else "")


@pytest.mark.parametrize("page", PAGES)
def test_tables_hold_the_means_over_all_seeds(page):
    files = pd.read_csv(ROOT / "results/reference/metrics.csv"), pd.read_csv(ROOT / "config/published.csv")
    shown = {(title, column): value for title, column, value in cells((ROOT / page).read_text())}
    assert shown
    assert shown == {place: expected(*files, *place) for place in shown}


@pytest.mark.parametrize("page", PAGES)
def test_each_figure_stands_in_a_table_of_the_report(page):
    figure = re.compile(r"\b0\.\d{3,4}\b")
    tables = "".join(path.read_text() for path in (ROOT / "reports/reference/tables").glob("*.md"))
    quoted = set(figure.findall((ROOT / page).read_text()))
    assert quoted
    assert quoted - set(figure.findall(tables)) == set()

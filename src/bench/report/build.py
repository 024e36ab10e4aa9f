"""Writes `reports/<study>/`."""

from pathlib import Path

from bench.analysis.aggregate import write_results
from bench.analysis.labelling import label_splits
from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.report.commands import STUDY_FILE
from bench.report.contents import Contents
from bench.report.page import render_page
from bench.storage import atomic, write_text
from bench.study.plan import Plan

#: What an earlier report may have left.
_OWN_FILES = (
    *("tables/*.csv", "tables/*.md", "tables/*.tex", "figures/*.svg", "figures/*.pdf"),
    *("paper/table.tex", "paper/references.bib", STUDY_FILE),
)


def write_files(leaderboard: Leaderboard, processes: int = 1) -> Contents:
    """All but the page. Each file is replaced whole, and files of an earlier report that have no place go."""
    contents, folder = Contents(leaderboard, processes), leaderboard.results.plan.report_folder
    files = {folder / name: data for name, data in contents.files.items()}
    for kind in ("tables", "figures"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for path in {path for pattern in _OWN_FILES for path in folder.glob(pattern)} - files.keys():
        path.unlink()
    for path, data in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(data)
    return contents


def build_report(leaderboard: Leaderboard, processes: int = 1) -> Path:
    """Returns the page's path."""
    page = leaderboard.results.plan.report_folder / "index.html"
    write_text(page, render_page(write_files(leaderboard, processes)))
    return page


def build_all(plan: Plan, *, fetch: bool = False) -> Path:
    """Results and report, from the records that exist. With `fetch`, data is downloaded where a test needs it."""
    label_splits(plan, fetch=fetch)
    leaderboard = Leaderboard(Results(plan))
    write_results(leaderboard)
    return build_report(leaderboard)

"""Writes a report's folder from a result set."""

from pathlib import Path

from bench.report.contents import Contents
from bench.report.page import render_page
from bench.results.result_set import STUDY_FILE, ResultSet
from bench.storage import atomic, write_text

#: What an earlier report may have left.
_OWN_FILES = (
    *("tables/*.csv", "tables/*.md", "tables/*.tex", "figures/*.svg", "figures/*.pdf"),
    *("paper/table.tex", "paper/references.bib", STUDY_FILE),
)


def write_files(results: ResultSet, folder: Path, processes: int = 1) -> Contents:
    """Write all of a report but its page, and delete the files of an earlier report that this one does not have."""
    contents = Contents(results, processes)
    files = {folder / name: data for name, data in contents.files.items()}
    for kind in ("tables", "figures"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
    for path in {path for pattern in _OWN_FILES for path in folder.glob(pattern)} - files.keys():
        path.unlink()
    for path, data in files.items():
        with atomic(path) as scratch:
            scratch.write_bytes(data)
    return contents


def build_report(results: ResultSet, folder: Path, tables: Path, processes: int = 1) -> Path:
    """Write a report, and return its page's path. The page also holds the result set's CSV files, from `tables`."""
    write_text(folder / "index.html", render_page(write_files(results, folder, processes), tables))
    return folder / "index.html"

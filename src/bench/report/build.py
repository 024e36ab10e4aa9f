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
    """All but the page. Each file is replaced whole, and files of an earlier report that have no place go."""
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
    """`tables` is the folder of the result set's CSV files, which the page holds too. Returns the page's path."""
    write_text(folder / "index.html", render_page(write_files(results, folder, processes), tables))
    return folder / "index.html"

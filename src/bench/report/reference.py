"""The tables and the report of the published results, from their packs alone."""

import os
from pathlib import Path

from bench.report.build import write_files
from bench.report.page import Shown, render_joint_page
from bench.results.published import REFERENCE, REPORTS, layouts, open_published
from bench.results.tables import write_tables
from bench.storage import write_text

_PURPOSES = {
    "leaderboard": (
        "Which model is best? All have the same folds and tuning budget, but several published models are handicapped, "
        "so their gaps to the simple methods are partly our doing."
    ),
    "reproduction": "Are the papers reproduced? With one split and unequal tuning, these runs settle no order.",
}


def rebuild() -> Path:
    """Write the tables and the report of every published study, and return the path of their joint page."""
    studies = {
        name: own for name, layout in layouts(REFERENCE).items() if (own := open_published(REFERENCE, layout)).rows
    }
    write_tables(REFERENCE, list(studies.values()))
    shown = [
        Shown(_PURPOSES[name], REPORTS[name], write_files(results, REPORTS[name], os.cpu_count() or 1))
        for name, results in studies.items()
    ]
    page = REPORTS["reproduction"] / "index.html"
    write_text(page, render_joint_page(shown, page.parent, REFERENCE))
    return page

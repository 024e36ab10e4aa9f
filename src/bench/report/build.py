"""Gathers a study's tables, figures and findings, and writes `reports/<study>/`."""

import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from bench.analysis.aggregate import write_results
from bench.analysis.labelling import label_splits
from bench.analysis.published import Check, check_published
from bench.analysis.results import Results
from bench.analysis.significance import Comparisons, compare_all, families
from bench.errors import BenchError
from bench.report import comparison_tables, dataset_figures, detail_tables, experiment_figures
from bench.report.figure import Figure, style
from bench.report.findings import Finding, findings
from bench.report.page import render_page
from bench.report.table import Table
from bench.report.titles import track_slug, track_title
from bench.storage import atomic, write_text
from bench.study.grid import Grid
from bench.study.plan import Plan
from bench.study.tracks import Track


@dataclass
class Section:
    anchor: str
    title: str
    items: list[Table | Figure | str] = field(default_factory=list)
    folded: list[Table] = field(default_factory=list)
    """Tables that the page shows on request."""
    findings: list[Finding] = field(default_factory=list)


#: Filled in the forks of `_sections` alone.
_MAKERS: list[Callable[[], Section]] = []


def _experiment_section(results: Results, grid: Grid, comparisons: Comparisons) -> Section:
    section = Section(f"experiment-{grid.experiment.name}", comparison_tables.experiment_title(grid))
    tables = dict(comparison_tables.comparison_tables(results, grid, comparisons))
    leading = [pick(track).candidates for pick in (results.headline, results.deciding) for track in grid.shown_tracks]
    section.items += [
        *(tables.pop(view) for view in dict.fromkeys(leading) if view in tables),
        *comparison_tables.order_tables(results, grid),
        *comparison_tables.sweep_tables(results, grid),
    ]
    section.folded += tables.values()
    for draw in (
        experiment_figures.bars,
        experiment_figures.critical_difference,
        experiment_figures.stability,
        experiment_figures.sweeps,
    ):
        section.items += draw(results, grid)
    return section


def _dataset_section(results: Results, track: Track, comparisons: Comparisons, checks: list[Check]) -> Section:
    about, title, rows = track.dataset.config.about, track_title(track), results.on(track)
    section = Section(
        f"data-{track_slug(results, track)}", title, findings=findings(results, track, comparisons, checks)
    )
    section.items += filter(None, [about.credit and f"Source: {about.credit}.", about.note])
    focuses = {focus: others for focus, others in families(results).items() if focus in rows}
    section.items += [comparison_tables.gap_table(results, track, *family, comparisons) for family in focuses.items()]
    if own := [check for check in checks if check.row in rows]:
        section.items.append(
            detail_tables.published_table(
                f"published-{track_slug(results, track)}", f"{title}: published against measured", own
            )
        )
    section.items += dataset_figures.seed_spread(results, track)
    section.items += dataset_figures.validation_curves(results, track)
    section.items += dataset_figures.recall_by_k(results, track, list(focuses))
    section.items += dataset_figures.accuracy_against_time(results, track)
    section.folded.append(detail_tables.cost_table(results, track))
    for tables in (detail_tables.group_tables, detail_tables.tuning_tables, detail_tables.audit_tables):
        section.folded += tables(results, track)
    return section


def _inherit(makers: list[Callable[[], Section]]) -> None:
    _MAKERS[:] = makers


def _make(number: int) -> Section:
    return _MAKERS[number]()


def _sections(makers: list[Callable[[], Section]], processes: int) -> list[Section]:
    """Drawing figures is most of a report's time. Forks inherit the results, and send back only their sections."""
    if processes == 1 or sys.platform != "linux":
        return [make() for make in makers]
    with ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _inherit, (makers,)) as pool:
        return list(pool.map(_make, range(len(makers))))


def build_report(results: Results, processes: int = 1) -> Path:
    """Returns the page's path. Each file is replaced whole, and files of an earlier report that have no place go."""
    comparisons, checks, grids = compare_all(results), check_published(results), results.plan.grids
    makers: list[Callable[[], Section]] = [
        *(partial(_experiment_section, results, grid, comparisons) for grid in grids),
        *(partial(_dataset_section, results, track, comparisons, checks) for track in results.main_tracks),
    ]
    with style():
        sections = _sections(makers, min(processes, len(makers)))
    experiments, datasets = sections[: len(grids)], sections[len(grids) :]
    everything = detail_tables.published_table(
        "published", "Every published value, and whether this study has a comparable run", checks
    )
    overview = Section("data", "Data sets and published values", [detail_tables.dataset_table(results)], [everything])

    files: dict[str, bytes] = {}
    for item in (item for section in [*experiments, *datasets, overview] for item in [*section.items, *section.folded]):
        if isinstance(item, str):
            continue
        forms = {
            f"{'tables' if isinstance(item, Table) else 'figures'}/{item.name}.{end}": data
            for end, data in item.files.items()
        }
        if forms.keys() & files.keys():
            raise BenchError(
                f"two parts of the report would be named '{item.name}'; rename the experiment or the sweep"
            )
        files |= forms
    folder = Path("reports", results.study.study)
    for kind in ("tables", "figures"):
        (folder / kind).mkdir(parents=True, exist_ok=True)
        for path in (folder / kind).iterdir():
            if path.suffix in (".csv", ".md", ".tex", ".svg", ".pdf") and f"{kind}/{path.name}" not in files:
                path.unlink()
    for name, data in files.items():
        with atomic(folder / name) as scratch:
            scratch.write_bytes(data)
    write_text(
        folder / "index.html", render_page(results, experiments=experiments, datasets=datasets, overview=overview)
    )
    return folder / "index.html"


def build_all(plan: Plan, *, fetch: bool = False) -> Path:
    """Results and report, from the records that exist. With `fetch`, data is downloaded where a test needs it."""
    label_splits(plan, fetch=fetch)
    results = Results(plan)
    write_results(results)
    return build_report(results)

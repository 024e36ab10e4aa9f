"""The tables and figures of each experiment and each data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.published import Check
from bench.analysis.results import Results
from bench.report import comparison_tables, dataset_figures, detail_tables, experiment_figures
from bench.report.board_files import board_figure, board_table
from bench.report.board_text import lines
from bench.report.critical_difference import critical_difference, experiment_order
from bench.report.figure import Figure
from bench.report.findings import Finding, findings
from bench.report.published_tables import published_table
from bench.report.scopes import Scope
from bench.report.table import Table
from bench.report.titles import track_slug, track_title
from bench.study.grid import Grid
from bench.study.tracks import Track


@dataclass
class Section:
    anchor: str
    title: str
    items: list[Table | Figure | str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def scope_section(results: Results, scope: Scope) -> Section:
    """The page has a scope's boards in another form, so it only offers these for download."""
    figures = [board_figure(results, scope)] if lines(scope.boards[0]) else []
    return Section(scope.slug, scope.title, [board_table(results, scope), *figures])


def overall_section(scope: Scope) -> Section:
    """The test of an overall order. The section is empty with fewer than three data sets."""
    figures = critical_difference(f"leaderboard-{scope.slug}", scope.title, scope.boards[0].standings)
    return Section(f"order-{scope.slug}", f"{scope.title}: would the order hold on other data?", list(figures))


def experiment_section(leaderboard: Leaderboard, grid: Grid) -> Section:
    results = leaderboard.results
    tables = dict(comparison_tables.comparison_tables(leaderboard, grid))
    leading = [pick(track).candidates for pick in (results.headline, results.deciding) for track in grid.shown_tracks]
    return Section(
        f"experiment-{grid.experiment.name}",
        comparison_tables.experiment_title(grid),
        [
            *(tables[view] for view in dict.fromkeys([*leading, *tables]) if view in tables),
            *comparison_tables.order_tables(leaderboard, grid),
            *comparison_tables.sweep_tables(results, grid),
            *experiment_figures.bars(leaderboard, grid),
            *experiment_order(leaderboard, grid),
            *experiment_figures.stability(results, grid),
            *experiment_figures.sweeps(results, grid),
        ],
    )


def dataset_section(leaderboard: Leaderboard, track: Track, checks: Sequence[Check]) -> Section:
    results, focuses = leaderboard.results, leaderboard.focuses(track)
    about, title, slug = track.dataset.config.about, track_title(track), track_slug(results, track)
    own = [check for check in checks if check.row and check.row.track is track]
    return Section(
        f"data-{slug}",
        title,
        [
            *filter(None, [about.credit and f"Source: {about.credit}.", about.note]),
            *(comparison_tables.gap_table(leaderboard, focus) for focus in focuses),
            *([published_table(f"published-{slug}", f"{title}: published against measured", own)] if own else []),
            *dataset_figures.seed_spread(results, track),
            *dataset_figures.validation_curves(results, track),
            *dataset_figures.recall_by_k(results, track, focuses),
            *dataset_figures.accuracy_against_time(results, track),
            detail_tables.cost_table(results, track),
            *detail_tables.group_tables(results, track),
            *detail_tables.tuning_tables(results, track),
            *detail_tables.audit_tables(results, track),
        ],
        findings(leaderboard, track, checks),
    )


def overview_sections(results: Results, checks: Sequence[Check]) -> list[Section]:
    title = "Every published value, and whether this study has a comparable run"
    return [
        Section("counts", "The sizes of all data sets", [detail_tables.dataset_table(results)]),
        Section("every-published", "Every published value", [published_table("published", title, checks)]),
    ]

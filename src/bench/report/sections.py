"""The tables and figures of each experiment and each data set."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bench.report import comparison_tables, dataset_figures, detail_tables, experiment_figures
from bench.report.board_files import board_figure, board_table
from bench.report.claims import Check
from bench.report.critical_difference import critical_difference, experiment_order
from bench.report.figure import Figure
from bench.report.findings import Finding, findings
from bench.report.published_tables import published_table
from bench.report.table import Table
from bench.report.tabs import Tab
from bench.report.titles import track_slug, track_title
from bench.results.experiments import Experiment
from bench.results.result_set import ResultSet
from bench.results.rows import Track


@dataclass
class Section:
    anchor: str
    title: str
    items: list[Table | Figure | str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


def tab_section(results: ResultSet, tab: Tab) -> Section:
    """The page has a tab's boards in another form, so it only offers these for download."""
    figures = [board_figure(results, tab)] if tab.boards[0].placings else []
    return Section(tab.slug, tab.title, [board_table(results, tab), *figures])


def overall_section(tab: Tab) -> Section:
    """The test of an overall order. The section is empty with fewer than three data sets."""
    figures = critical_difference(f"leaderboard-{tab.slug}", tab.title, tab.boards[0].parts)
    return Section(f"order-{tab.slug}", f"{tab.title}: would the order hold on other data?", list(figures))


def experiment_section(results: ResultSet, experiment: Experiment) -> Section:
    tables = dict(comparison_tables.comparison_tables(results, experiment))
    tracks = results.compared_on(experiment)
    leading = [measure.candidates for measure in [*(own.headline for own in tracks), *(own.deciding for own in tracks)]]
    return Section(
        f"experiment-{experiment.name}",
        experiment.heading,
        [
            *(tables[view] for view in dict.fromkeys([*leading, *tables]) if view in tables),
            *comparison_tables.order_tables(results, experiment),
            *comparison_tables.sweep_tables(results, experiment),
            *experiment_figures.bars(results, experiment),
            *experiment_order(results, experiment),
            *experiment_figures.stability(results, experiment),
            *experiment_figures.sweeps(results, experiment),
        ],
    )


def dataset_section(results: ResultSet, track: Track, checks: Sequence[Check]) -> Section:
    focuses = results.focuses(track)
    about, title, slug = track.split, track_title(track), track_slug(results, track)
    own = [check for check in checks if check.row and check.row.track is track]
    return Section(
        f"data-{slug}",
        title,
        [
            *filter(None, [about.credit and f"Source: {about.credit}.", about.note]),
            *(comparison_tables.gap_table(results, focus) for focus in focuses),
            *([published_table(f"published-{slug}", f"{title}: published against measured", own)] if own else []),
            *dataset_figures.seed_spread(results, track),
            *dataset_figures.validation_curves(results, track),
            *dataset_figures.recall_by_k(results, track, focuses),
            detail_tables.cost_table(results, track),
            *detail_tables.group_tables(results, track),
            *detail_tables.tuning_tables(results, track),
            *detail_tables.audit_tables(results, track),
        ],
        findings(results, track, checks),
    )


def overview_sections(results: ResultSet, checks: Sequence[Check]) -> list[Section]:
    title = "Every published value, and whether this study has a comparable run"
    return [
        Section("counts", "The sizes of all data sets", [detail_tables.dataset_table(results)]),
        Section("every-published", "Every published value", [published_table("published", title, checks)]),
    ]

"""The papers' kind of table: models by data sets and metrics."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, get_args

from scipy.stats import kendalltau

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.analysis.rows import Row, by_score
from bench.evaluation.task import Measure, View
from bench.report.table import Column, Table, Value, interval, number, p_value
from bench.report.titles import NDCG_HITS, is_papers_view, measure_title, run_unit, track_slug, track_title, view_words
from bench.report.values import model, score, score_column, setting
from bench.study.grid import Cell, Grid
from bench.study.tracks import Track

_GAIN = (
    "Gain is the percentage by which the mean of {focus} lies above the highest mean of a reference model, or of a "
    "baseline, which is any other model. It is no test."
)


def part_note(results: Results, tracks: Iterable[Track], *, deviations: bool = True) -> str:
    units = " or ".join(dict.fromkeys(f"{run_unit(track)}s" for track in tracks))
    return f"{results.part.capitalize()} values: mean{' ± standard deviation' * deviations} over {units}."


def two_measures(results: Results, track: Track, view: View | None = None) -> list[Measure]:
    """For small tables and figures: the headline, and one other metric at its K."""
    first = results.headline(track)
    first = first._replace(candidates=view or first.candidates)
    second = next(metric for metric in (*track.task.metrics, "ndcg", "recall") if metric != first.metric)
    return [first, first._replace(metric=second)]


@dataclass(frozen=True)
class _Series:
    """One column: a measure on a track."""

    track: Track
    measure: Measure
    rows: dict[str, Row]
    focus: Row | None

    def improvement(self, *, reference: bool) -> Value:
        rivals = by_score(
            (r for r in self.rows.values() if r is not self.focus and r.cell.reference == reference), self.measure
        )
        own, best = (
            self.focus.mean(self.measure) if self.focus else None,
            rivals[0].mean(self.measure) if rivals else None,
        )
        return number(100 * (own / best - 1) if own is not None and best else None, "+.1f")


def _measures(results: Results, grid: Grid, track: Track, view: View) -> list[Measure]:
    """The columns of one track. Unless the experiment names its metrics or Ks, a wide table has only some."""
    task, experiment = grid.task_on(track), grid.experiment
    headline = results.headline(track)
    if not results.has_view(track, view) or (
        view not in ("all", headline.candidates) and track.split.holdout == "pairs"
    ):
        return []
    if (experiment.ablation or len(experiment.split_seeds) > 1) and not (experiment.metrics or experiment.ks):
        return two_measures(results, track, view)
    ks = task.ks if task.ranks_targets or experiment.ks else [headline.k]
    return [Measure(view, metric, k) for metric in task.metrics for k in ks]


def experiment_title(grid: Grid) -> str:
    return grid.experiment.title or grid.experiment.name


def comparison_tables(leaderboard: Leaderboard, grid: Grid) -> Iterator[tuple[View, Table]]:
    """One for each view that a track has."""
    results = leaderboard.results
    for view in get_args(View):
        series = []
        for track in grid.shown_tracks:
            rows = {row.name: row for row in results.of(grid, track)}
            focus = rows.get(grid.focus or "")
            series += [_Series(track, measure, rows, focus) for measure in _measures(results, grid, track, view)]
        if not series:
            continue
        known = {name: row for one in series for name, row in one.rows.items()}
        names = sorted(known, key=lambda name: known[name].cell.reference and name != grid.focus)
        columns = [
            score_column(leaderboard.standing(one.track, one.measure), list(map(one.rows.get, names)), one.focus)
            for one in series
        ]
        table = Table(
            grid.experiment.name + f"-{view}" * (view != "all"),
            experiment_title(grid) + _view_title(view, [one.track for one in series]),
            [Column("Model"), *(Column(str(one.measure), track_title(one.track)) for one in series)],
            [[model(known[name]), *values] for name, *values in zip(names, *columns, strict=True)],
            notes=table_notes(results, [(one.measure, list(one.rows.values())) for one in series]),
        )
        for reference, rival in ((False, "baseline"), (True, "reference")) if not grid.experiment.ablation else ():
            gains = [one.improvement(reference=reference) for one in series]
            if any(gain.number is not None for gain in gains):
                table.footer.append([Value(f"Gain on best {rival}, %"), *gains])
        if table.footer:
            table.notes.insert(1, _GAIN.format(focus=known[str(grid.focus)].title))
        yield view, table


def _view_title(view: View, tracks: Sequence[Track]) -> str:
    if view != "all":
        return f", over {view} candidates only"
    if any(is_papers_view(track, view) for track in tracks):
        return ", in the paper's view"
    return ", over all candidates" * any(track.task.ranks_targets for track in tracks)


def table_notes(
    results: Results, columns: Sequence[tuple[Measure, Sequence[Row]]], *, deviations: bool = True
) -> list[str]:
    """For a table whose columns each hold a measure of some rows. The first note says what the values are."""
    rows = list(dict.fromkeys(row for _, own in columns for row in own))
    tracks = list(dict.fromkeys(row.track for row in rows))
    notes = [f"{part_note(results, tracks, deviations=deviations)} The best is bold and the second underlined."]
    over_all = (row.track for measure, own in columns for row in own if measure.candidates == "all")
    if gameable := [track for track in over_all if track.only_cold_positives]:
        kinds = " or ".join(dict.fromkeys(track.task.kind for track in gameable))
        notes.append(
            f"All {kinds} are ranked, and on a cold split every positive is cold. So a model gains just by pushing "
            "warm ones down: this view compares with papers, and names no winner."
        )
    if any(not row.cell.deterministic and len(row.records) == 1 for row in rows):
        notes.append("A trained model with one seed has no deviation and is not tested.")
    if any(measure.metric == "ndcg_hits" for measure, _ in columns):
        notes.append(NDCG_HITS)
    for track in tracks:
        origins: dict[str, list[str]] = {}
        for row in rows:
            if row.track is track and row.records and (row.cell.trials or row.cell.official):
                origins.setdefault(row.cell.origin, []).append(row.title)
        if origins:
            listed = " ".join(f"{origin}: {'; '.join(titles)}." for origin, titles in origins.items())
            notes.append(f"Settings on {track_title(track)}. {listed}")
        if (audit := results.audits.get(track.split.key)) and audit.leaks:
            notes.append(f"Leak in {track_title(track)}: {' '.join(audit.leaks)}")
    return notes


def order_tables(leaderboard: Leaderboard, grid: Grid) -> Iterator[Table]:
    """For each data set with several splits: whether the order of the models holds.

    It does only if it is the same on each split, and the pooled test tells each model from the next.
    """
    results = leaderboard.results
    for pool in (track for track in grid.shown_tracks if track.members):
        splits, measure = pool.members, results.headline(pool)
        ranked = [by_score(results.of(grid, track), measure) for track in splits]
        means = [{row.name: row.run_means(measure).mean() for row in rows} for rows in ranked]
        common = [row for row in ranked[0] if all(row.name in other for other in means)]
        if len(common) < 2:
            continue
        places = [[1 + sum(one[b.name] > one[a.name] for b in common) for a in common] for one in means]
        taus = [
            kendalltau(places[0], other).statistic if len(set(other)) > 1 < len(set(places[0])) else None
            for other in places
        ]
        pooled, named = leaderboard.standing(pool, measure), {row.name: row for row in results.on(pool)}
        steps = [pooled.above(named[first.name], named[second.name]) for first, second in pairwise(common)]
        same = all(other == places[0] for other in places)
        outcome = "changes" if not same else "holds" if all(steps) else "is the same, but not certain,"
        note = f"Of the {len(steps)} gaps between a model and the next, the pooled test finds {sum(steps)} significant."
        if grid.experiment.ablation:
            note += " An ablation is tested against its full model alone."
        yield Table(
            f"{grid.experiment.name}-order-{pool.dataset.name}",
            f"{pool.dataset.title}: the order by {measure_title(pool, measure)} {outcome} "
            f"over {len(splits)} {run_unit(pool)}s",
            [Column("Model"), *(Column(split.label, "Rank of the mean") for split in splits)],
            [
                [model(row, marked=True), *(number(place, "d") for place in own)]
                for row, *own in zip(common, *places, strict=True)
            ],
            [[Value("Kendall's tau with the first"), *(number(tau, ".2f") for tau in taus)]],
            [note],
        )


def sweep_notes(cells: Iterable[Cell]) -> list[str]:
    """Values that were tuned at one point can put the others at a disadvantage, so the reader must be told."""
    titles = "; ".join(dict.fromkeys(cell.title for cell in cells if cell.tuned_as))
    return [f"Tuned once, and not again at each point, so some points may be too low: {titles}."] if titles else []


def sweep_points(results: Results, grid: Grid, name: str) -> list[tuple[Any, Row]]:
    """Each value of a sweep with its row, on each track that the experiment shows."""
    tracks = [shown for track in grid.tasks for shown in grid.shown(track)]
    found = (
        (value, results.find(track, cell.key.model, cell.key.variant))
        for track in tracks
        for value, cell in grid.sweeps[name]
        if cell.track is track.first
    )
    return [(value, row) for value, row in found if row]


def sweep_tables(results: Results, grid: Grid) -> Iterator[Table]:
    for name in grid.sweeps:
        points = sweep_points(results, grid, name)
        tracks = dict.fromkeys(row.track for _, row in points)
        series = [(track, measure) for track in tracks for measure in two_measures(results, track)]
        lines: dict[tuple[Value, Value], dict[Track, Row]] = {}
        for value, row in points:
            point = Value(str(value), setting(value).number)
            lines.setdefault((Value(row.cell.title, model=row.name), point), {})[row.track] = row
        yield Table(
            f"{grid.experiment.name}-{name}",
            f"{experiment_title(grid)}: by {name}",
            [
                Column("Model"),
                Column(name),
                *(Column(measure_title(track, measure), track_title(track)) for track, measure in series),
            ],
            [[*line, *(score(rows.get(track), measure) for track, measure in series)] for line, rows in lines.items()],
            notes=[part_note(results, tracks), *sweep_notes(row.cell for _, row in points)],
            keys=2,
        )


def gap_table(leaderboard: Leaderboard, focus: Row) -> Table:
    """All models of a data set by their headline value, each with its gap to the focus."""
    results, track, others = leaderboard.results, focus.track, leaderboard.rivals[focus]
    measure, rows = results.headline(track), []
    ranked = by_score([focus, *others], measure)
    for row in ranked + [row for row in [focus, *others] if row not in ranked]:
        figures = [Value("")] * 6
        if test := leaderboard.standing(track, measure).tests.get((focus, row)):
            gap = test.gap
            figures = [number(gap.gap, "+.4f"), interval((gap.low, gap.high), "+.4f"), number(gap.effect_size, "+.2f")]
            figures += [*map(p_value, test.corrected), Value("") if track.members else p_value(gap.p_seeds)]
        rows.append([model(row), score(row, measure), *figures])
    labels = ["Mean", "95% interval", "Effect size", "q", "Holm's p", "p, seeds alone"]
    return Table(
        f"gaps-{track_slug(results, track)}-{focus.name}",
        f"{track_title(track)}: {focus.title} against every other model{view_words(track, measure.candidates)}",
        [Column("Model"), Column(str(measure)), *(Column(label, f"The lead of {focus.title}") for label in labels)],
        rows,
        notes=[
            f"{part_note(results, [track])} Intervals cover {run_unit(track)}s, users and targets. "
            "They are not corrected for multiple tests. The q-value is, and a gap is significant if it is below 0.05."
        ],
    )

"""One table for a paper on the user's own model, with the BibTeX of all that it names."""

from dataclasses import dataclass, replace

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.evaluation.task import Measure
from bench.report.citations import Bibliography
from bench.report.comparison_tables import table_notes, two_measures
from bench.report.latex import PACKAGES, one_float
from bench.report.table import Column, Table, Value
from bench.report.titles import counted, track_title, view_words
from bench.report.values import score_column
from bench.study.config import PaperTable
from bench.study.tracks import Track

#: A table with more columns of values leaves out the deviations, and spans both columns of a page.
_NARROW = 4


@dataclass(frozen=True)
class Paper:
    table: Table
    files: dict[str, bytes]
    """By name."""
    uncited: list[str]
    """The titles of what has no BibTeX entry."""


def own_model(results: Results) -> str | None:
    """The study's `focus`; else a plug-in, or else outside lists, of which an experiment's focus comes first."""
    plan = results.plan
    named = [row.name for row in results.rows.values() if row.variant == "main"]
    focuses = [grid.focus for grid in plan.grids if grid.focus in named]
    plugins = [name for name in named if name not in plan.study.outside and plan.registry[name].plugin]
    own = [*plugins, *(name for name in named if name in plan.study.outside)]
    choices = [plan.study.focus, *(name for name in focuses if name in own), *own]
    choices += focuses if plan.study.paper_table else []
    return next((name for name in choices if name in named), None)


def _measures(results: Results, track: Track, asked: PaperTable) -> list[Measure]:
    """By default, the metrics and Ks that the track's experiments name; else two metrics at the deciding K."""
    deciding = results.deciding(track)
    experiments = [grid.experiment for grid in results.plan.grids if track in grid.tasks]
    views = [view for view in asked.candidates if results.has_view(track, view)] or [deciding.candidates]
    metrics = asked.metrics or [metric for experiment in experiments for metric in experiment.metrics]
    metrics = metrics or [measure.metric for measure in two_measures(results, track)]
    ks = asked.ks or sorted({k for experiment in experiments for k in experiment.ks}) or [deciding.k]
    return list(dict.fromkeys(Measure(view, metric, k) for view in views for metric in metrics for k in ks))


def _rows(results: Results, track: Track, own: str) -> dict[str, Row]:
    """By name, without the ablations of other models."""
    grids = [g for g in results.plan.grids if track in g.tasks and (not g.experiment.ablation or g.focus == own)]
    return {row.name: row for grid in grids for row in results.of(grid, track)}


def paper(leaderboard: Leaderboard) -> Paper | None:
    """None for a study with no model of the user's, unless it has the key `paper_table`."""
    results = leaderboard.results
    if (own := own_model(results)) is None:
        return None
    asked, entries = results.study.paper_table or PaperTable(), results.plan.registry.entries
    tracks = {track: rows for track in results.main_tracks if own in (rows := _rows(results, track, own))}
    if not tracks:
        return None
    known = {name: row for rows in tracks.values() for name, row in rows.items()}
    kin = {name for name in known if name in entries and own in (layer.name for layer in entries[name].lineage)}
    names = sorted(known, key=lambda name: (name == own, name in kin, not known[name].cell.reference))
    series = [(track, measure) for track in tracks for measure in _measures(results, track, asked)]
    columns = [
        score_column(leaderboard.standing(track, measure), list(map(tracks[track].get, names)), tracks[track][own])
        for track, measure in series
    ]
    views = {track: dict.fromkeys(m.candidates for t, m in series if t is track) for track in tracks}
    groups = [track_title(track) + f", {m.candidates}" * (len(views[track]) > 1) for track, m in series]
    wide = len(series) > _NARROW
    notes = table_notes(results, [(measure, list(tracks[t].values())) for t, measure in series], deviations=not wide)
    where = dict.fromkeys(view_words(track, view).strip() for track in tracks for view in views[track])
    caption = (
        f"{known[own].title} against {counted(len(names) - 1, 'other model')}: {results.part} accuracy"
        f"{' ' * any(where)}{' and '.join(filter(None, where))}."
    )
    table = Table(
        "paper",
        asked.caption or caption,
        [Column("Model"), *(Column(str(measure), group) for (_, measure), group in zip(series, groups, strict=True))],
        [
            [Value(known[name].title, model=name), *(replace(v, deviation=None) if wide else v for v in values)]
            for name, *values in zip(names, *columns, strict=True)
        ],
        notes=notes,
    )
    bibliography = Bibliography()
    model_keys = {name: bibliography.model(entries[name]) if name in entries else [] for name in names}
    group_keys = {group: bibliography.dataset(track.dataset) for (track, _), group in zip(series, groups, strict=True)}
    text = one_float(
        table,
        [" ".join(table.all_notes)],
        label=asked.label or f"tab:{own}",
        environment="table*" if wide else "table",
        model_keys=model_keys,
        group_keys=group_keys,
    )
    uncited = [known[name].title for name, keys in model_keys.items() if not keys and name not in kin | {own}]
    uncited += [group for group, keys in group_keys.items() if not keys]
    return Paper(
        table, {"table.tex": (PACKAGES + text).encode(), "references.bib": bibliography.text().encode()}, uncited
    )

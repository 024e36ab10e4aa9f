"""One table for a paper on the user's own model, with the BibTeX of all that it names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bench.evaluation.task import Measure
from bench.report.citations import Bibliography
from bench.report.comparison_tables import table_notes, two_measures
from bench.report.latex import PACKAGES, one_float, tabular
from bench.report.table import Column, Table, Value, legend
from bench.report.titles import counted, short_title, view_words
from bench.report.values import score_column
from bench.results.experiments import Experiment, PaperTable
from bench.results.result_set import ResultSet
from bench.results.rows import Row, Track

#: A table with more columns of values spans both columns of a page, with short headings and no deviations.
_NARROW = 4
#: How many lines of several panels fit a page with their notes, and how many of them a panel's head takes.
_MOST_LINES, _HEAD_LINES = 44, 3
_SHORT_NAMES = {"Recall": "R", "NDCG": "N", "Precision": "P"}

#: Some tracks, each with its rows by name.
_Panel = dict[Track, dict[str, Row]]


@dataclass(frozen=True)
class Paper:
    caption: str
    panels: list[Table]
    notes: str
    files: dict[str, bytes]
    """By name."""
    uncited: list[str]
    """The titles of what has no BibTeX entry."""


def own_model(results: ResultSet) -> str | None:
    """The study's `focus`; else a plug-in, or else outside lists, of which an experiment's focus comes first."""
    models = {row.name: row.model for row in results.rows if row.variant == "main"}
    focuses = [experiment.focus for experiment in results.experiments if experiment.focus in models]
    own = [name for name in models if models[name].plugin] + [
        name for name in models if models[name].origin == "outside"
    ]
    choices = [results.layout.focus, *(name for name in focuses if name in own), *own]
    choices += [*focuses, *models] if results.layout.paper_table else []
    return next((name for name in choices if name in models), None)


def _experiments(results: ResultSet, track: Track) -> list[Experiment]:
    return [experiment for experiment in results.experiments if track in results.tracks_of(experiment)]


def _rows(results: ResultSet, track: Track, own: str) -> dict[str, Row]:
    """By name, without the ablations of other models."""
    experiments = [e for e in _experiments(results, track) if not e.ablation or e.focus == own]
    return {row.name: row for experiment in experiments for row in results.table(experiment, track)}


def _models(panel: _Panel) -> dict[str, Row]:
    return {name: row for rows in panel.values() for name, row in rows.items()}


def _panels(whole: _Panel) -> list[_Panel]:
    """Each cold side has its own baselines, and so its own panel, unless that would be too long."""
    by_kind: dict[str, _Panel] = {}
    for track, rows in whole.items():
        by_kind.setdefault(track.task.kind, {})[track] = rows
    panels = list(by_kind.values())
    return panels if sum(len(_models(panel)) + _HEAD_LINES for panel in panels) <= _MOST_LINES else [whole]


def _series(results: ResultSet, panel: _Panel, asked: PaperTable) -> list[tuple[Track, Measure]]:
    """The panel's columns. docs/report.md gives the defaults."""
    found = []
    for track in panel:
        deciding, usual = track.deciding, two_measures(track)[: 1 if len(panel) > _NARROW else 2]
        experiments = _experiments(results, track)
        views = [view for view in asked.candidates if track.has_view(view)] or [deciding.candidates]
        metrics = asked.metrics or [m for own in experiments for m in own.metrics] or [m.metric for m in usual]
        ks = asked.ks or sorted({k for own in experiments for k in own.ks}) or [deciding.k]
        found += [(track, Measure(view, metric, k)) for view in views for metric in metrics for k in ks]
    return list(dict.fromkeys(found))


def _group(results: ResultSet, series: Sequence[tuple[Track, Measure]], track: Track, measure: Measure) -> str:
    views = {own.candidates for other, own in series if other is track}
    return short_title(results, track) + (f", {measure.candidates}" if len(views) > 1 else "")


def _where(track: Track, measure: Measure) -> str:
    return view_words(track, measure.candidates).strip() or f"in lists of {track.task.rank}"


def _short(measure: Measure) -> str:
    name, _, k = str(measure).partition("@")
    return f"{_SHORT_NAMES.get(name, name)}@{k}"


def _kin(results: ResultSet, own: str) -> set[str]:
    """The model and its ablations."""
    return {own, *(row.name for row in results.rows if own in (row.model.base, row.model.ablation_of))}


def _table(results: ResultSet, panel: _Panel, series: list[tuple[Track, Measure]], own: str, wide: bool) -> Table:
    known, kin = _models(panel), _kin(results, own)
    names = sorted(known, key=lambda name: (name == own, name in kin, not known[name].is_simple))
    values = [
        score_column(results.board(track, measure), list(map(panel[track].get, names)), panel[track][own])
        for track, measure in series
    ]
    columns = [Column(_short(m) if wide else str(m), _group(results, series, track, m)) for track, m in series]
    rows = [
        [Value(known[name].title, model=name), *(replace(value, deviation=None) if wide else value for value in line)]
        for name, *line in zip(names, *values, strict=True)
    ]
    return Table("", f"{known[own].title} against the other models", [Column("Model"), *columns], rows)


def paper(results: ResultSet) -> Paper | None:
    """None for a study with no model of the user's, unless it has the key `paper_table`."""
    own, asked = own_model(results) or "", results.layout.paper_table or PaperTable()
    whole = {track: rows for track in results.main_tracks if own in (rows := _rows(results, track, own))}
    if not whole:
        return None
    panels = [(panel, _series(results, panel, asked)) for panel in _panels(whole)]
    series, wide = [column for _, some in panels for column in some], any(len(some) > _NARROW for _, some in panels)
    tables, known = [_table(results, panel, some, own, wide) for panel, some in panels], _models(whole)

    where = " and ".join(dict.fromkeys(_where(track, measure) for track, measure in series))
    others = counted(len(known) - 1, "other model")
    caption = asked.caption or f"{known[own].title} against {others}: {results.part} accuracy {where}."
    first, *more = table_notes(results, [(m, list(whole[track].values())) for track, m in series], deviations=not wide)
    metrics = {str(measure).partition("@")[0] for _, measure in series}
    short = [f"{letter} is {name}." for name, letter in _SHORT_NAMES.items() if wide and name in metrics]
    marks = legend([value for table in tables for row in table.rows for value in row])
    notes = " ".join(filter(None, [first, *short, marks, *more]))

    bibliography = Bibliography()
    models = {name: bibliography.model(row.model) for name, row in known.items()}
    groups = {_group(results, some, t, m): bibliography.dataset(t.split) for _, some in panels for t, m in some}
    text = PACKAGES + one_float(
        [tabular(table, models, groups) for table in tables],
        caption,
        [notes],
        label=asked.label or f"tab:{own}",
        environment="table*" if wide else "table",
    )
    uncited = [known[name].title for name, keys in models.items() if not keys and name not in _kin(results, own)]
    uncited += [group for group, keys in groups.items() if not keys]
    files = {"table.tex": text.encode(), "references.bib": bibliography.text().encode()}
    return Paper(caption, tables, notes, files, uncited)

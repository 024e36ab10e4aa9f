"""The tables behind the comparison: data, cost, groups and tuning."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from bench.evaluation.task import other_side
from bench.report.table import Column, Mark, Table, Value, number
from bench.report.titles import measure_title, run_unit, track_slug, track_title, view_words
from bench.report.values import model, score, setting
from bench.results.record import Record
from bench.results.result_set import ResultSet
from bench.results.rows import Row, Track, by_score
from bench.tuning.sampler import best_trial
from bench.tuning.space import Between, at_edge

_EDGE = Mark("(edge)", "At or near an end of its space, so a better value may lie outside.")
TUNING_COLUMNS = ("Setting", "Space", "Default", "Chosen")


def dataset_table(results: ResultSet) -> Table:
    keys = ("users", "targets", "features", "pairs", "train", "validation", "test")
    labels = [
        "Data set",
        "Cold",
        "Split",
        "Users",
        "Targets",
        "Features",
        "Pairs",
        "Train",
        "Validation",
        "Test",
        "Density, %",
    ]
    rows = []
    for track in {track.split.key: track for track in results.single_tracks}.values():
        split, counts = track.split, track.audit.counts if track.audit else {}
        density = 100 * counts["pairs"] / counts["users"] / counts["targets"] if counts else None
        cold = {"targets": track.task.kind, "pairs": "none"}.get(split.holdout, "some")
        names = map(Value, (split.title, cold, split.label))
        rows.append([*names, *(number(counts.get(key), ",d") for key in keys), number(density, ".3f")])
    note = "Targets are what is cold: bundles, items or users. Features are their items or words."
    return Table("datasets", "Data sets", [Column(label) for label in labels], rows, notes=[note])


def audit_tables(results: ResultSet, track: Track) -> Iterator[Table]:
    if audit := track.audit:
        width = 3 if any(fact.paper for fact in audit.facts) else 2
        rows = [
            [
                Value(fact.name[0].upper() + fact.name[1:]),
                Value(fact.text, fact.value),
                number(fact.paper, ",d") if fact.paper else Value(""),
            ][:width]
            for fact in audit.facts
        ]
        notes = [*(f"Leak: {leak}" for leak in audit.leaks), *(f"Warning: {warning}." for warning in audit.warnings)]
        columns = [Column("Count"), Column("Ours"), Column("Published")][:width]
        title = f"{track_title(track.first)}: audit"
        yield Table(
            f"audit-{track_slug(results, track)}",
            title,
            columns,
            rows,
            notes=notes if audit.leaks else [*notes, "No leak was found."],
        )


def _seed_mean(row: Row, read: Callable[[Record], Any]) -> float | None:
    values = [value for record in row.records.values() if (value := read(record)) is not None]
    return float(np.mean(values)) if values else None


def cost_table(results: ResultSet, track: Track) -> Table:
    measure, part = track.headline, results.part

    def percent(key: str) -> Callable[[Record], float | None]:
        return lambda record: None if (share := record.beyond.get(part, {}).get(key)) is None else 100 * share

    readers: dict[str, tuple[Callable[[Record], Any], str]] = {
        "Training, s": (lambda record: record.seconds, ",.1f"),
        "Peak memory, MB": (lambda record: record.provenance["peak_memory_mb"], ",.0f"),
        "Peak GPU memory, MB": (lambda record: record.provenance["peak_gpu_memory_mb"], ",.0f"),
        "Parameters": (lambda record: record.parameters, ",.0f"),
        "Coverage, %": (percent("coverage"), ".1f"),
        "Cold in the top K, %": (percent("cold_share"), ".1f"),
        "Gini among cold": (lambda record: record.beyond.get(part, {}).get("cold_gini"), ".3f"),
    }
    ranked = by_score(results.on(track), measure)
    columns = {
        label: [number(_seed_mean(row, read), form) for row in ranked] for label, (read, form) in readers.items()
    }
    columns = {label: values for label, values in columns.items() if any(value.number is not None for value in values)}
    note = (
        "Training time includes the backbone's, and neither validation nor tuning; times from different devices do "
        "not compare. Parameters are those trained by gradient. "
        f"Coverage is the share of candidates that are in any top {track.task.exposure_k}."
    )
    if track.task.ranks_targets:
        note += (
            f" The Gini index is of how often cold candidates are in a top {track.task.exposure_k} of the cold view: "
            "0 if all are alike, and near 1 if few get every place. Records of version 0.1.0 lack it."
        )
    return Table(
        f"beyond-accuracy-{track_slug(results, track)}",
        f"{track_title(track)}: beyond accuracy",
        [Column("Model"), Column(measure_title(track, measure)), *map(Column, columns)],
        [[model(row), score(row, measure), *values] for row, *values in zip(ranked, *columns.values(), strict=True)],
        notes=[note],
    )


def group_tables(results: ResultSet, track: Track) -> Iterator[Table]:
    """Of a pooled track's first split: each split has other groups."""
    measure, part = track.headline, results.part
    rows = [
        row
        for row in by_score(results.on(track.first), measure)
        if all(part in record.beyond for record in row.records.values())
    ]
    if not rows:
        return
    side = other_side(track.task.kind)[:-1]
    titles = {"by_activity": f"Training pairs of the {side}", "by_size": "Items in the bundle"}
    first = next(iter(rows[0].records.values())).beyond[part]
    groups = [(key, place, group) for key in titles for place, group in enumerate(first.get(key, ()))]

    def rate(row: Row, key: str, place: int) -> Value:
        return number(float(np.mean([record.beyond[part][key][place]["hit_rate"] for record in row.records.values()])))

    yield Table(
        f"groups-{track_slug(results, track)}",
        f"{track_title(track.first)}: accuracy by {side} activity" + (" and bundle size" if "by_size" in first else ""),
        [
            Column("Model"),
            *(Column(" to ".join(map(str, dict.fromkeys([g["low"], g["high"]]))), titles[key]) for key, _, g in groups),
        ],
        [[model(row, marked=True), *(rate(row, key, place) for key, place, _ in groups)] for row in rows],
        [[Value("Positives"), *(number(group["positives"], ",d") for *_, group in groups)]],
        [f"The share of each group's {part} positives that are in the top {first['k']}, over all candidates."],
    )


def _space(space: Any) -> Value:
    """It sorts by its least value."""
    ends = list(map(setting, [space.low, space.high] if isinstance(space, Between) else space))
    texts = [end.text for end in ends]
    text = ", ".join(texts)
    if isinstance(space, Between):
        text = " to ".join(texts) + (" (log)" if space.log else "")
    return Value(text, order=min((end.number for end in ends if end.number is not None), default=None))


def own_trials(row: Row) -> list[Record]:
    """The trials of a finished search on the row's own model; else none."""
    search, trials = row.about.search, row.trials
    return trials if search and search.model.name == row.name and len(trials) == search.trials else []


def tuned_settings(row: Row, trials: list[Record]) -> list[list[Value]]:
    """A line of `TUNING_COLUMNS` for each setting that was searched."""
    search, chosen = row.about.search, trials[best_trial(trials)].settings
    return [
        [
            Value(name),
            _space(space),
            setting(trials[0].settings[name]),
            replace(setting(chosen[name]), marks=(_EDGE,) if at_edge(space, chosen[name]) else ()),
        ]
        for name, space in (search.space if search else {}).items()
    ]


def tuning_tables(results: ResultSet, track: Track) -> Iterator[Table]:
    """Of a pooled track's first split, which is the only one for folds."""
    measure = track.headline
    rows: list[list[Value]] = []
    for row in results.on(track):
        if trials := own_trials(row):
            values = [
                number(len(trials), "d"),
                number(sum(trial.pruned for trial in trials), "d"),
                number(trials[0].selection_value),
                number(trials[best_trial(trials)].selection_value),
                score(results.find(track, row.name, "untuned"), measure),
                score(row, measure),
            ]
            rows += [[model(row), *line, *values] for line in tuned_settings(row, trials)]
    if rows:
        columns = [*map(Column, ("Model", *TUNING_COLUMNS, "Trials", "Pruned"))]
        groups = (
            f"Validation {track.selection}, one seed",
            f"{results.part.capitalize()} {measure}, all {run_unit(track)}s",
        )
        columns += [Column(label, group) for group in groups for label in ("Default", "Tuned")]
        note = "Trials see validation only. The first is the default, which runs over all seeds with `untuned: true`."
        if track.split.is_fold and track.task.ranks_targets:
            note += " In validation values, the weight of the largest targets is capped."
        yield Table(
            f"tuning-{track_slug(results, track)}",
            f"{track_title(track)}: tuning{view_words(track, measure.candidates)}",
            columns,
            rows,
            notes=[note],
            keys=2,
        )

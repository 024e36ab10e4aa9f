"""A model's card: what it is, and on each data set its runs, its settings and the command that repeats it."""

from dataclasses import dataclass, replace

from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.analysis.rows import Row
from bench.evaluation.task import Measure
from bench.report.board_layout import duration
from bench.report.board_text import place_range
from bench.report.commands import as_yaml, repeat_command
from bench.report.detail_tables import TUNING_COLUMNS, own_trials, tuned_settings
from bench.report.table import Column, Mark, Table, Value, number
from bench.report.titles import measure_title, run_unit, track_title
from bench.stats.outliers import outliers
from bench.tuning.sampler import best_trial

_OUTLIER = Mark("!", "Far from the other runs.")


@dataclass(frozen=True)
class Runs:
    """A model on one track, or one point of a sweep there."""

    title: str
    outcome: str
    outliers: list[str]
    seeds: Table | None
    origin: str
    """Where its settings come from, and how they depart from the usual."""
    settings: str
    tuning: Table | None
    command: str
    other_runs: str
    """How the command gives the other runs."""


@dataclass(frozen=True)
class Card:
    name: str
    title: str
    """Unlike that of any other card."""
    summary: str
    reference: bool
    derived: bool
    """Whether it is another model with other settings."""
    runs: list[Runs]


def cards(leaderboard: Leaderboard) -> list[Card]:
    """By title."""
    results = leaderboard.results
    folds = [track for track in results.plan.pools if track.split.method == "folds"]
    by_name: dict[str, list[Row]] = {}
    for track in [*folds, *(track for track in results.plan.tracks if track.split.method != "folds")]:
        for row in results.on(track, every=True):
            by_name.setdefault(row.name, []).append(row)
    titles, found = [rows[0].cell.title for rows in by_name.values()], []
    for (name, rows), title in zip(by_name.items(), titles, strict=True):
        entry = results.plan.registry.entries.get(name)
        card = Card(
            name,
            title if titles.count(title) == 1 else f"{title} ({name})",
            entry.summary if entry else "Lists that another framework made.",
            rows[0].cell.reference,
            bool(entry and entry.parent),
            [_runs(leaderboard, row) for row in sorted(rows, key=lambda row: row.variant != "main")],
        )
        found.append(card)
    return sorted(found, key=lambda card: card.title.casefold())


def _runs(leaderboard: Leaderboard, row: Row) -> Runs:
    results, track = leaderboard.results, row.track
    measures = list(filter(row.has, dict.fromkeys([results.deciding(track), results.headline(track)])))
    names = _run_names(row)
    far = {measure: [names[index] for index in outliers(row.run_means(measure))] for measure in measures}
    option = "--split-seed" if track.members else "--seed"
    return Runs(
        title=track_title(track) + f" ({row.variant})" * (row.variant != "main"),
        outcome=" ".join(_outcome(leaderboard, row, measure) for measure in measures) or "No finished run.",
        outliers=[
            f"{' and '.join(own).capitalize()} {'lie' if len(own) > 1 else 'lies'} far from the others in "
            f"{measure_title(track, measure)}."
            for measure, own in far.items()
            if own
        ],
        seeds=_seed_table(row, far) if row.records else None,
        origin=" ".join([*([f"{row.cell.origin}."] if row.records and not row.cell.outside else []), *row.cell.notes]),
        settings=_settings(row),
        tuning=_tuning_table(results, row),
        command=repeat_command(results.plan, row),
        other_runs=f"Change {option} for another {run_unit(track)}." * (len(names) > 1),
    )


def _run_names(row: Row) -> list[str]:
    """Of the finished runs, in the order of `Row.run_means`."""
    if row.track.members:
        return [f"fold {own.track.split.seed}" for own in row.singles if own.records]
    return [f"seed {seed}" for seed in row.records]


def _outcome(leaderboard: Leaderboard, row: Row, measure: Measure) -> str:
    standing, text = leaderboard.standing(row.track, measure), f"{row.mean(measure):.4f} {row.seed_mark}".strip()
    if interval := standing.intervals.get(row):
        text += f" ({interval[0]:.4f} to {interval[1]:.4f})"
    if place := standing.places.get(row):
        text += f", place {place.position} of {len(standing.places)} (range {place_range((place.best, place.worst))})"
    return f"{leaderboard.results.part.capitalize()} {measure_title(row.track, measure)}: {text}."


def _seed_table(row: Row, far: dict[Measure, list[str]]) -> Table:
    """`far` has the measures to show, each with the names of its outliers."""
    runs = [(own.cell.jobs[seed], record) for own in row.singles for seed, record in own.records.items()]
    lines = []
    for index, (name, (job, record)) in enumerate(zip(_run_names(row), runs, strict=True)):
        values = [replace(number(float(row.run_means(m)[index])), marks=(_OUTLIER,) * (name in far[m])) for m in far]
        epochs = f"{record.kept_epoch} of {record.history[-1]['epoch']}" if record.history else ""
        seconds = record.seconds
        time = Value("") if seconds is None else Value(duration(seconds) + " (GPU)" * record.on_gpu, seconds)
        stored = Value(f"{job.key.rpartition('/')[2]}, revision {record.revision}")
        lines.append([Value(name.capitalize()), *values, Value(epochs, order=record.kept_epoch), time, stored])
    labels = ["Run", *(measure_title(row.track, measure) for measure in far), "Epoch kept", "Training", "Record"]
    return Table("", f"The runs of {row.title} on {track_title(row.track)}", list(map(Column, labels)), lines)


def _settings(row: Row) -> str:
    if row.cell.outside:
        return ""
    job = next(iter(row.cell.jobs.values()))
    settings = job.settings_with(next(iter(row.records.values())).settings if row.records else {})
    if backbone := job.model.backbone:
        settings |= {f"{backbone.name}.{key}": value for key, value in backbone.settings.items()}
    return ", ".join(f"{key}={as_yaml(value)}" for key, value in settings.items())


def _tuning_table(results: Results, row: Row) -> Table | None:
    if row.variant != "main" or not (trials := own_trials(results, row)):
        return None
    first, best = (number(trial.selection_value).text for trial in (trials[0], trials[best_trial(trials)]))
    measure = measure_title(row.track, results.selection(row.track))
    note = f"Validation {measure} is {first} with the defaults, and {best} with the chosen values."
    title = f"The tuning of {row.title} on {track_title(row.track)}"
    return Table("", title, list(map(Column, TUNING_COLUMNS)), tuned_settings(row, trials), notes=[note])

"""Writes `results/<study>/`."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.analysis.labelling import label_splits
from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.errors import BenchError
from bench.evaluation.task import Measure
from bench.runs.metrics_file import ListedRun, write_metrics
from bench.storage import write_csv, write_text
from bench.study.freshness import fingerprint, remove_stamps, results_folder
from bench.study.plan import Plan

_WHERE = ("dataset", "split", "rank")
LEADERBOARD_COLUMNS = (
    *(*_WHERE, "model", *Measure._fields),
    *("value", "low", "high", "place", "place_best", "place_worst", "runs"),
)
PAIR_COLUMNS = (
    *(*_WHERE, *Measure._fields, "model", "against"),
    *("gap", "gap_low", "gap_high", "p_value", "p_holm", "significant", "q_value"),
)
SIGNIFICANCE_COLUMNS = (
    *("dataset", "split", "part", "candidates", "metric", "k", "model", "against"),
    *("gap", "gap_low", "gap_high", "effect_size", "p_value", "p_holm", "p_seeds", "significant"),
    *("seeds", "seeds_against", "note", "rank", "q_value"),
)


def write_complete_results(plan: Plan, stamp: Path) -> None:
    """Write the results of a study whose jobs have all ended, and the stamp that says what they were made from."""
    label_splits(plan)
    made_from = fingerprint(plan)
    if missing := [path for path in plan.needed if not path.exists()]:
        raise BenchError(f"{missing[0]} was deleted while the study ran. Start it again.")
    write_results(Leaderboard(Results(plan)))
    write_text(stamp, made_from)


def write_results(leaderboard: Leaderboard) -> None:
    remove_stamps(leaderboard.results.study)
    write_tables(results_folder(leaderboard.results.study), [leaderboard])


def write_tables(folder: Path, studies: Sequence[Leaderboard]) -> None:
    """Each file has the rows of all studies, which must not share a track."""
    write_metrics(folder / "validation.csv", (run for study in studies for run in _runs(study.results)), "validation")
    # A record that another study made may hold test results, which a validation-only study must not show.
    tested = (study.results for study in studies if study.results.part == "test")
    write_metrics(folder / "metrics.csv", (run for results in tested for run in _runs(results)), "test")
    for name, columns, rows in (
        ("significance", SIGNIFICANCE_COLUMNS, _significance_rows),
        ("leaderboard", LEADERBOARD_COLUMNS, _place_rows),
        ("pairs", PAIR_COLUMNS, _pair_rows),
    ):
        write_csv(folder / f"{name}.csv", columns, (row for study in studies for row in rows(study)))


def _runs(results: Results) -> Iterator[ListedRun]:
    for key, row in results.rows.items():
        yield from (ListedRun(record, key.variant, seed, row.track.task) for seed, record in row.records.items())


def _significance_rows(leaderboard: Leaderboard) -> Iterator[list[Any]]:
    results = leaderboard.results
    for focus in leaderboard.rivals:
        track = focus.track
        for test in (t for measure in results.measures(track) for t in leaderboard.against_rivals(focus, measure)):
            gap, names = test.gap, (track.dataset.name, track.label, results.part, *test.measure)
            figures = gap.gap, gap.low, gap.high, gap.effect_size, gap.p_value, test.corrected.p_holm, gap.p_seeds
            rest = len(focus.records), len(test.other.records), gap.note, track.task.rank, test.corrected.q_value
            yield [*names, focus.name, test.other.name, *figures, test.significant, *rest]


def _place_rows(leaderboard: Leaderboard) -> Iterator[list[Any]]:
    for track in leaderboard.tracks:
        where = track.dataset.name, track.label, track.task.rank
        for standing in leaderboard.standings(track):
            for row in [*standing.rows, *standing.unfinished]:
                value, interval = standing.values.get(row), standing.intervals.get(row) or (None, None)
                place = standing.places.get(row, (None, None, None))
                yield [*where, row.name, *standing.measure, value, *interval, *place, len(row.records)]


def _pair_rows(leaderboard: Leaderboard) -> Iterator[list[Any]]:
    for track in leaderboard.tracks:
        where = track.dataset.name, track.label, track.task.rank
        for measure in leaderboard.at_selection(track):
            for test in leaderboard.standing(track, measure).pairs:
                gap = test.gap.gap, test.gap.low, test.gap.high, test.gap.p_value
                verdict = test.corrected.p_holm, test.significant, test.corrected.q_value
                yield [*where, *measure, test.focus.name, test.other.name, *gap, *verdict]

"""The five tables of a result set, line by line. docs/studies.md explains their columns."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.evaluation.task import Measure
from bench.results.boards import Board
from bench.results.record import Part, Record
from bench.results.result_set import ResultSet
from bench.results.rows import Track
from bench.results.significance import Comparison
from bench.storage import write_csv

_WHERE = ("dataset", "split", "rank")
METRIC_COLUMNS = ("dataset", "split", "model", "variant", "seed", *Measure._fields, "value", "rank")
PLACE_COLUMNS = (
    *(*_WHERE, "model", *Measure._fields),
    *("value", "low", "high", "place", "place_best", "place_worst", "runs"),
)
PAIR_COLUMNS = (
    *(*_WHERE, *Measure._fields, "model", "against"),
    *("gap", "gap_low", "gap_high", "p_value", "p_holm", "significant", "q_value"),
)
SIGNIFICANCE_COLUMNS = (
    *("dataset", "split", "part", *Measure._fields, "model", "against"),
    *("gap", "gap_low", "gap_high", "effect_size", "p_value", "p_holm", "p_seeds", "significant"),
    *("seeds", "seeds_against", "note", "rank", "q_value"),
)

Lines = Iterator[Sequence[Any]]


def _where(track: Track) -> tuple[str, str, str]:
    return track.split.dataset, track.label, track.task.rank


def metric_lines(record: Record, part: Part, variant: str, seed: int) -> Lines:
    about = record.about
    for measure, value in record.metrics(part, about.task.measures).items():
        yield about.split.dataset, about.split.label, about.model.name, variant, seed, *measure, value, about.task.rank


def place_lines(board: Board) -> Lines:
    for placing in board.placings:
        figures = placing.value, *(placing.interval or (None, None)), placing.place, *(placing.open_places or ())
        yield *_where(board.track), placing.row.name, *board.measure, *figures, len(placing.row.records)
    for row in board.unplaced:
        figures = board.values.get(row), *(board.intervals.get(row) or (None, None)), None, None, None
        yield *_where(board.track), row.name, *board.measure, *figures, len(row.records)


def pair_lines(tests: Iterable[Comparison]) -> Lines:
    for test in tests:
        gap = test.gap.gap, test.gap.low, test.gap.high, test.gap.p_value
        verdict = test.corrected.p_holm, test.significant, test.corrected.q_value
        yield *_where(test.focus.track), *test.measure, test.focus.name, test.other.name, *gap, *verdict


def run_lines(results: ResultSet, part: Part) -> Lines:
    # A record that another study made may hold test results, which a validation-only study must not show.
    for row in results.rows if part in ("validation", results.part) else ():
        for seed, record in row.records.items():
            yield from metric_lines(record, part, row.listed_as, seed)


def _places(results: ResultSet) -> Lines:
    for track in results.tracks:
        for board in results.boards(track):
            yield from place_lines(board)


def _pairs(results: ResultSet) -> Lines:
    for track in results.tracks:
        for board in results.boards(track, track.at_selection):
            yield from pair_lines(board.pairs)


def _focus_tests(results: ResultSet) -> Lines:
    for focus, rivals in results.rivals.items():
        track = focus.track
        for test in (own for measure in track.measures for own in results.board(track, measure).against(focus, rivals)):
            gap, names = test.gap, (track.split.dataset, track.label, results.part, *test.measure)
            figures = gap.gap, gap.low, gap.high, gap.effect_size, gap.p_value, test.corrected.p_holm, gap.p_seeds
            rest = len(focus.records), len(test.other.records), gap.note, track.task.rank, test.corrected.q_value
            yield *names, focus.name, test.other.name, *figures, test.significant, *rest


#: The columns and the lines of each table, by the name of its file.
TABLES: dict[str, tuple[Sequence[str], Callable[[ResultSet], Lines]]] = {
    "leaderboard.csv": (PLACE_COLUMNS, _places),
    "pairs.csv": (PAIR_COLUMNS, _pairs),
    "metrics.csv": (METRIC_COLUMNS, lambda results: run_lines(results, "test")),
    "validation.csv": (METRIC_COLUMNS, lambda results: run_lines(results, "validation")),
    "significance.csv": (SIGNIFICANCE_COLUMNS, _focus_tests),
}


def write_tables(folder: Path, studies: Sequence[ResultSet]) -> None:
    """Each file has the lines of all studies, which must not share a track."""
    for name, (columns, lines) in TABLES.items():
        write_csv(folder / name, columns, (line for results in studies for line in lines(results)))

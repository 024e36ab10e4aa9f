"""What tables show of a row, of a test and of a setting."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from bench.evaluation.task import Measure
from bench.report.table import Mark, Value
from bench.results.boards import Board
from bench.results.rows import Row, Track

#: The models of a table: for each track, its rows by model name.
Panel = dict[Track, dict[str, Row]]


def run_marks(row: Row) -> tuple[Mark, ...]:
    meaning = f"Only {len(row.records)} of {row.planned} runs have finished."
    return (Mark(row.seed_mark, meaning),) if row.problems else ()


def model(row: Row, *, marked: bool = False) -> Value:
    """The model's title. With `marked` it also says if runs are missing, for a table that has no `score` to do so."""
    return Value(row.title, model=row.name, marks=run_marks(row) if marked else ())


def score(row: Row | None, measure: Measure) -> Value:
    """Mean and standard deviation over seeds. A missing cell, or a mean over fewer seeds, is marked."""
    if row is None or (row.records and not row.has(measure)):
        return Value("n/a")
    means = row.run_means(measure)
    if not len(means):
        states = {status.state for status in row.problems.values()}
        return Value("diverged" if states == {"diverged"} else "failed" if "failed" in states else "missing")
    deviation = float(means.std(ddof=1)) if len(means) > 1 else None
    return Value(f"{means.mean():.4f}", float(means.mean()), deviation, marks=run_marks(row))


def _score_column(board: Board, rows: Sequence[Row | None], focus: Row | None) -> list[Value]:
    """The rows' scores, with the best two set off and with the outcome of each one's test against the focus."""
    values = [score(row, board.measure) for row in rows]
    # By what is printed, so that two cells that read the same are set the same. A mark means that runs are missing.
    podium = sorted({value.text for value in values if value.number and not value.marks}, reverse=True)
    for index, (row, value) in enumerate(zip(rows, values, strict=True)):
        if value.text in podium[:2] and not value.marks:
            value = replace(value, emphasis="best" if value.text == podium[0] else "second")
        if row and focus and (test := board.tests.get((focus, row))) and test.significant:
            sign, side = ("†", "below") if test.gap.gap > 0 else ("‡", "above")
            mark = Mark(sign, f"Significantly {side} {focus.title} (q < 0.05).")
            value = replace(value, marks=(mark, *value.marks))
        values[index] = value
    return values


def score_lines(panel: Panel, boards: Sequence[Board], models: Sequence[Row], focus: str | None) -> list[list[Value]]:
    """The body of a table with a line for each model, and after its title a column of scores for each board."""
    columns = []
    for board in boards:
        rows = panel[board.track]
        columns.append(_score_column(board, [rows.get(row.name) for row in models], rows.get(focus or "")))
    return [[model(row), *values] for row, *values in zip(models, *columns, strict=True)]


def setting(value: Any) -> Value:
    if isinstance(value, bool) or not isinstance(value, int | float):
        return Value(str(value))
    return Value(f"{value:.3g}" if isinstance(value, float) else str(value), value)

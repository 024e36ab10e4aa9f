"""The leaderboard as a table and a figure to take away. Both show a scope's first board."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes

from bench.analysis.results import Results
from bench.report.board_layout import value_axis
from bench.report.board_text import Line, board_notes, lines
from bench.report.figure import BLUE, GREY, Figure, finish, panels
from bench.report.scopes import Scope
from bench.report.table import Column, Table, Value, interval, number
from bench.report.titles import short_title
from bench.report.values import run_marks

PLACE = "A place is 1 plus the number of models that are significantly above."
OVERALL_PLACE = (
    "Over several data sets it counts those that are consistently above: significantly so on at least half of them, "
    "and significantly below on none."
)
_MOST_PANELS_PER_LINE = 4


def _notes(results: Results, scope: Scope) -> list[str]:
    board = scope.boards[0]
    intervals = f"{results.part.capitalize()} means, with 95% intervals over runs, users and targets."
    overall = f" {OVERALL_PLACE} The interval of a mean rank also resamples the data sets." * bool(board.order)
    return [f"{intervals} {PLACE}{overall}", *board_notes(results, board)]


def _title(scope: Scope) -> str:
    return f"{scope.title}: places by {scope.boards[0].measure_title}"


def board_table(results: Results, scope: Scope) -> Table:
    def cells(line: Line, form: str) -> list[Value]:
        value = replace(number(line.value, form), marks=() if line.parts else run_marks(line.row))
        return [number(line.place, "d"), value, interval(line.interval, form)]

    board = scope.boards[0]
    groups = [("Overall", "Mean rank")] * bool(board.order) + [
        (short_title(results, t), str(board.choice)) for t in scope.tracks
    ]
    rows = [
        [
            Value(line.row.title, model=line.row.name),
            *(cells(line, ".1f") if line.parts else ()),
            *(cell for part in line.parts or [line] for cell in cells(part, ".4f")),
        ]
        for line in lines(board)
    ]
    columns = [Column(label, group) for group, value in groups for label in ("Place", value, "95% interval")]
    return Table(
        f"leaderboard-{scope.slug}", _title(scope), [Column("Model"), *columns], rows, notes=_notes(results, scope)
    )


def _draw(panel: Axes, own: Sequence[Line]) -> None:
    for colour, first in ((BLUE, True), (GREY, False)):
        chosen = [(height, line) for height, line in enumerate(own) if (line.place == 1) == first]
        spans = [(height, *line.interval) for height, line in chosen if line.interval]
        if spans:
            panel.hlines(*zip(*spans, strict=True), color=colour, linewidth=1)
        spots = [line.value for _, line in chosen], [height for height, _ in chosen]
        panel.plot(*spots, "o", color=colour, markerfacecolor=colour if first else "white", clip_on=False)
    axis = value_axis(own)
    panel.set_xticks(list(axis.ticks), list(axis.ticks.values()))
    panel.set(xlim=(axis.start, axis.end), ylim=(len(own) - 0.4, -0.6))
    panel.tick_params(axis="y", length=0)
    panel.hlines(range(len(own)), axis.start, axis.end, color="#EEEEEE", linewidth=0.5, zorder=0)
    panel.grid(axis="x")


def board_figure(results: Results, scope: Scope) -> Figure:
    board = scope.boards[0]
    own = lines(board)
    plots = [("Overall", "Mean rank", own)] * bool(board.order)
    for index, track in enumerate(scope.tracks):
        plots.append((short_title(results, track), str(board.choice), [(line.parts or [line])[index] for line in own]))
    rows = -(-len(plots) // _MOST_PANELS_PER_LINE)
    columns = -(-len(plots) // rows)
    canvas, axes = panels(rows, columns, 7 if board.order else 5, rows * (0.9 + 0.17 * len(own)) + 0.2)
    flat = [panel for line in axes for panel in line]
    for index, (panel, (title, label, shown)) in enumerate(zip(flat, plots, strict=False)):
        _draw(panel, shown)
        panel.set(title=title.replace(", ", ",\n", 1), xlabel=label)
        names = [line.label for line in own] if index % columns == 0 else []
        panel.set_yticks(range(len(names)), names)
    for panel in flat[len(plots) :]:
        panel.remove()
    canvas.suptitle(f"{results.part.capitalize()} {board.measure_title}. Filled dots are in first place.", fontsize=9)
    return finish(canvas, f"leaderboard-{scope.slug}", _title(scope), " ".join(_notes(results, scope)))

"""The leaderboard as a table and a figure to take away. Both show a scope's first board."""

from collections.abc import Sequence
from dataclasses import replace

from matplotlib.axes import Axes

from bench.analysis.results import Results
from bench.report.board_layout import value_axis
from bench.report.board_text import Line, board_notes, lines, place_range, without_place
from bench.report.figure import BLUE, GREY, Figure, finish, panels
from bench.report.scopes import Scope
from bench.report.table import Column, Table, Value, interval, number
from bench.report.titles import short_title
from bench.report.values import model, score

PLACE = (
    "A place is the position by the mean. Its range is what the tests leave open: from 1 plus the number of models "
    "that are significantly above, to the last place minus the number that are significantly below. A model with a "
    "missing or diverged run has no place."
)
OVERALL_PLACE = (
    "Over several data sets, a place is the position by the mean rank, whose interval resamples the data sets. "
    "“% of best” is a model's value over the best model's, averaged over the data sets."
)
_MOST_PANELS_PER_LINE = 4


def _notes(results: Results, scope: Scope) -> list[str]:
    board = scope.boards[0]
    intervals = f"{results.part.capitalize()} means, with 95% intervals over runs, users and targets."
    overall = f" {OVERALL_PLACE}" if board.order else ""
    return [f"{intervals} {PLACE}{overall}", *board_notes(results, board)]


def _title(scope: Scope) -> str:
    return f"{scope.title}: places by {scope.boards[0].measure_title}"


def _cells(line: Line) -> list[Value]:
    if line.open_places:
        open_places = Value(place_range(line.open_places), bounds=line.open_places, order=line.open_places[0])
        return [number(line.place, "d"), open_places, number(line.value), interval(line.interval)]
    share = number(100 * (line.share_of_best or 0), ".1f")
    overall = [number(line.place, "d"), number(line.value, ".1f"), interval(line.interval, ".1f"), share]
    return overall + [cell for part in line.parts for cell in _cells(part)]


def board_table(results: Results, scope: Scope) -> Table:
    board = scope.boards[0]
    overall = ("Place", "Mean rank", "95% interval", "% of best") if board.order else ()
    columns = [Column("Model"), *(Column(label, "Overall") for label in overall)]
    for track in scope.tracks:
        labels = ("Place", "Range", str(board.choice), "95% interval")
        columns += [Column(label, short_title(results, track)) for label in labels]
    rows = [[model(line.row), *_cells(line)] for line in lines(board)]
    for row, _ in without_place(board):
        value = replace(score(row, board.standings[0].measure), deviation=None)
        rows.append([model(row), Value("none"), Value(""), value, Value("")])
    return Table(f"leaderboard-{scope.slug}", _title(scope), columns, rows, notes=_notes(results, scope))


def _draw(panel: Axes, own: Sequence[Line]) -> None:
    for colour, first in ((BLUE, True), (GREY, False)):
        chosen = [(height, line) for height, line in enumerate(own) if line.may_be_first == first]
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
    canvas, axes = panels(rows, columns, 7 if board.order else 5, rows * (0.9 + 0.17 * len(own)) + 0.35)
    flat = [panel for line in axes for panel in line]
    for index, (panel, (title, label, shown)) in enumerate(zip(flat, plots, strict=False)):
        _draw(panel, shown)
        panel.set(title=title.replace(", ", ",\n", 1), xlabel=label)
        names = [line.label for line in own] if index % columns == 0 else []
        panel.set_yticks(range(len(names)), names)
    for panel in flat[len(plots) :]:
        panel.remove()
    filled = "A filled dot has no model significantly above it" + (", or is first overall." if board.order else ".")
    canvas.suptitle(f"{results.part.capitalize()} {board.measure_title}.\n{filled}", fontsize=9)
    return finish(canvas, f"leaderboard-{scope.slug}", _title(scope), " ".join(_notes(results, scope)))

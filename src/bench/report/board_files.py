"""The leaderboard as a table and a figure to take away. Both show a tab's first board."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from matplotlib.axes import Axes

from bench.report.board_layout import value_axis
from bench.report.board_text import board_notes, board_title
from bench.report.figure import BLUE, GREY, Figure, finish, keep_panels, panels
from bench.report.table import Column, Table, Value, interval, number
from bench.report.tabs import Tab, choice
from bench.report.titles import range_text, short_title
from bench.report.values import model, score
from bench.results.boards import Placing
from bench.results.result_set import ResultSet

PLACE = (
    "A place is the position by the mean. Its range is what the tests leave open: from 1 plus the number of models "
    "that are significantly above, to the last place minus the number that are significantly below. A model with a "
    "missing or diverged run has no place."
)
OVERALL_PLACE = (
    "Over several data sets, a place is the position by the mean rank, whose interval resamples the data sets. "
    "“% of best” is a model's value over the best model's, averaged over the data sets."
)
_MOST_PANELS_PER_ROW = 4


def _cells(placing: Placing) -> list[Value]:
    if placing.open_places:
        open_places = Value(range_text(*placing.open_places), bounds=placing.open_places, order=placing.open_places[0])
        return [number(placing.place, "d"), open_places, number(placing.value), interval(placing.interval)]
    share = number(100 * (placing.share_of_best or 0), ".1f")
    overall = [number(placing.place, "d"), number(placing.value, ".1f"), interval(placing.interval, ".1f"), share]
    return overall + [cell for part in placing.parts for cell in _cells(part)]


def board_table(results: ResultSet, tab: Tab) -> Table:
    board = tab.boards[0]
    overall = ("Place", "Mean rank", "95% interval", "% of best") if board.is_overall else ()
    columns = [Column("Model"), *(Column(label, "Overall") for label in overall)]
    for track in tab.tracks:
        labels = ("Place", "Range", str(choice(board)), "95% interval")
        columns += [Column(label, short_title(results, track)) for label in labels]
    rows = [[model(placing.row), *_cells(placing)] for placing in board.placings]
    for row in board.unplaced:
        value = replace(score(row, board.parts[0].measure), deviation=None)
        rows.append([model(row), Value("none"), Value(""), value, Value("")])
    note = f"{results.part.capitalize()} means, with 95% intervals over runs, users and targets. {PLACE}"
    notes = [f"{note} {OVERALL_PLACE}" if board.is_overall else note, *board_notes(results, board)]
    return Table(f"leaderboard-{tab.slug}", f"{tab.title}: places by {board_title(board)}", columns, rows, notes=notes)


def _draw(panel: Axes, placings: Sequence[Placing]) -> None:
    for colour, first in ((BLUE, True), (GREY, False)):
        chosen = [(height, placing) for height, placing in enumerate(placings) if placing.may_be_first == first]
        spans = [(height, *placing.interval) for height, placing in chosen if placing.interval]
        if spans:
            panel.hlines(*zip(*spans, strict=True), color=colour, linewidth=1)
        spots = [placing.value for _, placing in chosen], [height for height, _ in chosen]
        look: dict[str, Any] = {"markerfacecolor": colour if first else "white", "clip_on": False, "in_layout": False}
        panel.plot(*spots, "o", color=colour, **look)
    axis = value_axis(placings)
    panel.set_xticks(list(axis.ticks), list(axis.ticks.values()))
    panel.set(xlim=(axis.start, axis.end), ylim=(len(placings) - 0.4, -0.6))
    panel.tick_params(axis="y", length=0)
    panel.hlines(range(len(placings)), axis.start, axis.end, color="#EEEEEE", linewidth=0.5, zorder=0)
    panel.grid(axis="x")


def board_figure(results: ResultSet, tab: Tab, table: Table) -> Figure:
    """The figure of the tab's `board_table`, with the same name, title and notes."""
    board = tab.boards[0]
    plots = [("Overall", "Mean rank", board.placings)] if board.is_overall else []
    for index, track in enumerate(tab.tracks):
        on_track = [(placing.parts or [placing])[index] for placing in board.placings]
        plots.append((short_title(results, track), str(choice(board)), on_track))
    rows = math.ceil(len(plots) / _MOST_PANELS_PER_ROW)
    columns = math.ceil(len(plots) / rows)
    canvas, _ = panels(rows, columns, 7 if board.is_overall else 5, rows * (0.9 + 0.17 * len(board.placings)) + 0.35)
    for index, (panel, (title, label, placings)) in enumerate(zip(keep_panels(canvas, len(plots)), plots, strict=True)):
        _draw(panel, placings)
        panel.set(title=title.replace(", ", ",\n", 1), xlabel=label)
        names = [placing.row.title for placing in board.placings] if index % columns == 0 else []
        panel.set_yticks(range(len(names)), names)
    filled = f"A filled dot has no model significantly above it{', or is first overall' if board.is_overall else ''}."
    canvas.suptitle(f"{results.part.capitalize()} {board_title(board)}.\n{filled}", fontsize=9)
    return finish(canvas, table.name, table.title, " ".join(table.notes))

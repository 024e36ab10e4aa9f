"""Where the page puts a board's values: in percent of an axis, so that its plots fit any width."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from matplotlib.ticker import MaxNLocator

from bench.results.boards import Placing

SHORTEST_TIME = 0.01
#: The smallest plot of time that the page shows, and the size of a label in it, in pixels.
_WIDTH, _HEIGHT, _LETTER, _LINE, _DOT = 270, 300, 6.4, 13, 5


@dataclass(frozen=True)
class Axis:
    start: float
    end: float
    ticks: dict[float, str]

    def at(self, value: float) -> float:
        return round(100 * (value - self.start) / (self.end - self.start), 1)


def value_axis(placings: Sequence[Placing], *, intervals: bool = True) -> Axis:
    """It holds every value, and perhaps every interval. The better end is the far one, for mean ranks too."""
    if placings[0].parts:
        ticks = MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]).tick_values(1, len(placings))
        return Axis(len(placings), 1, {tick: f"{tick:g}" for tick in [1, *ticks] if 1 <= tick <= len(placings)})
    end = (
        max(placing.interval[1] if intervals and placing.interval else 1.05 * placing.value for placing in placings)
        or 1
    )
    ticks = MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(0, end)
    return Axis(0, end, {tick: f"{tick:g}" for tick in ticks if tick <= end})


def part_axes(placings: Sequence[Placing]) -> list[Axis]:
    """For a board over several data sets, the axis of each."""
    return [value_axis(parts) for parts in zip(*(placing.parts for placing in placings), strict=True)]


def duration(seconds: float) -> str:
    if seconds < SHORTEST_TIME:
        return f"<{SHORTEST_TIME} s"
    size, unit = (1, "s") if seconds < 100 else (60, "min") if seconds < 6000 else (3600, "h")
    return f"{float(f'{seconds / size:.2g}'):g} {unit}"


class Dot(NamedTuple):
    placing: Placing
    x: float
    y: float
    efficient: bool
    """Whether no faster model is as good."""
    side: str
    """Where its label stands. Empty if there is no room for it."""


class TimePlot(NamedTuple):
    time: Axis
    """Of the logarithm of seconds."""
    values: Axis
    dots: list[Dot]


def time_plot(placings: Sequence[Placing]) -> TimePlot | None:
    """None if no placing has a training time."""
    logs = [
        (placing, math.log10(max(placing.seconds, SHORTEST_TIME)))
        for placing in placings
        if placing.seconds is not None
    ]
    if not logs:
        return None
    start, end = min(log for _, log in logs) - 0.4, max(log for _, log in logs) + 0.4
    names = {0.01: "0.01 s", 1: "1 s", 60: "1 min", 3600: "1 h"}
    if end - start < 4:
        names |= {0.1: "0.1 s", 10: "10 s", 600: "10 min", 36000: "10 h"}
    ticks = {math.log10(seconds): name for seconds, name in names.items() if start <= math.log10(seconds) <= end}
    time = Axis(start, end, ticks or {logs[0][1]: duration(10 ** logs[0][1])})
    values = value_axis(placings, intervals=False)
    spots = [(time.at(log), values.at(placing.value)) for placing, log in logs]
    points = [(log, placing.value * (-1 if placing.parts else 1)) for placing, log in logs]
    efficient = [not any(a <= x and b >= y and (a, b) != (x, y) for a, b in points) for x, y in points]
    order = sorted(range(len(spots)), key=lambda index: (index > 0, not efficient[index]))
    sides = _label_sides([spots[index] for index in order], [logs[index][0].row.title for index in order])
    return TimePlot(
        time, values, [Dot(logs[i][0], *spots[i], efficient[i], side) for i, side in zip(order, sides, strict=True)]
    )


def _label_sides(spots: Sequence[tuple[float, float]], labels: Sequence[str]) -> list[str]:
    """For each spot in turn, the first side on which its label covers no spot and no earlier label."""
    centres = [(x * _WIDTH / 100, y * _HEIGHT / 100) for x, y in spots]
    taken = [(x - _DOT, x + _DOT, y - _DOT, y + _DOT) for x, y in centres]
    sides = []
    for (x, y), label in zip(centres, labels, strict=True):
        width, gap = _LETTER * len(label), _DOT + 1
        corners = {
            "right": (x + gap, y - _LINE / 2),
            "left": (x - gap - width, y - _LINE / 2),
            "above": (x - width / 2, y + gap),
            "below": (x - width / 2, y - gap - _LINE),
        }
        boxes = {side: (left, left + width, low, low + _LINE) for side, (left, low) in corners.items()}
        free = (
            side
            for side, (left, right, low, high) in boxes.items()
            if 0 <= left <= _WIDTH - width
            and low >= -_LINE / 2
            and not any(left < b and a < right and low < d and c < high for a, b, c, d in taken)
        )
        sides.append(next(free, ""))
        taken += [boxes[sides[-1]]] if sides[-1] else []
    return sides

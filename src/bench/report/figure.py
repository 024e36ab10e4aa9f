"""A figure, and the style that all share. Colour is never the only difference between two things."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib as mpl
import matplotlib.figure
from matplotlib.axes import Axes
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bench.report.svg import compact

#: Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#666666",
)

#: The size of the smallest text, in points.
SMALL = 7.5

_STYLE: Any = {
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "font.size": 8.5,
    "font.sans-serif": ["DejaVu Sans"],
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#E4E4E4",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "lines.markersize": 4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",  # text stays text, at a fraction of the size of its outlines
    "svg.hashsalt": "bench",  # the same figure gives the same bytes
    "text.parse_math": False,  # a user's title may hold dollar signs
}


@dataclass(frozen=True)
class Figure:
    name: str
    """Of its files."""
    title: str
    caption: str
    width: int
    """In CSS pixels, at which its smallest text has 10 of them."""
    files: dict[str, bytes]
    """By file ending."""


@contextmanager
def style() -> Iterator[None]:
    with mpl.rc_context(_STYLE):
        yield


def panels(
    rows: int, columns: int, width: float, height: float, **options: Any
) -> tuple[mpl.figure.Figure, list[list[Axes]]]:
    """`width` and `height` are the whole figure's, in inches."""
    canvas = mpl.figure.Figure(figsize=(width, height), layout="constrained")
    return canvas, canvas.subplots(rows, columns, squeeze=False, **options).tolist()


def finish(canvas: mpl.figure.Figure, name: str, title: str, caption: str) -> Figure:
    svg, pdf = io.BytesIO(), io.BytesIO()
    # Laid out once. While a figure has a layout engine, each `savefig` draws it twice.
    ConstrainedLayoutEngine().execute(canvas)
    canvas.set_layout_engine(None)
    canvas.savefig(svg, format="svg", metadata={"Date": None})
    canvas.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    files = {"svg": compact(svg.getvalue()), "pdf": pdf.getvalue()}
    return Figure(name, title, caption, round(96 * canvas.get_figwidth()), files)


def line_styles() -> Iterator[dict[str, Any]]:
    colours, dashes = [BLUE, RED, GREEN, "black", ORANGE, PURPLE, SKY, GREY], ["-", "--", "-.", ":"]
    for colour, dash, marker in zip(cycle(colours), cycle(dashes), cycle("os^DvPX*<")):
        yield {"color": colour, "linestyle": dash, "marker": marker}

"""A figure, and the style that all share. Colour is never the only difference between two things."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure as Canvas
from matplotlib.layout_engine import ConstrainedLayoutEngine

from bench.report.svg import compact

#: Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = "#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9"
GREY = "#666666"
#: The size of the smallest text, in points.
SMALL = 7.5

#: Matplotlib's settings while a report is drawn.
STYLE: Any = {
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
    """The name of its files, without the ending."""
    title: str
    caption: str
    width: int
    """Its width in CSS pixels. At that width, its smallest text is 10 pixels high."""
    files: dict[str, bytes]
    """The contents of its files, by file ending."""


def panels(rows: int, columns: int, width: float, height: float, **options: Any) -> tuple[Canvas, list[list[Axes]]]:
    """An empty figure with a grid of panels. `width` and `height` are the whole figure's, in inches."""
    canvas = Canvas(figsize=(width, height), layout="constrained")
    return canvas, canvas.subplots(rows, columns, squeeze=False, **options).tolist()


def keep_panels(canvas: Canvas, count: int) -> list[Axes]:
    """The first panels of a grid, row by row. The others are removed."""
    for panel in canvas.axes[count:]:
        panel.remove()
    return canvas.axes


def label_rows(panel: Axes, labels: Sequence[str]) -> None:
    """Name the heights 0, 1, 2 and so on, from the top down."""
    panel.set_yticks(range(len(labels)), labels)
    panel.set_ylim(len(labels) - 0.4, -0.6)


def finish(canvas: Canvas, name: str, title: str, caption: str) -> Figure:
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

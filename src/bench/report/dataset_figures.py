"""The figures of a data set, over all of the study's models on it."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter

from bench.analysis.results import Results
from bench.analysis.rows import Row, by_score
from bench.evaluation.task import Measure
from bench.report.experiment_figures import draw_curve, other_selection
from bench.report.figure import BLUE, GREY, SMALL, Figure, finish, line_styles, panels
from bench.report.titles import axis_title, measure_title, run_unit, track_slug, track_title, view_words
from bench.study.tracks import Track

_MOST_LINES = 7


def seed_spread(results: Results, track: Track) -> Iterator[Figure]:
    measure = results.headline(track)
    rows = [row for row in by_score(results.on(track), measure) if len(row.run_means(measure)) > 1]
    if not rows:
        return
    canvas, [[panel]] = panels(1, 1, 5.4, 0.9 + 0.22 * len(rows))
    for place, row in enumerate(rows):
        means = row.run_means(measure)
        panel.plot(means, [place] * len(means), "o", color=BLUE, markerfacecolor="none", markeredgewidth=0.9)
        panel.plot(means.mean(), place, "|", color="black", markersize=11, markeredgewidth=1.4)
    panel.set_yticks(range(len(rows)), [row.label for row in rows])
    panel.set(
        title=track_title(track),
        xlabel=f"{results.part.capitalize()} {measure_title(track, measure)}",
        ylim=(len(rows) - 0.4, -0.6),
    )
    panel.grid(axis="y")
    yield finish(
        canvas,
        f"seeds-{track_slug(results, track)}",
        f"{track_title(track)}: the spread over {run_unit(track)}s",
        f"{measure_title(track, measure)}, with a circle for each {run_unit(track)} and a bar at their mean.",
    )


def validation_curves(results: Results, track: Track) -> Iterator[Figure]:
    rows = [row for row in results.on(track) if any("validation" in e for r in row.records.values() for e in r.history)]
    if not rows:
        return
    columns = min(len(rows), 4)
    lines = math.ceil(len(rows) / columns)
    canvas, axes = panels(lines, columns, max(3.6, 1.8 * columns), 0.9 + 1.35 * lines, sharey=True)
    flat = [panel for line in axes for panel in line]
    for panel, row in zip(flat, rows, strict=False):
        draw_curve(panel, row, "validation", color=BLUE)
        panel.set_title(row.label + other_selection(results, row), fontsize=8)
        panel.grid(axis="y")
    for panel in flat[len(rows) :]:
        panel.remove()
    canvas.suptitle(track_title(track), fontsize=9)
    canvas.supxlabel("Epoch", fontsize=8.5)
    canvas.supylabel(f"Validation {axis_title(track, results.selection(track))}", fontsize=8.5)
    caption = "The runs' mean, in a band from lowest to highest, until the first run stopped."
    yield finish(canvas, f"curves-{track_slug(results, track)}", f"{track_title(track)}: validation curves", caption)


def recall_by_k(results: Results, track: Track, focuses: Sequence[Row]) -> Iterator[Figure]:
    measure = results.headline(track)
    ks = np.unique(np.linspace(0, measure.k, 11).round().clip(1).astype(int))
    recalls = [Measure(measure.candidates, "recall", int(k)) for k in ks]
    ranked = [row for row in by_score(results.contenders(track), measure) if all(map(row.has, recalls))]
    always = [row for row in ranked if row in focuses or row.name == "random"]
    chosen = list(dict.fromkeys([*always, *ranked]))[:_MOST_LINES]
    if not chosen:
        return
    canvas, [[panel]] = panels(1, 1, 6.2, 3.1)
    for row, look in zip((row for row in ranked if row in chosen), line_styles(), strict=False):
        panel.plot(ks, [row.run_means(recall).mean() for recall in recalls], label=row.label, **look)
    panel.set(
        title=track_title(track),
        xlabel="K",
        ylabel=f"{results.part.capitalize()} Recall@K{view_words(track, measure.candidates)}",
        ylim=(0, None),
    )
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    panel.grid()
    canvas.legend(handles=list(panel.lines), loc="outside right center", handlelength=3)
    caption = "The means of " + (
        f"the best models{', the focus' * bool(focuses)} and chance." if len(ranked) > len(chosen) else "all models."
    )
    yield finish(canvas, f"recall-by-k-{track_slug(results, track)}", f"{track_title(track)}: recall by K", caption)


def _number(panel: Axes, spots: Sequence[tuple[float, float]]) -> None:
    """Label the spots 1, 2, ..., each at the nearest place that is clear of all spots and earlier labels."""
    panel.autoscale_view()
    centres = panel.transData.transform(spots) * 72 / panel.figure.dpi
    angles = np.radians([0, 180, 90, 270, 45, 135, 225, 315])
    offsets = np.concatenate([radius * np.stack([np.cos(angles), np.sin(angles)], 1) for radius in (9, 17, 26)])
    taken = centres
    for label, (spot, centre) in enumerate(zip(spots, centres, strict=True), 1):
        room = np.linalg.norm((centre + offsets)[:, None] - taken, axis=2).min(1)
        offset = offsets[np.minimum(room, 8.9).argmax()]
        taken = np.vstack([taken, centre + offset])
        line = {"arrowstyle": "-", "linewidth": 0.4, "shrinkA": 0, "shrinkB": 2} if np.hypot(*offset) > 10 else None
        look: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": SMALL, "bbox": {"pad": 0, "alpha": 0}}
        panel.annotate(str(label), spot, tuple(offset), textcoords="offset points", arrowprops=line, **look)


def accuracy_against_time(results: Results, track: Track) -> Iterator[Figure]:
    measure = results.headline(track)
    timed = [(row, row.seconds) for row in by_score(results.contenders(track), measure)]
    points = [(row, max(seconds, 0.01)) for row, seconds in timed if seconds is not None]
    if not points:
        return
    canvas, [[panel, key]] = panels(1, 2, 7, max(3.0, 0.8 + 0.17 * len(points)), width_ratios=[5, 2])
    spots = [(seconds, float(row.run_means(measure).mean())) for row, seconds in points]
    for (row, _), spot in zip(points, spots, strict=True):
        look: dict[str, Any] = {"marker": "s", "color": GREY, "fillstyle": "none"} if row.cell.reference else {}
        panel.plot(*spot, **{"marker": "o", "color": BLUE, **look})
    panel.set(
        title=track_title(track),
        xscale="log",
        xlabel="Training time, s",
        ylabel=f"{results.part.capitalize()} {measure_title(track, measure)}",
    )
    panel.set_xlim(min(s for _, s in points) / 3, max(s for _, s in points) * 4)
    panel.xaxis.set_major_formatter(FuncFormatter(lambda seconds, _: f"{seconds:,g}"))
    panel.xaxis.set_minor_formatter(NullFormatter())
    panel.grid()
    panel.margins(y=0.1)
    _number(panel, spots)
    key.axis("off")
    key.text(
        0,
        1,
        "\n".join(f"{place}  {row.label}{' (GPU)' * row.on_gpu}" for place, (row, _) in enumerate(points, 1)),
        va="top",
        fontsize=8,
        linespacing=1.35,
    )
    caption = "Squares are reference models; times under 0.01 s stand at 0.01 s."
    title = f"{track_title(track)}: accuracy against training time"
    yield finish(canvas, f"time-{track_slug(results, track)}", title, caption)

"""The figures of a data set, over all of the study's models on it."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.ticker import MaxNLocator

from bench.evaluation.task import Measure
from bench.report.experiment_figures import draw_curve, other_selection
from bench.report.figure import BLUE, Figure, finish, keep_panels, label_rows, line_styles, panels
from bench.report.titles import axis_title, measure_title, run_unit, track_slug, track_title, view_words
from bench.results.result_set import ResultSet
from bench.results.rows import Row, Track, by_score

_MOST_LINES = 7


def seed_spread(results: ResultSet, track: Track) -> Iterator[Figure]:
    measure = track.headline
    rows = [row for row in by_score(results.on(track), measure) if len(row.run_means(measure)) > 1]
    if not rows:
        return
    canvas, [[panel]] = panels(1, 1, 5.4, 0.9 + 0.22 * len(rows))
    for place, row in enumerate(rows):
        means = row.run_means(measure)
        panel.plot(means, [place] * len(means), "o", color=BLUE, markerfacecolor="none", markeredgewidth=0.9)
        panel.plot(means.mean(), place, "|", color="black", markersize=11, markeredgewidth=1.4)
    label_rows(panel, [row.label for row in rows])
    panel.set(title=track_title(track), xlabel=f"{results.part.capitalize()} {measure_title(track, measure)}")
    panel.grid(axis="y")
    title = f"{track_title(track)}: the spread over {run_unit(track)}s"
    caption = f"{measure_title(track, measure)}, with a circle for each {run_unit(track)} and a bar at their mean."
    yield finish(canvas, f"seeds-{track_slug(results, track)}", title, caption)


def validation_curves(results: ResultSet, track: Track) -> Iterator[Figure]:
    rows = [row for row in results.on(track) if any("validation" in e for r in row.records.values() for e in r.history)]
    if not rows:
        return
    columns = min(len(rows), 4)
    lines = math.ceil(len(rows) / columns)
    canvas, _ = panels(lines, columns, max(3.6, 1.8 * columns), 0.9 + 1.35 * lines, sharey=True)
    for panel, row in zip(keep_panels(canvas, len(rows)), rows, strict=True):
        draw_curve(panel, row, "validation", color=BLUE)
        panel.set_title(row.label + other_selection(row), fontsize=8)
        panel.grid(axis="y")
    canvas.suptitle(track_title(track), fontsize=9)
    canvas.supxlabel("Epoch", fontsize=8.5)
    canvas.supylabel(f"Validation {axis_title(track, track.selection)}", fontsize=8.5)
    caption = "The runs' mean, in a band from lowest to highest, until the first run stopped."
    yield finish(canvas, f"curves-{track_slug(results, track)}", f"{track_title(track)}: validation curves", caption)


def recall_by_k(results: ResultSet, track: Track, focuses: Sequence[Row]) -> Iterator[Figure]:
    measure = track.headline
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
    ylabel = f"{results.part.capitalize()} Recall@K{view_words(track, measure.candidates)}"
    panel.set(title=track_title(track), xlabel="K", ylabel=ylabel, ylim=(0, None))
    panel.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
    panel.grid()
    canvas.legend(handles=list(panel.lines), loc="outside right center", handlelength=3)
    some = "the best models, the focus and chance" if focuses else "the best models and chance"
    caption = f"The means of {some if len(ranked) > len(chosen) else 'all models'}."
    yield finish(canvas, f"recall-by-k-{track_slug(results, track)}", f"{track_title(track)}: recall by K", caption)

"""Nemenyi's diagram, which shows whether an order of models would hold on other data sets."""

from collections.abc import Container, Iterator, Sequence

import numpy as np
import pandas as pd

from bench.analysis.leaderboard import Leaderboard, Standing
from bench.analysis.overall import overall_order
from bench.report.comparison_tables import experiment_title
from bench.report.figure import BLUE, Figure, finish, panels
from bench.report.titles import measure_title, track_title
from bench.stats.overall import friedman
from bench.study.grid import Grid


def experiment_order(leaderboard: Leaderboard, grid: Grid) -> Iterator[Figure]:
    """The diagram of one experiment's models. Several splits of a data set count once, by their pooled mean."""
    results, tracks = leaderboard.results, [track for track in grid.tasks if track.first in grid.tracks]
    if tracks and not grid.experiment.ablation:
        standings = [leaderboard.standing(track, results.deciding(track)) for track in tracks]
        names = {row.name for row in results.of(grid, tracks[0])}
        yield from critical_difference(grid.experiment.name, experiment_title(grid), standings, names)


def critical_difference(
    name: str, title: str, standings: Sequence[Standing], among: Container[str] | None = None
) -> Iterator[Figure]:
    """The diagram of the overall order of the standings, or nothing with fewer than three data sets or models."""
    order = overall_order(standings, among)
    if not order or (test := friedman(np.array([model.values for model in order]).T)) is None:
        return
    rows = [model.rows[0] for model in order]
    titles = [row.title for row in rows]
    labels = [f"{row.title} ({row.name})" if titles.count(row.title) > 1 else row.title for row in rows]
    canvas, [[panel]] = panels(1, 1, 7.4, 1.3 + 0.19 * len(rows))
    import scikit_posthocs  # slow to import, and most studies do without it

    scikit_posthocs.critical_difference_diagram(
        {label: model.mean_rank for label, model in zip(labels, order, strict=True)},
        pd.DataFrame(test.pairwise, labels, labels),
        ax=panel,
        label_fmt_left="{label} ({rank:.1f}) ",
        label_fmt_right=" ({rank:.1f}) {label}",
        color_palette=dict.fromkeys(labels, "#333333"),
        elbow_props={"linewidth": 0.6},
        marker_props={"s": 10},
        crossbar_props={"color": BLUE, "linewidth": 2},
    )
    panel.set_title(f"Mean rank over {len(standings)} data sets", pad=22)
    measures = dict.fromkeys(measure_title(standing.track, standing.measure) for standing in standings)
    datasets = "; ".join(track_title(standing.track) for standing in standings)
    p = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    caption = (
        f"The order by {' or '.join(measures)} over {datasets} (Friedman's {p}). Rank 1 is best. Nemenyi's test asks "
        "whether an order would hold on other data sets, and a thick line joins models for which these are too few to "
        "say. Whether two models differ on these data sets is for their own test, which the comparison shows."
    )
    yield finish(canvas, f"{name}-critical-difference", f"{title}: would the order hold on other data?", caption)

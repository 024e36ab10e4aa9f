"""Nemenyi's diagram, which shows whether an order of models would hold on other data sets."""

from collections.abc import Container, Iterator, Sequence

import numpy as np
import pandas as pd

from bench.report.figure import BLUE, Figure, finish, panels
from bench.report.titles import measure_title, track_title
from bench.results.boards import Board, OverallBoard
from bench.results.experiments import Experiment
from bench.results.result_set import ResultSet
from bench.stats.overall import friedman


def experiment_order(results: ResultSet, experiment: Experiment) -> Iterator[Figure]:
    """The diagram of one experiment's models. Several splits of a data set count once, by their pooled mean."""
    tracks = [track for track in results.tracks_of(experiment) if track in results.compared_on(experiment)]
    if tracks and not experiment.ablation:
        boards = [results.board(track, track.deciding) for track in tracks]
        names = {row.name for row in results.table(experiment, tracks[0])}
        yield from critical_difference(experiment.name, experiment.heading, boards, names)


def critical_difference(
    name: str, title: str, boards: Sequence[Board], among: Container[str] | None = None
) -> Iterator[Figure]:
    """The diagram of the overall order of the boards, or nothing with fewer than three data sets or models."""
    order = OverallBoard(boards, among).placings
    means = np.array([[part.value for part in placing.parts] for placing in order]).T
    if not order or (test := friedman(means)) is None:
        return
    rows = [placing.row for placing in order]
    titles = [row.title for row in rows]
    labels = [f"{row.title} ({row.name})" if titles.count(row.title) > 1 else row.title for row in rows]
    canvas, [[panel]] = panels(1, 1, 7.4, 1.3 + 0.19 * len(rows))
    import scikit_posthocs  # slow to import, and most studies do without it

    scikit_posthocs.critical_difference_diagram(
        {label: placing.value for label, placing in zip(labels, order, strict=True)},
        pd.DataFrame(test.pairwise, labels, labels),
        ax=panel,
        label_fmt_left="{label} ({rank:.1f}) ",
        label_fmt_right=" ({rank:.1f}) {label}",
        color_palette=dict.fromkeys(labels, "#333333"),
        elbow_props={"linewidth": 0.6},
        marker_props={"s": 10},
        crossbar_props={"color": BLUE, "linewidth": 2},
    )
    panel.set_title(f"Mean rank over {len(boards)} data sets", pad=22)
    measures = dict.fromkeys(measure_title(board.track, board.measure) for board in boards)
    datasets = "; ".join(track_title(board.track) for board in boards)
    p = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.3f}"
    caption = (
        f"The order by {' or '.join(measures)} over {datasets} (Friedman's {p}). Rank 1 is best. Nemenyi's test asks "
        "whether an order would hold on other data sets, and a thick line joins models for which these are too few to "
        "say. Whether two models differ on these data sets is for their own test, which the comparison shows."
    )
    yield finish(canvas, f"{name}-critical-difference", f"{title}: would the order hold on other data?", caption)

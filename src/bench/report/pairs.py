"""What the page needs to compare any two models. Each number in it is text already."""

from collections.abc import Iterator, Sequence
from typing import Any

from bench.analysis.leaderboard import Leaderboard, Standing
from bench.analysis.rows import Row, by_score
from bench.analysis.significance import Comparison
from bench.report.table import p_value
from bench.report.titles import track_title, view_words


def _pair(test: Comparison) -> list[Any]:
    """The gap; and then its interval, its q-value and the outcome, or else why there is no test."""
    gap = test.gap
    if not test.tested:
        return [f"{gap.gap:+.4f}", gap.note]
    figures = [f"{value:+.4f}" for value in (gap.gap, gap.low, gap.high)]
    return [*figures, p_value(test.corrected.q_value).text, test.significant]


def _pairs(standing: Standing, rows: Sequence[Row]) -> list[list[list[Any]]]:
    """For each row, its lead over each later one."""
    return [[_pair(standing.tests[row, later]) for later in rows[index + 1 :]] for index, row in enumerate(rows)]


def pair_data(leaderboard: Leaderboard) -> Iterator[dict[str, Any]]:
    """One entry for each track, view and measure. A track's deciding view comes first."""
    for track in leaderboard.tracks:
        deciding = leaderboard.results.deciding(track)
        for standing in sorted(leaderboard.standings(track), key=lambda s: s.measure.candidates != deciding.candidates):
            measure, rows = standing.measure, by_score(standing.rows, standing.measure)
            yield {
                "dataset": track_title(track),
                "measure": str(measure),
                "view": view_words(track, measure.candidates).strip(),
                "selects": measure[1:] == deciding[1:],
                "models": [row.name for row in rows],
                "values": [f"{standing.values[row]:.4f} {row.seed_mark}".strip() for row in rows],
                "pairs": _pairs(standing, rows),
            }

"""Writes `results/<study>/`."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from bench.analysis.labelling import label_splits
from bench.analysis.leaderboard import LEADERBOARD_COLUMNS, PAIR_COLUMNS, Leaderboard
from bench.analysis.results import Results
from bench.analysis.significance import Comparisons, compare_all
from bench.errors import BenchError
from bench.runs.metrics_file import ListedRun, write_metrics
from bench.storage import write_text
from bench.study.freshness import fingerprint, remove_stamps, results_folder
from bench.study.plan import Plan

SIGNIFICANCE_COLUMNS = (
    *("dataset", "split", "part", "candidates", "metric", "k", "model", "against"),
    *("gap", "gap_low", "gap_high", "effect_size", "p_value", "p_holm", "p_seeds", "significant"),
    *("seeds", "seeds_against", "note", "rank"),
)


def write_complete_results(plan: Plan, stamp: Path) -> None:
    """Write the results of a study whose jobs have all ended, and the stamp that says what they were made from."""
    label_splits(plan)
    made_from = fingerprint(plan)
    if missing := [path for path in plan.needed if not path.exists()]:
        raise BenchError(f"{missing[0]} was deleted while the study ran. Start it again.")
    write_results(Results(plan))
    write_text(stamp, made_from)


def write_results(results: Results) -> None:
    remove_stamps(results.study)
    folder = results_folder(results.study)
    runs = [
        ListedRun(record, key.variant, seed, row.track.task)
        for key, row in results.rows.items()
        for seed, record in row.records.items()
    ]
    write_metrics(folder / "validation.csv", runs, "validation")
    # A record that another study made may hold test results, which a validation-only study must not show.
    write_metrics(folder / "metrics.csv", runs if results.part == "test" else [], "test")
    comparisons = compare_all(results)
    _write_table(folder / "significance.csv", SIGNIFICANCE_COLUMNS, _significance_rows(results, comparisons))
    leaderboard = Leaderboard(results, comparisons)
    _write_table(folder / "leaderboard.csv", LEADERBOARD_COLUMNS, leaderboard.places)
    _write_table(folder / "pairs.csv", PAIR_COLUMNS, leaderboard.pairs)


def _significance_rows(results: Results, comparisons: Comparisons) -> Iterator[list[Any]]:
    for test in comparisons.values():
        gap, track = test.gap, test.focus.track
        names = track.dataset.name, track.label, results.part, *test.measure, test.focus.name, test.other.name
        figures = gap.gap, gap.low, gap.high, gap.effect_size, gap.p_value, test.p_holm, gap.p_seeds, test.significant
        yield [*names, *figures, len(test.focus.records), len(test.other.records), gap.note, track.task.rank]


def _write_table(path: Path, columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    write_text(path, text.getvalue())

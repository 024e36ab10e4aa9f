"""Writes `results/<study>/`."""

import csv
import io
from pathlib import Path

from bench.analysis.labelling import label_splits
from bench.analysis.results import Results
from bench.analysis.significance import compare_all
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
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(SIGNIFICANCE_COLUMNS)
    for test in compare_all(results).values():
        gap, track = test.gap, test.focus.track
        names = track.dataset.name, track.label, results.part, *test.measure, test.focus.name, test.other.name
        figures = gap.gap, gap.low, gap.high, gap.effect_size, gap.p_value, test.p_holm, gap.p_seeds, test.significant
        writer.writerow([*names, *figures, len(test.focus.records), len(test.other.records), gap.note, track.task.rank])
    write_text(folder / "significance.csv", text.getvalue())

"""Writes `results/<study>/`."""

import csv
import io
from pathlib import Path

from bench.analysis.results import Results
from bench.analysis.significance import compare_all
from bench.storage import write_text
from bench.study.metrics_file import write_metrics

SIGNIFICANCE_COLUMNS = (
    *("dataset", "split", "part", "candidates", "metric", "k", "model", "against"),
    *("gap", "gap_low", "gap_high", "effect_size", "p_value", "p_holm", "p_seeds", "significant"),
    *("seeds", "seeds_against", "note"),
)


def results_folder(results: Results) -> Path:
    return Path("results", results.study.study)


def write_results(results: Results) -> None:
    folder = results_folder(results)
    runs = [(key, seed, record) for key, row in results.rows.items() for seed, record in row.records.items()]
    write_metrics(folder / "validation.csv", runs, "validation")
    # A record that another study made may hold test results, which a validation-only study must not show.
    write_metrics(folder / "metrics.csv", runs if results.part == "test" else [], "test")
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(SIGNIFICANCE_COLUMNS)
    for test in compare_all(results).values():
        gap, names = test.gap, (*test.focus.cell.key[:2], results.part, *test.measure, test.focus.name, test.other.name)
        figures = gap.gap, gap.low, gap.high, gap.effect_size, gap.p_value, test.p_holm, gap.p_seeds, test.significant
        writer.writerow([*names, *figures, len(test.focus.records), len(test.other.records), gap.note])
    write_text(folder / "significance.csv", text.getvalue())

"""Writes a study's files in `results/` and `reports/`."""

import sys
from pathlib import Path

from bench.errors import BenchError
from bench.results.rows import EARLIER
from bench.results.tables import write_tables
from bench.storage import write_text
from bench.study.collect import collect, label_splits
from bench.study.freshness import fingerprint, remove_stamps, results_folder
from bench.study.plan import Plan


def write_complete_results(plan: Plan, stamp: Path) -> None:
    """Write the results of a study whose jobs have all ended, and the stamp that says what they were made from."""
    label_splits(plan, fetch=True)
    made_from = fingerprint(plan)
    if missing := [path for path in plan.needed if not path.exists()]:
        raise BenchError(f"{missing[0]} was deleted while the study ran. Start it again.")
    remove_stamps(plan.study)
    write_tables(results_folder(plan.study), [collect(plan)])
    write_text(stamp, made_from)


def build_all(plan: Plan, *, fetch: bool = False) -> Path:
    """Results and report, from the records that exist. With `fetch`, data is downloaded where a test needs it."""
    from bench.report.build import build_report  # slow to import, and aggregation does without it

    label_splits(plan, fetch=fetch)
    results = collect(plan, earlier_runs=True)
    earlier = (f"{row.name} on {row.about.split.dataset}" for row in results.rows if row.settings_origin == EARLIER)
    for name in dict.fromkeys(earlier):
        print(f"{name}: {EARLIER}.", file=sys.stderr)
    remove_stamps(plan.study)
    write_tables(results_folder(plan.study), [results])
    return build_report(results, plan.report_folder, results_folder(plan.study))

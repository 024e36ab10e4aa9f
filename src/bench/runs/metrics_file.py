"""`metrics.csv`, which has the same columns for one run and for a study."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bench.evaluation.task import Task
from bench.results.record import Part, Record
from bench.storage import write_csv

COLUMNS = ("dataset", "split", "model", "variant", "seed", "candidates", "metric", "k", "value", "rank")


class ListedRun(NamedTuple):
    """A record, with the variant and the seed under which it is listed and the task that says what to show of it."""

    record: Record
    variant: str
    seed: int
    task: Task


def write_metrics(path: Path, runs: Iterable[ListedRun], part: Part) -> None:
    rows = (
        (record.dataset, record.split, record.model, variant, seed, *measure, value, task.rank)
        for record, variant, seed, task in runs
        for measure, value in record.metrics(part, task.measures).items()
    )
    write_csv(path, COLUMNS, rows)

"""`metrics.csv`, which has the same columns for one run and for a study."""

import csv
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from bench.evaluation.task import Task
from bench.runs.record import Part, Record
from bench.storage import atomic

COLUMNS = ("dataset", "split", "model", "variant", "seed", "candidates", "metric", "k", "value", "rank")


class ListedRun(NamedTuple):
    """A record, with the variant and the seed under which it is listed and the task that says what to show of it."""

    record: Record
    variant: str
    seed: int
    task: Task


def write_metrics(path: Path, runs: Iterable[ListedRun], part: Part) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(COLUMNS)
        for record, variant, seed, task in runs:
            whose, values = (
                (record.dataset, record.split, record.model, variant, seed),
                record.metrics(part, task.measures),
            )
            writer.writerows((*whose, *measure, value, task.rank) for measure, value in values.items())

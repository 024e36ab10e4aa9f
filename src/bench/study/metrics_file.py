"""`metrics.csv`, which has the same columns for one run and for a study."""

import csv
from collections.abc import Iterable
from pathlib import Path

from bench.storage import atomic
from bench.study.cells import CellKey
from bench.training.record import Part, Record

COLUMNS = (*CellKey._fields, "seed", "candidates", "metric", "k", "value")


def write_metrics(path: Path, runs: Iterable[tuple[CellKey, int, Record]], part: Part) -> None:
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(COLUMNS)
        for key, seed, record in runs:
            writer.writerows((*key, seed, *measure, value) for measure, value in record.metrics(part).items())

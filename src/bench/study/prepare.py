"""From the name of a data set to its split in memory. None of this needs torch."""

from pathlib import Path
from typing import Literal

from bench.data.catalog import find_dataset, find_split
from bench.data.dataset import Dataset
from bench.data.download import fetch_dataset
from bench.data.readers import read_dataset
from bench.data.spec import DatasetSpec, SplitSpec
from bench.data.split import Split, make_split
from bench.study.config import load_study


def split_spec(dataset: str, method: Literal["released", "random"] | None, seed: int, study: str | None) -> SplitSpec:
    """`study` names a study whose `data` and `sources` apply."""
    config = load_study(study) if study else None
    return find_split(
        find_dataset(dataset, config.data, config.sources) if config else find_dataset(dataset), method, seed
    )


def prepare(spec: DatasetSpec, raw: Path) -> Dataset:
    """Read a data set, after downloading into `raw` whatever is missing there."""
    return read_dataset(fetch_dataset(spec, raw), spec.config)


def load_split(spec: SplitSpec, raw: Path) -> Split:
    """The split is not yet proved."""
    return make_split(prepare(spec.dataset, raw), spec)

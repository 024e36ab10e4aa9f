"""From the spec of a data set to its split in memory. None of this needs torch."""

from pathlib import Path

from bench.data.dataset import Dataset
from bench.data.download import fetch_dataset
from bench.data.readers import read_dataset
from bench.data.spec import DatasetSpec, SplitSpec
from bench.data.split import Split
from bench.data.splitters import make_split


def prepare(spec: DatasetSpec, raw: Path) -> Dataset:
    """Read a data set, after downloading into `raw` whatever is missing there."""
    return read_dataset(fetch_dataset(spec, raw), spec.config)


def load_split(spec: SplitSpec, raw: Path) -> Split:
    """The split is not yet proved."""
    return make_split(prepare(spec.dataset, raw), spec)

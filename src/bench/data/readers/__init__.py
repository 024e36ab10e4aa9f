"""One reader per file layout."""

from collections.abc import Callable, Mapping
from pathlib import Path

from bench.data.dataset import Dataset
from bench.data.readers.amazon import read_amazon, read_amazon_lists
from bench.data.readers.bundles import read_bundles
from bench.data.readers.citeulike import read_aldi, read_citeulike
from bench.data.readers.generated import generate
from bench.data.readers.lastfm import read_lastfm
from bench.data.readers.tables import read_tables
from bench.data.spec import DatasetConfig

_READERS: dict[str, Callable[[Mapping[str, Path], DatasetConfig], Dataset]] = {
    "bundles": read_bundles,
    "citeulike": read_citeulike,
    "aldi": read_aldi,
    "lastfm": read_lastfm,
    "amazon": read_amazon,
    "amazon-lists": read_amazon_lists,
    "tables": read_tables,
    "generated": lambda _, config: generate(config),
}


def read_dataset(files: Mapping[str, Path], config: DatasetConfig) -> Dataset:
    return _READERS[config.layout](files, config)

"""The built-in data sets: one file for each, with its sources, licence, citations, revision, options and reader.

A file here that defines a `BuiltinDataset` with a `name` is found with no other edit. Every command imports all of
them, so each imports Arrow and pandas only inside `load`. This package may import `importer`, `data` and `features`.
"""

from collections.abc import Mapping
from functools import cache

from bench.data.spec import DatasetConfig
from bench.datasets.base import BuiltinDataset
from bench.discovery import named_classes
from bench.errors import BenchError, unknown
from bench.importer.folders import ROLES


@cache
def builtin_datasets() -> Mapping[str, BuiltinDataset]:
    return {name: kind() for name, kind in named_classes(__name__, BuiltinDataset).items()}


def reader_of(config: DatasetConfig, base: str) -> BuiltinDataset:
    """The built-in data set whose `load` reads these files: `base`, unless the config names another's layout.

    For the layouts of users' folders it is the base class, which leaves the reading to the importer.
    """
    builtin = builtin_datasets()
    if base and not config.path and builtin[base].layout == config.layout:
        return builtin[base]
    if config.layout in ROLES:
        return BuiltinDataset()
    layouts = {dataset.layout: dataset for dataset in reversed(list(builtin.values()))}
    if config.layout not in layouts:
        raise BenchError(unknown("layout", config.layout, {*ROLES, *layouts}))
    return layouts[config.layout]

"""The readers of the layouts `tables`, `bundles`, `amazon` and `generated`, and the steps that all readers share."""

from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path

from bench.data.dataset import Dataset
from bench.data.inputs import Input
from bench.data.spec import DatasetConfig, Files
from bench.importer.folders import other_files
from bench.importer.readers.assemble import assemble, select
from bench.importer.readers.raw import RawData

Reader = Callable[[Files, DatasetConfig], RawData]
_MOST_LISTED_FILES = 30


def read_layout(files: Files, config: DatasetConfig) -> RawData:
    """Call `read` in the module that is named after the layout. Only that module's libraries are imported."""
    raw: RawData = import_module(f"{__name__}.{config.layout}").read(files, config)
    return raw


def read_files(files: Files, config: DatasetConfig, read: Reader = read_layout) -> RawData:
    """Read and filter a data set, and record what became of every file. Its content is not yet encoded."""
    raw = read(files, config)
    described = {entry.file for entry in raw.inputs}
    raw.inputs.extend(Input(path.name, "", role) for role, path in files.items() if path.name not in described)
    if config.path:
        unread = [name for name in other_files(Path(config.path), config.files) if not name.endswith((".yaml", ".yml"))]
        if len(unread) > _MOST_LISTED_FILES:
            unread[_MOST_LISTED_FILES:] = [f"{len(unread) - _MOST_LISTED_FILES:,} more files"]
        raw.inputs.extend(Input(name, "", "", used=False) for name in unread)
    return select(raw, config)


def read_dataset(
    files: Files, config: DatasetConfig, read: Reader = read_layout, caches: Sequence[Path] = ()
) -> Dataset:
    """Read, filter and encode a data set. `caches` are the folders of sentence embeddings."""
    return assemble(read_files(files, config, read), config, caches)

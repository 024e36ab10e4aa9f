"""One reader per file layout."""

from collections.abc import Mapping, Sequence
from importlib import import_module
from pathlib import Path

from bench.data.dataset import Dataset
from bench.data.inputs import Input
from bench.data.spec import DatasetConfig
from bench.importer.folders import other_files
from bench.importer.readers.assemble import assemble, select
from bench.importer.readers.raw import RawData

#: By module and function, so that generated data needs none of the libraries that read files.
_READERS = {
    "bundles": ("bundles", "read_bundles"),
    "citeulike": ("citeulike", "read_citeulike"),
    "aldi": ("citeulike", "read_aldi"),
    "lastfm": ("lastfm", "read_lastfm"),
    "amazon": ("amazon", "read_amazon"),
    "amazon-lists": ("amazon", "read_amazon_lists"),
    "tables": ("tables", "read_tables"),
    "generated": ("generated", "generate"),
}
_MOST_LISTED_FILES = 30


def read_files(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    module, function = _READERS[config.layout]
    raw: RawData = getattr(import_module(f"{__name__}.{module}"), function)(files, config)
    described = {entry.file for entry in raw.inputs}
    raw.inputs.extend(Input(path.name, "", role) for role, path in files.items() if path.name not in described)
    if config.path:
        unread = [name for name in other_files(Path(config.path), config.files) if not name.endswith((".yaml", ".yml"))]
        if len(unread) > _MOST_LISTED_FILES:
            unread[_MOST_LISTED_FILES:] = [f"{len(unread) - _MOST_LISTED_FILES:,} more files"]
        raw.inputs.extend(Input(name, "", "", used=False) for name in unread)
    return raw


def read_dataset(files: Mapping[str, Path], config: DatasetConfig, caches: Sequence[Path] = ()) -> Dataset:
    """`caches` are the folders of sentence embeddings."""
    return assemble(select(read_files(files, config), config), config, caches)

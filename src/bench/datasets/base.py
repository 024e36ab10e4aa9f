"""What the file of a built-in data set states."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from bench.data.spec import About, DatasetConfig, Files, FileSource
from bench.importer.readers import read_layout
from bench.importer.readers.raw import RawData

NO_LICENCE = "None is stated. The source asks to be cited."


class Download(NamedTuple):
    path: str
    """Its place in the folder of downloads and in a mirror."""
    source: FileSource


def downloads(folder: str, url: str, **files: Sequence[str]) -> dict[str, Download]:
    """By role, files that lie under one `url` and are kept in one `folder`.

    Each is given as its name and its hash: a SHA-256, or else git's blob id. A third entry is `FileSource.equivalent`.
    """
    found = {}
    for role, (name, checksum, *equivalent) in files.items():
        hashes = {"sha256" if len(checksum) == 64 else "git_blob": checksum, "equivalent": "".join(equivalent)}
        found[role] = Download(f"{folder}/{name}", FileSource(url=f"{url}/{name}", **hashes))
    return found


class BuiltinDataset:
    name: str
    revision: int
    """Raise it whenever a change to `load` changes the data. Keys follow the options and the hashes by themselves."""
    layout: str
    """A layout that the importer reads, or any other name for the files that its own `load` reads."""
    options: Mapping[str, Any]
    """Keys of `DatasetConfig`, of which `cold` is required. A study may change them."""
    about: About
    citations: Sequence[str] = ()
    """BibTeX entries for the data, and for those who prepared or split it."""
    files: Mapping[str, Download] = {}
    """By role. `test` marks a released split. `titles` marks lines of text, and `metadata` a table of content."""
    other_files: Mapping[str, Download] = {}
    """Those that a study may name under `files` in place of the usual ones."""
    has_times: bool = False
    """Whether its own `load` gives the pairs' times."""

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        """Read the verified files, which are given by role. Filters and encoders are applied afterwards."""
        return read_layout(files, config)

    @property
    def revisions(self) -> dict[str, int]:
        """Its revision, and those of the data sets whose code it inherits."""
        kinds = (kind for kind in type(self).mro() if issubclass(kind, BuiltinDataset))
        return {kind.name: kind.revision for kind in kinds if "name" in vars(kind)}

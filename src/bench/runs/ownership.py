"""Whose run a folder holds, so that `bench run` and `bench refit` replace only their own earlier output."""

import csv
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from bench.errors import BenchError
from bench.models.plugins import plugin_files
from bench.outputs import Inputs, check_outputs
from bench.results.description import ModelSpec
from bench.results.record import Part, Record
from bench.results.tables import METRIC_COLUMNS
from bench.runs.checkpoint import CHECKPOINT
from bench.runs.store import WEIGHTS
from bench.runs.tensorfile import read_meta
from bench.schema import Schema
from bench.storage import DamagedFileError, write_text

MANIFEST, RECORD = ".bench-run.json", "record.npz"
TABLES: dict[Part, str] = {"validation": "validation.csv", "test": "metrics.csv"}
#: The files at the top of a run's folder.
RUN_FILES = (WEIGHTS, RECORD, *TABLES.values(), CHECKPOINT, MANIFEST)
#: What a refitted model has in place of a split's label.
ALL_PAIRS = "all pairs"


class Subject(NamedTuple):
    """What tells one run from another. Its settings and its data's contents may change, and it is still the same run.

    None stands for what a file does not say.
    """

    model: str
    dataset: str | None
    split: str | None
    seed: int | None
    rank: str | None

    @classmethod
    def of_weights(cls, meta: dict[str, Any]) -> Self:
        """From the header of the weights, which names the files `<data set>-<key>` and `<data set>-<split>-<key>`."""
        model, rank = meta["model"]["name"], meta["task"] and meta["task"]["rank"]
        if "refit_of" in meta:
            return cls(model, meta.get("dataset_name"), ALL_PAIRS, None, rank)
        dataset, split = (Path(meta[name]).stem.rpartition("-")[0] for name in ("dataset", "split"))
        return cls(model, dataset, split.removeprefix(f"{dataset}-"), meta["seed"], rank)

    @classmethod
    def of_record(cls, record: Record) -> Self:
        about = record.about
        return cls(about.model.name, about.split.dataset, about.split.label, about.seed, about.task.rank)

    def matches(self, other: Self) -> bool:
        return all(None in pair or pair[0] == pair[1] for pair in zip(self, other, strict=True))

    def __str__(self) -> str:
        name = f"{self.model} on {self.dataset}" if self.dataset else self.model
        lists = f", lists of {self.rank}" if self.rank else ""
        if self.split == ALL_PAIRS:
            return f"a refitted model ({name}{lists})"
        return f"an evaluated run ({name}, split {self.split}, seed {self.seed}{lists})"


class Manifest(Schema):
    """What a run's folder is for and what it was made from. It is written before the training starts."""

    version: Literal[1] = 1
    subject: Subject
    inputs: Inputs
    """The user's files. Commands that use the run later protect them too."""

    def save(self, folder: Path) -> None:
        write_text(folder / MANIFEST, self.model_dump_json(indent=1) + "\n")

    @classmethod
    def load(cls, folder: Path) -> Self | None:
        """None if the folder has no readable one. A study's runs have none."""
        with suppress(OSError, ValueError):
            return cls.model_validate_json((folder / MANIFEST).read_bytes())
        return None


def plugin_inputs(model: ModelSpec) -> Inputs:
    """The files of the plug-ins that define a model and its backbone."""
    return Inputs.of(*plugin_files(own.plugin for own in (model, model.backbone) if own and own.plugin))


class Contents:
    """What runs have left in a folder, at the time of the call. A damaged file counts as a missing one."""

    def __init__(self, folder: Path) -> None:
        self.folder, place = folder, folder.resolve()
        #: The header of the weights, or else nothing.
        self.header: dict[str, Any] = {}
        self.record: Record | None = None
        with suppress(DamagedFileError):
            self.header = read_meta(place / WEIGHTS, "weights") if (place / WEIGHTS).is_file() else {}
        with suppress(DamagedFileError):
            self.record = Record.load(place / RECORD) if (place / RECORD).is_file() else None
        manifest = Manifest.load(place)
        stated = {
            MANIFEST: manifest.subject if manifest else None,
            WEIGHTS: Subject.of_weights(self.header) if self.header else None,
            RECORD: Subject.of_record(self.record) if self.record else None,
            CHECKPOINT: None,
        }
        # A checkpoint does not say whose it is, and a damaged file cannot. They belong to the run that the others name.
        usual = next(filter(None, stated.values()), None)
        #: The run that wrote each of the `RUN_FILES`. A file that is missing or that no run wrote is left out.
        self.owners = {name: own or usual for name, own in stated.items() if usual and (place / name).is_file()}
        # A study's table has the same columns. So a table is a run's only if the record beside it has such results.
        owner = stated[RECORD] or stated[WEIGHTS]
        for part, name in TABLES.items():
            if owner and (not self.record or part in self.record.ranks) and _lists_only(place / name, owner):
                self.owners[name] = owner

    def check(self, subject: Subject, names: list[str], inputs: Inputs, *, overwrite: bool) -> None:
        """Refuse to put a run of `subject` into the folder if one of the files `names` would be lost."""

        def objection(path: Path) -> str | None:
            if path.name == WEIGHTS and self.header.get("dataset", "").startswith(".."):
                return "belongs to a study's run"  # only those keep their data outside their folder
            if owner := self.owners.get(path.name):
                return None if owner.matches(subject) else f"belongs to {owner}"
            return None if path.name == CHECKPOINT and _is_checkpoint(path) else "was not written by this command"

        check_outputs([self.folder / name for name in names], inputs, objection, overwrite=overwrite)


def _lists_only(table: Path, owner: Subject) -> bool:
    """Whether the file is a table of metrics with rows of this run alone. That of format 1 has no column `rank`."""
    with suppress(OSError, ValueError, csv.Error), table.open(encoding="utf-8", newline="") as stream:
        header, *rows = csv.reader(stream)
        listed = (Subject(model, dataset, split, int(seed), None) for dataset, split, model, _, seed, *_ in rows)
        return tuple(header) in (METRIC_COLUMNS, METRIC_COLUMNS[:-1]) and all(map(owner.matches, listed))
    return False


def _is_checkpoint(path: Path) -> bool:
    with suppress(BenchError):
        return bool(read_meta(path, "checkpoint"))
    return False

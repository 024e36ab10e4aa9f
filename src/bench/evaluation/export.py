"""`bench export`: a split as files, in a folder where they destroy nothing."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bench.data.spec import SplitSpec
from bench.evaluation.lists import EXPORT_HEADER, export_split, exported_names
from bench.evaluation.task import Task
from bench.outputs import Inputs, check_outputs
from bench.prepare import load_split
from bench.storage import file_hash, unstamp


def export(spec: SplitSpec, task: Task, downloads: Path, inputs: Inputs, folder: Path, *, overwrite: bool) -> None:
    """An earlier export of the same data set, split and direction is replaced, unless its files were edited."""
    subject = {"dataset": spec.dataset.name, "split": spec.label, "rank": task.rank}
    earlier = _header(folder / EXPORT_HEADER)

    @cache
    def expected() -> dict[str, str]:
        """The hashes of the earlier export's files. Where it stored none, its files must equal those of a new one.

        Such an export is of a release that shuffled nothing.
        """
        if earlier and "files" in earlier:
            return dict(earlier["files"])
        with TemporaryDirectory() as scratch:
            unshuffled = task.model_copy(update={"shuffled": False})
            export_split(load_split(spec, downloads).validate(), unshuffled, Path(scratch), subject)
            return {path.name: file_hash(path) for path in Path(scratch).iterdir()}

    def objection(path: Path) -> str | None:
        if earlier is None:
            return "was not written by this command"
        if others := [f"{key} {earlier[key]}" for key, value in subject.items() if earlier.get(key, value) != value]:
            return f"belongs to an export with the {' and the '.join(others)}"
        if path.name != EXPORT_HEADER and expected().get(path.name) != file_hash(path):
            return "is not as the last export of this split left it"
        return None

    check_outputs([folder / name for name in exported_names(task)], inputs, objection, overwrite=overwrite)
    export_split(load_split(spec, downloads).validate(), task, folder, subject)


def _header(path: Path) -> dict[str, Any] | None:
    """The contents of an export's `split.json`. None if the file is missing or is something else."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        return unstamp("export", path.read_bytes(), path)
    return None

"""Recognise the layout of a user's folder from its file names and table headers."""

import re
from collections.abc import Container, Mapping
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

from bench.data.delimited import DelimitedFile
from bench.data.spec import DatasetConfig
from bench.errors import BenchError, unknown


def _table(stem: str) -> tuple[str, ...]:
    return tuple(f"{stem}.{suffix}{packed}" for suffix in ("csv", "tsv") for packed in ("", ".gz"))


#: For each layout, the file names (in any letter case) that play each role. The first role marks the layout.
ROLES: dict[str, dict[str, tuple[str, ...]]] = {
    "tables": {
        stem: _table(stem) for stem in ("interactions", "items", "bundle_items", "user_items", "users", "vectors")
    },
    "bundles": {
        "train": ("user_bundle_train.txt",),
        "validation": ("user_bundle_tune.txt",),
        "test": ("user_bundle_test.txt",),
        "bundle_items": ("bundle_item.txt",),
        "user_items": ("user_item.txt",),
        "size": ("*_data_size.txt",),
    },
    "amazon": {"metadata": ("meta_*.json.gz", "meta_*.json"), "ratings": ()},
}


def folder_name(folder: Path, reserved: Container[str]) -> str:
    """A name for a folder's data that is safe in paths and never that of a built-in data set."""
    name = re.sub(r"[^A-Za-z0-9_.-]+", "-", folder.resolve().name).strip("_.-")[:56] or "data"
    return f"{name}-folder" if name in reserved else name


def describe_folder(values: Mapping[str, Any]) -> dict[str, Any]:
    """Complete a config that has a `path` with the `layout`, `files` and `cold` that the folder implies."""
    folder = Path(str(values["path"])).expanduser().resolve()
    if not folder.is_dir():
        raise BenchError(f"the data folder {folder} does not exist")
    given = DatasetConfig.parse({**values, "layout": "tables", "cold": values.get("cold", "items")}, str(folder))
    layout = values.get("layout") or _layout(folder, given.files)
    if layout not in ROLES:
        raise BenchError(unknown("layout of a folder", str(layout), ROLES))
    files = dict(given.files)
    for role, name in files.items():
        if role not in ROLES[layout]:
            raise BenchError(f"{folder}: {unknown('role in `files`', role, ROLES[layout])}")
        if not (folder / name).is_file():
            raise BenchError(f"{folder / name}, named under `files.{role}`, does not exist")
    for role, patterns in ROLES[layout].items():
        if role not in files and (found := _find(folder, patterns, role)):
            files[role] = found
    cold = (
        values.get("cold") or {"bundles": "bundles", "amazon": "items"}.get(layout) or _cold_side(folder, given, files)
    )
    if layout == "amazon" and "ratings" not in files and "metadata" in files:
        category = files["metadata"].lower().removeprefix("meta_").split(".json")[0]
        names = [f"{category}{end}" for end in (".csv", ".csv.gz", ".json.gz", ".json", "_5.json.gz", "_5.json")]
        if found := next(filter(None, (_find(folder, (name,), "ratings") for name in names)), None):
            files["ratings"] = found
    return {**values, "path": str(folder), "layout": layout, "cold": cold, "files": _used(folder, layout, cold, files)}


def releases_split(config: DatasetConfig) -> bool:
    """Whether the files say which pairs are for testing."""
    if config.layout == "tables":
        table = DelimitedFile(Path(config.path, config.files["interactions"]), ["user"], config.columns)
        return table.has("split")
    return "test" in config.files


def require_times(config: DatasetConfig) -> None:
    """Refuse a table of pairs that has no column of times, before any job starts."""
    if config.layout == "tables":
        DelimitedFile(Path(config.path, config.files["interactions"]), ["user"], config.columns).position("time")


def _find(folder: Path, patterns: tuple[str, ...], role: str) -> str | None:
    names = sorted(
        p.name for p in folder.iterdir() if p.is_file() and any(fnmatch(p.name.lower(), q) for q in patterns)
    )
    if len(names) > 1:
        raise BenchError(f"{folder} has {' and '.join(names)}; say which is meant with `files.{role}`")
    return names[0] if names else None


def _layout(folder: Path, files: Mapping[str, str]) -> str:
    for layout, roles in ROLES.items():
        role, patterns = next(iter(roles.items()))
        if role in files or _find(folder, patterns, role):
            return layout
    raise BenchError(
        f"{folder} holds no data set: it has no interactions.csv (tables), user_bundle_train.txt (bundle layout) or "
        "meta_<category>.json.gz (Amazon 2018). Other names go under `files` in the study's `data`."
    )


def _cold_side(folder: Path, config: DatasetConfig, files: Mapping[str, str]) -> str:
    if "interactions" in files and DelimitedFile(folder / files["interactions"], ["user"], config.columns).has(
        "bundle"
    ):
        return "bundles"
    return "users" if "users" in files and "items" not in files else "items"


def _used(folder: Path, layout: str, cold: str, files: Mapping[str, str]) -> dict[str, str]:
    """The files that the reader opens. A missing one is an error before any job starts."""
    if layout == "tables":
        content = "bundle_items" if cold == "bundles" else "vectors" if "vectors" in files else cold
        needed, optional = ["interactions", content], ["user_items"] if cold == "bundles" else []
    elif layout == "bundles":
        needed, optional = ["train", "bundle_items"], list(ROLES[layout])
    else:
        needed, optional = ["metadata", "ratings"], []
    for role in needed:
        if role not in files:
            name = next(iter(ROLES[layout][role]), "<category>.csv")
            raise BenchError(f"{folder / name} is missing. If it has another name, give that under `files.{role}`.")
    return {role: name for role, name in files.items() if role in needed + optional}

"""The bundle layout: one pair of whole numbers per line."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.data.dataset import PARTS
from bench.data.spec import DatasetConfig, Files, TableOptions
from bench.errors import BenchError
from bench.importer.readers.pairs import MAX_IDS, merged
from bench.importer.readers.raw import Counts, RawData
from bench.importer.tables.header import Heading
from bench.importer.tables.table import InputTable

_SIDES = {
    **dict.fromkeys(PARTS, ("user", "bundle")),
    "user_items": ("user", "item"),
    "bundle_items": ("bundle", "item"),
}
_ALL_SIDES = ("user", "bundle", "item")
#: Whole numbers up to here are exact as floats.
_LARGEST_ID = 10**15


def read(files: Files, config: DatasetConfig) -> RawData:
    size = _read_size(files["size"]) if "size" in files else {}
    if config.ids == "all":
        limits = size or dict.fromkeys(_ALL_SIDES, MAX_IDS)
    else:  # ids may start at 1
        limits = {side: size[side] + 1 if size else _LARGEST_ID for side in _ALL_SIDES}
    pairs = {
        role: _read_numbers(files[role], {side: limits[side] for side in sides}, config.tables.get(role))
        for role, sides in _SIDES.items()
        if role in files
    }
    ids = {}
    for side in _ALL_SIDES:
        found = np.sort(pc.unique(np.concatenate([own[side] for own in pairs.values() if side in own])))
        if len(found) > MAX_IDS:
            raise BenchError(f"{files['train'].parent} is past the limit of {MAX_IDS:,} ids on a side")
        if size and len(found) and (found[0], found[-1]) == (0, size[side]):
            raise BenchError(
                f"{files['size']} counts {size[side]:,} {side}s, but their ids run from 0 to {size[side]:,}"
            )
        ids[side] = np.arange(size.get(side, 1 + found.max(initial=0))) if config.ids == "all" else found
    notes, matrices = dict[str, int](), {}
    for role, own in pairs.items():
        rows, columns = (np.asarray(pc.index_in(own[side], pa.array(ids[side]))) for side in own)
        left, right = (ids[side] for side in own)
        matrices[role] = merged(rows, columns, (len(left), len(right)), notes, files[role].name)
    users, bundles, items = (list(map(str, ids[side].tolist())) for side in _ALL_SIDES)
    parts = {part: matrices[part] for part in PARTS if part in matrices}
    content = Counts("items", matrices["bundle_items"], items)
    return RawData(users, bundles, parts, content, notes, user_items=matrices.get("user_items"))


def _read_numbers(path: Path, limits: Mapping[str, int], options: TableOptions | None = None) -> dict[str, np.ndarray]:
    """The columns of a file with no header, by the names in `limits`. Each number is below its column's limit."""
    table = InputTable(path, Heading(list(limits), stated=list(limits)), options)
    rows = table.columns(range(len(table.header)))
    for position in (position for position, name in enumerate(table.header) if not name):
        is_filled = np.asarray(pc.not_equal(rows.text(position), ""))
        rows.refuse(is_filled, lambda _: f"expected {len(limits)} numbers, found more")
    return {name: rows.positions(table.position(name), limit) for name, limit in limits.items()}


def _read_size(path: Path) -> dict[str, int]:
    counts = _read_numbers(path, dict.fromkeys(_ALL_SIDES, _LARGEST_ID))
    if not len(counts["user"]):
        raise BenchError(f"{path} is empty; it should hold the numbers of users, bundles and items")
    if max(values[0] for values in counts.values()) > MAX_IDS:
        raise BenchError(f"{path} is past the limit of {MAX_IDS:,} ids on a side")
    return {side: int(values[0]) for side, values in counts.items()}

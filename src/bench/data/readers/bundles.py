"""The bundle layout: one pair of ids from 0 per line."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np

from bench.data.dataset import PARTS, Dataset
from bench.data.lines import read_lines, whole_numbers
from bench.data.readers.assemble import assemble
from bench.data.readers.pairs import MAX_IDS, merged, numbered
from bench.data.spec import DatasetConfig
from bench.errors import BenchError, LineError

_SIDES = {
    **dict.fromkeys(PARTS, ("user", "bundle")),
    "user_items": ("user", "item"),
    "bundle_items": ("bundle", "item"),
}
_FIELD = re.compile(r"[^\s,;]+")


def read_bundles(files: Mapping[str, Path], config: DatasetConfig) -> Dataset:
    stated = _read_size(files["size"]) if "size" in files else None
    limits = stated or dict.fromkeys(("user", "bundle", "item"), MAX_IDS)
    pairs = {role: _read_pairs(files[role], sides, limits) for role, sides in _SIDES.items() if role in files}
    size = stated or {
        side: 1
        + max(
            int(ids[:, _SIDES[role].index(side)].max(initial=0)) for role, ids in pairs.items() if side in _SIDES[role]
        )
        for side in limits
    }
    notes: dict[str, int] = {}
    matrices = {
        role: merged(ids[:, 0], ids[:, 1], (size[_SIDES[role][0]], size[_SIDES[role][1]]), notes, files[role].name)
        for role, ids in pairs.items()
    }
    parts = {part: matrices[part] for part in PARTS if part in matrices}
    users, bundles = numbered(size["user"]), numbered(size["bundle"])
    return assemble(
        config, users, bundles, parts, ("items", matrices["bundle_items"]), notes, matrices.get("user_items")
    )


def _rows(path: Path, width: int) -> Iterator[tuple[int, list[int]]]:
    for line, text in enumerate(read_lines(path), 1):
        if fields := _FIELD.findall(text):
            if len(fields) != width:
                raise LineError(path, line, f"expected {width} numbers, found {text.strip()[:60]!r}")
            yield line, whole_numbers(fields, path, line)


def _read_size(path: Path) -> dict[str, int]:
    for line, counts in _rows(path, 3):
        if max(counts) > MAX_IDS:
            raise LineError(path, line, f"past the limit of {MAX_IDS:,} ids on a side")
        return dict(zip(("user", "bundle", "item"), counts, strict=True))
    raise BenchError(f"{path} is empty; it should hold the numbers of users, bundles and items")


def _read_pairs(path: Path, sides: tuple[str, str], limits: Mapping[str, int]) -> np.ndarray:
    def checked() -> Iterator[list[int]]:
        for line, pair in _rows(path, 2):
            for side, value in zip(sides, pair, strict=True):
                if value >= limits[side]:
                    raise LineError(path, line, f"{side} {value} is out of range: ids must be below {limits[side]:,}")
            yield pair

    return np.fromiter(checked(), np.dtype((np.int32, 2)))

"""A user's own tables. Ids are text and stay as they are."""

from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, ContentKind, Dataset
from bench.data.delimited import DelimitedFile
from bench.data.readers.assemble import Texts, assemble
from bench.data.readers.pairs import Pairs, all_ids, note
from bench.data.readers.timeline import TimeColumn
from bench.data.spec import DatasetConfig
from bench.errors import LineError

_PART_NAMES = {part: part for part in PARTS} | dict.fromkeys(("valid", "val", "dev", "tune"), "validation")


def read_tables(files: Mapping[str, Path], config: DatasetConfig) -> Dataset:
    partner, target = {"bundles": ("user", "bundle"), "items": ("user", "item"), "users": ("item", "user")}[config.cold]
    notes: dict[str, int] = {}
    times = TimeColumn(files["interactions"], config.day_first) if config.split == "time" else None
    pairs = _interactions(files["interactions"], partner, target, config, notes, times)
    partners = all_ids(*(part.left for part in pairs.values()))
    paired = all_ids(*(part.right for part in pairs.values()))

    def dataset(
        rows: list[str],
        columns: list[str],
        content: tuple[ContentKind, csr_array] | Texts,
        user_items: csr_array | None = None,
    ) -> Dataset:
        parts = {name: part.matrix(rows, columns, notes) for name, part in pairs.items()}
        first = pairs["train"].first_times(rows, columns, times.seconds()) if times else None
        return assemble(config, rows, columns, parts, content, notes, user_items, first)

    if config.cold == "bundles":
        contents = _links(files["bundle_items"], "bundle", config)
        owned = _links(files["user_items"], "user", config) if "user_items" in files else Pairs("user_items")
        users, bundles = all_ids(partners, owned.left), all_ids(paired, contents.left)
        items = all_ids(contents.right, owned.right)
        values, user_items = contents.matrix(bundles, items, notes), owned.matrix(users, items, notes)
        return dataset(users, bundles, ("items", values), user_items)
    if "vectors" in files:
        vectors = _vectors(files["vectors"], target, config)
        targets = all_ids(paired, vectors)
        note(notes, f"{config.cold} with no row of content", len(targets) - len(vectors))
        empty = np.zeros_like(next(iter(vectors.values()), np.zeros(1, np.float32)))
        values = csr_array(np.stack([vectors.get(name, empty) for name in targets]))
        return dataset(partners, targets, ("vectors", values))
    texts = _texts(files[config.cold], target, config, notes)
    return dataset(partners, all_ids(paired, texts), lambda _: texts)


def _interactions(
    path: Path, left: str, right: str, config: DatasetConfig, notes: dict[str, int], times: TimeColumn | None
) -> dict[str, Pairs]:
    """By part. If `times` is given, it collects the time of each pair, and all pairs are in one part."""
    table = DelimitedFile(path, [left, right], config.columns)
    first, second = table.position(left), table.position(right)
    split = table.position("split") if table.has("split") and not times else None
    time = table.position("time") if times else 0
    rating = None if config.min_rating is None else table.position("rating")
    parts = {part: Pairs(path.name) for part in PARTS}
    for line, cells in table.rows():
        part = "train" if split is None else _PART_NAMES.get(cells[split].lower())
        if part is None:
            raise LineError(path, line, f"the split is {cells[split or 0]!r}; it must be train, validation or test")
        if rating is not None and table.number(cells, rating, line) < (config.min_rating or 0):
            note(notes, "pairs dropped by the rating threshold", 1)
        else:
            parts[part].add(table.identifier(cells, first, line), table.identifier(cells, second, line))
            if times:
                times.add(cells[time], line)
    if split is None:
        return {"train": parts["train"]}
    # An empty test part stays, so that the split is refused and not replaced by a random one.
    return {name: part for name, part in parts.items() if part.left or name != "validation"}


def _links(path: Path, owner: str, config: DatasetConfig) -> Pairs:
    table, pairs = DelimitedFile(path, [owner, "item"], config.columns), Pairs(path.name)
    first, second = table.position(owner), table.position("item")
    for line, cells in table.rows():
        pairs.add(table.identifier(cells, first, line), table.identifier(cells, second, line))
    return pairs


def _texts(path: Path, key: str, config: DatasetConfig, notes: dict[str, int]) -> dict[str, str]:
    table = DelimitedFile(path, [key], config.columns)
    position = table.position(key)
    columns = [table.position(name) for name in config.text_columns] or table.other_positions(key)
    texts: defaultdict[str, set[str]] = defaultdict(set)
    for line, cells in table.rows():
        name = table.identifier(cells, position, line)
        note(notes, f"repeated rows merged in {path.name}", name in texts)
        # A column of numbers, such as a price or a row count, is not text.
        texts[name].add(" ".join(cells[c] for c in columns if config.text_columns or any(map(str.isalpha, cells[c]))))
    return {name: " ".join(sorted(rows)) for name, rows in texts.items()}


def _vectors(path: Path, key: str, config: DatasetConfig) -> dict[str, np.ndarray]:
    table = DelimitedFile(path, [key], config.columns)
    position, columns = table.position(key), table.other_positions(key)
    vectors: dict[str, np.ndarray] = {}
    for line, cells in table.rows():
        name = table.identifier(cells, position, line)
        vector = np.array([table.number(cells, column, line) for column in columns], np.float32)
        if not np.array_equal(vectors.setdefault(name, vector), vector):
            raise LineError(path, line, f"{key} {name!r} has two different vectors")
    return vectors

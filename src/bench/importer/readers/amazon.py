"""Amazon's reviews: a raw category of 2014, 2018 or 2023."""

import re
from collections.abc import Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from bench.data.inputs import Input
from bench.data.spec import DatasetConfig, Files
from bench.errors import LineError
from bench.importer.lines import read_json_lines
from bench.importer.readers.interactions import Interactions
from bench.importer.readers.metadata import Metadata, with_metadata
from bench.importer.readers.raw import RawData
from bench.importer.tables.header import Heading, NoHeaderError
from bench.importer.tables.rows import RowBlock, matches
from bench.importer.tables.table import InputTable

#: The fields of a review that play each role. In 2023 an `asin` is a variant, and metadata is by `parent_asin`.
_REVIEW_FIELDS = {
    "user": ("user_id", "reviewerID"),
    "item": ("parent_asin", "asin"),
    "rating": ("rating", "overall"),
    "time": ("timestamp", "unixReviewTime"),
}
_ASIN = r"^(B[0-9A-Z]{9}|\d{9}[\dX])$"
_BLOCK_LINES = 100_000


def read(files: Files, config: DatasetConfig) -> RawData:
    """Only the metadata of the items that pass the filters is kept in memory."""
    path = files["ratings"]
    rows, positions = _reviews(path) if ".json" in path.name.lower() else _ratings(path, config)
    uses = {position: role for role, position in positions.items()}
    inputs = [Input(path.name, "", "ratings")]
    inputs += [Input(path.name, name, uses.get(p, ""), p in uses) for p, name in enumerate(rows.header) if name]
    rows.numbers(positions["rating"])  # every review has one, so a row without is broken
    pairs = Interactions.read(rows, positions, ("user", "item"), config)
    metadata = read_metadata(files["metadata"])
    return with_metadata(pairs, metadata, files["metadata"], config, inputs=pairs.describe(inputs))


def read_metadata(path: Path) -> Metadata:
    for line, row in read_json_lines(path):
        yield _field(row, "item", path, line), row


def _field(row: Mapping[str, Any], role: str, path: Path, line: int) -> str:
    for name in _REVIEW_FIELDS[role]:
        if row.get(name) is not None:
            return str(row[name])
    if role == "time":
        return ""
    raise LineError(path, line, f"expected an object with the field {' or '.join(_REVIEW_FIELDS[role])}")


def _reviews(path: Path) -> tuple[RowBlock, dict[str, int]]:
    """Read reviews from JSON lines. Returns the rows, and the position of each role's column."""
    reviews, blocks, header = read_json_lines(path), list[RowBlock](), list(_REVIEW_FIELDS)
    while (some := list(islice(reviews, _BLOCK_LINES))) or not blocks:
        if some and not blocks:
            header = [next((name for name in names if name in some[0][1]), "") for names in _REVIEW_FIELDS.values()]
            header += [name for name in some[0][1] if name not in header]
        cells = ([_field(row, role, path, line) for line, row in some] for role in _REVIEW_FIELDS)
        columns = {position: pa.array(column, pa.string()) for position, column in enumerate(cells)}
        blocks.append(RowBlock(path, header, columns, np.array([line for line, _ in some], int)))
    return RowBlock.joined(blocks), {role: position for position, role in enumerate(_REVIEW_FIELDS)}


def _ratings(path: Path, config: DatasetConfig) -> tuple[RowBlock, dict[str, int]]:
    """Read ratings from a CSV. The files of 2014 and 2018 have no header, and differ in the order of user and item."""
    options, renamed = config.tables.get("ratings"), {"item": "parent_asin"} | config.columns
    try:
        table = InputTable(path, Heading(["user", "item"], renamed, elsewhere={"item": "asin"}), options)
    except NoHeaderError:
        table = InputTable(path, Heading(["user", "item"], stated=["item", "user", "rating", "time"]), options)
        first, second = (matches(table.start().text(position), _ASIN).sum() for position in (0, 1))
        if second > first or (second == first and re.match("ratings_", path.name, re.IGNORECASE)):
            table = InputTable(path, Heading(["user", "item"], stated=["user", "item", "rating", "time"]), options)
    positions = {role: table.position(role) for role in ("user", "item", "rating")}
    with suppress(LineError):  # only a split by time needs the column
        positions["time"] = table.position("time")
    return table.columns(list(positions.values())), positions

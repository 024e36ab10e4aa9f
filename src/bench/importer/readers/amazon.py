"""Amazon's reviews: a raw category of 2014, 2018 or 2023, and the JSON lists of a prepared one."""

import ast
import json
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bench.data.inputs import Column, Input
from bench.data.spec import DatasetConfig
from bench.errors import BenchError, LineError, unknown
from bench.features.attributes import Attributes
from bench.features.text import strip_html
from bench.importer.lines import read_lines
from bench.importer.readers.content import read_content
from bench.importer.readers.ids import all_ids
from bench.importer.readers.inference import flatten
from bench.importer.readers.interactions import Interactions
from bench.importer.readers.pairs import note
from bench.importer.readers.raw import RawData
from bench.importer.tables.header import Heading, NoHeaderError
from bench.importer.tables.rows import Rows, matches
from bench.importer.tables.table import Table

Metadata = Iterable[tuple[str, Mapping[str, Any]]]

_USUAL_FIELDS = ("title", "description")
#: The fields of a review that play each role. In 2023 an `asin` is a variant, and metadata is by `parent_asin`.
_REVIEW_FIELDS = {
    "user": ("user_id", "reviewerID"),
    "item": ("parent_asin", "asin"),
    "rating": ("rating", "overall"),
    "time": ("timestamp", "unixReviewTime"),
}
_ASIN = r"^(B[0-9A-Z]{9}|\d{9}[\dX])$"
_BLOCK_LINES = 100_000


def read_amazon(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    """Holds the metadata of those items alone that survive the filters."""
    path = files["ratings"]
    rows, positions = _reviews(path) if ".json" in path.name.lower() else _ratings(path, config)
    uses = {position: role for role, position in positions.items()}
    inputs = [Input(path.name, "", "ratings")]
    inputs += [Input(path.name, name, uses.get(p, ""), p in uses) for p, name in enumerate(rows.header) if name]
    rows.numbers(positions["rating"])  # every review has one, so a row without is broken
    pairs = Interactions.read(rows, positions, ("user", "item"), config)
    return _with_metadata(pairs, read_metadata(files["metadata"]), files["metadata"], config, pairs.describe(inputs))


def read_amazon_lists(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    listed = [(user, str(item)) for user, items in _json(files["lists"]).items() for item in items]
    cells = {position: pa.array([pair[position] for pair in listed], pa.string()) for position in (0, 1)}
    rows = Rows(files["lists"], ["user", "item"], cells, np.ones(len(listed), int))
    pairs = Interactions.read(rows, {"user": 0, "item": 1}, ("user", "item"), config)
    return _with_metadata(pairs, _json(files["metadata"]).items(), files["metadata"], config, [])


def read_metadata(path: Path) -> Metadata:
    for line, row in _json_lines(path):
        yield _field(row, "item", path, line), row


def metadata_table(rows: Mapping[str, Mapping[str, Any]], fields: Mapping[str, str], path: Path) -> Table:
    """A row for each item, and a column for each field. `fields` gives their types."""
    frame = {"item": list(rows)} | {
        name: [_cell(row.get(name), kind) for row in rows.values()] for name, kind in fields.items()
    }
    return Table(pd.DataFrame(frame, dtype="string"), Heading(["item"]), name=path)


def _with_metadata(
    pairs: Interactions, rows: Metadata, path: Path, config: DatasetConfig, inputs: list[Input]
) -> RawData:
    notes: dict[str, int] = {}
    columns: list[Column] = []
    fields = (
        config.content
        if isinstance(config.content, dict)
        else dict.fromkeys(config.text_columns or _USUAL_FIELDS, "text")
    )

    def content(targets: list[str]) -> Attributes:
        found, present = _wanted_rows(rows, set(targets), list(fields), notes)
        for name in fields if isinstance(config.content, dict) else config.text_columns:
            if name not in present:
                raise BenchError(f"the content of {path.name}: {unknown('field', name, present)}")
        note(notes, "items with no row of content", len(targets) - len(found))
        typed = config.model_copy(update={"content": fields})
        read, own, described = read_content(metadata_table(found, fields, path), "item", "metadata", typed)
        columns.extend(own)
        others = sorted(present - {*fields, *_REVIEW_FIELDS["item"]})
        inputs[:] = [entry for entry in inputs if entry.file != path.name]
        inputs.extend(
            [Input(path.name, "", "metadata"), *described[2:], *(Input(path.name, name, "", False) for name in others)]
        )
        return read.aligned(pa.array(targets, pa.string()), notes)

    raw = pairs.raw_data(all_ids(pairs.users), all_ids(pairs.targets), content, notes)
    return replace(raw, inputs=inputs, columns=columns)


def _wanted_rows(
    rows: Metadata, wanted: Container[str], fields: Sequence[str], notes: dict[str, int]
) -> tuple[dict[str, dict[str, Any]], set[str]]:
    """The chosen fields of each wanted item, from its longest row; and the names of all fields in the file."""

    def length(row: Mapping[str, Any]) -> tuple[int, str]:
        text = " ".join(piece for name in fields for piece in _pieces(row.get(name)))
        return len(text), text

    found: dict[str, dict[str, Any]] = {}
    present: set[str] = set()
    for item, row in rows:
        present.update(row)
        if item in wanted:
            note(notes, "repeated metadata rows merged", item in found)
            own = {name: row.get(name) for name in fields}
            found[item] = max(found[item], own, key=length) if item in found else own
    return found, present


def _pieces(value: Any) -> list[str]:
    """A field may be a string or a list of paragraphs, and holds HTML."""
    return [strip_html(str(piece)) for piece in flatten("" if value is None else value)]


def _cell(value: Any, kind: str) -> str:
    text = ("|" if kind in ("categories", "inferred") else " ").join(_pieces(value))
    return text.encode(errors="replace").decode()  # JSON can hold half of a surrogate pair


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads("".join(read_lines(path))))
    except json.JSONDecodeError as error:
        raise LineError(path, error.lineno, f"not JSON: {error.msg}") from None


def _json_lines(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """The metadata of 2014 is written as Python's literals, which are read without running them."""
    for line, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        is_literal = text.lstrip().startswith("{'")
        try:
            row = ast.literal_eval(text.strip()) if is_literal else json.loads(text)
        except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError) as error:
            cause = "not a Python literal" if is_literal else f"not JSON: {getattr(error, 'msg', error)}"
            raise LineError(path, line, cause) from None
        if not isinstance(row, dict):
            raise LineError(path, line, "expected an object with an item's or a review's fields")
        yield line, row


def _field(row: Mapping[str, Any], role: str, path: Path, line: int) -> str:
    for name in _REVIEW_FIELDS[role]:
        if row.get(name) is not None:
            return str(row[name])
    if role == "time":
        return ""
    raise LineError(path, line, f"expected an object with the field {' or '.join(_REVIEW_FIELDS[role])}")


def _reviews(path: Path) -> tuple[Rows, dict[str, int]]:
    """From JSON lines."""
    reviews, blocks, header = _json_lines(path), list[Rows](), list(_REVIEW_FIELDS)
    while (some := list(islice(reviews, _BLOCK_LINES))) or not blocks:
        if some and not blocks:
            header = [
                next((name for name in names if name in some[0][1]), "") for role, names in _REVIEW_FIELDS.items()
            ]
            header += [name for name in some[0][1] if name not in header]
        columns = [
            pa.array([_field(row, role, path, line) for line, row in some], pa.string()) for role in _REVIEW_FIELDS
        ]
        blocks.append(Rows(path, header, dict(enumerate(columns)), np.array([line for line, _ in some], int)))
    return Rows.joined(blocks), {role: position for position, role in enumerate(_REVIEW_FIELDS)}


def _ratings(path: Path, config: DatasetConfig) -> tuple[Rows, dict[str, int]]:
    """From a CSV. That of 2023 has a header. Those of 2014 and 2018 have none, and begin with the user and the item."""
    options, table = config.tables.get("ratings"), None
    with suppress(NoHeaderError):
        table = Table(
            path,
            Heading(["user", "item"], {"item": "parent_asin"} | config.columns, elsewhere={"item": "asin"}),
            options,
        )
    if table is None:
        table = Table(path, Heading(["user", "item"], stated=["item", "user", "rating", "time"]), options)
        first, second = (matches(table.start().text(position), _ASIN).sum() for position in (0, 1))
        if second > first or (second == first and re.match("ratings_", path.name, re.IGNORECASE)):
            table = Table(path, Heading(["user", "item"], stated=["user", "item", "rating", "time"]), options)
    positions = {role: table.position(role) for role in ("user", "item", "rating")}
    with suppress(LineError):  # only a split by time needs the column
        positions["time"] = table.position("time")
    return table.columns(list(positions.values())), positions

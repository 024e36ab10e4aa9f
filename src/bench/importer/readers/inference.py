"""The type of a column of content that the user has not stated, from its header and its cells."""

import ast
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from bench.features.attributes import AttributeType
from bench.importer.tables.header import bare
from bench.importer.tables.rows import RowBlock, is_list, is_missing, to_numbers

#: A header that ends in one of these words says what the column is.
_PROSE = {"title", "description", "text", "abstract", "summary", "overview", "plot", "body", "bio", "review", "caption"}
_CODES = {"id", "code", "category", "class", "type", "genre", "group", "tag"}
_CODES |= {"zip", "zipcode", "postcode", "occupation"}
#: A column with this share of numbers is one of numbers, and its other cells are faults.
_MOSTLY = 0.9
_MOST_CATEGORY_WORDS = 3
_LEAST_DIMENSIONS = 4


def _last_word(header: str) -> str:
    words = re.findall(r"[A-Z]?[a-z]+|[A-Z]+", bare(header))
    return words[-1].lower() if words else ""


def vector_size(rows: RowBlock, position: int) -> int:
    """The usual number of entries in the column's cells, or 0 if all are empty."""
    sizes, _ = rows.vector_entries(position)
    return int(np.bincount(sizes[sizes > 0], minlength=1).argmax())


def holds_vectors(rows: RowBlock, position: int) -> bool:
    """Whether each cell is several numbers. Whole numbers are rather categories, unless they are flags."""
    cells = rows.cells[position]
    if not is_list(cells) and not np.isnan(rows.loose_numbers(position)[~is_missing(rows.text(position))]).any():
        return False
    sizes, entries = rows.vector_entries(position)
    numbers, sizes = to_numbers(entries), sizes[sizes > 0]
    finite = numbers[np.isfinite(numbers)]
    if not len(sizes) or np.median(sizes) < 2 or len(finite) < 0.8 * len(numbers):
        return False
    are_flags = sizes.min() == sizes.max() > 2 and np.isin(finite, (0, 1)).all()
    is_float = pa.types.is_floating(entries.type) or rows.header[position].endswith(":float_seq")
    return bool(is_float or are_flags or (finite != np.rint(finite)).any() or (finite < 0).any())


def dimension_groups(rows: RowBlock, positions: Iterable[int]) -> list[list[int]]:
    """Columns such as `e0`, `e1`, ... that hold one vector between them."""
    groups = defaultdict(list)
    for position in positions:
        if found := re.fullmatch(r"(.*?)\d+", bare(rows.header[position])):
            groups[found[1]].append(position)

    def is_vector(group: list[int]) -> bool:
        values = np.stack([rows.loose_numbers(position) for position in group])
        finite = values[np.isfinite(values)]
        return bool(np.isfinite(values).any(axis=1).all() and (finite != np.rint(finite)).any())

    return [group for group in groups.values() if len(group) >= _LEAST_DIMENSIONS and is_vector(group)]


def counts_rows(rows: RowBlock, position: int) -> bool:
    """Whether the column numbers the rows, from 0 or 1, in any order."""
    values = np.sort(rows.loose_numbers(position))
    return len(values) > 2 and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def infer_type(rows: RowBlock, position: int) -> AttributeType:
    header, text = rows.header[position], rows.text(position)
    if is_list(rows.cells[position]):
        return "categories"
    if _last_word(header) in _PROSE:
        return "text"
    cells, numbers = [cell for cell in text.to_pylist() if cell], rows.loose_numbers(position)
    finite = numbers[np.isfinite(numbers)]
    if len(finite) and len(finite) >= _MOSTLY * (~is_missing(text)).sum() and not any("|" in cell for cell in cells):
        is_code = _last_word(header) in _CODES or header.endswith(":token") or any(re.match(r"0\d", c) for c in cells)
        is_whole = (finite == np.rint(finite)).all() and not header.endswith(":float")
        return "category" if is_whole and (is_code or set(finite.tolist()) == {0, 1}) else "number"
    if separator := list_separator(cells):
        entries = [entry for cell in cells for entry in split_list(cell, separator)]
        if separator == " " or _are_categories(entries) or all(cell.startswith("[") for cell in cells):
            return "categories"
    are_codes = _last_word(header) != "name" and all(cell.isascii() and " " not in cell for cell in cells)
    return "category" if are_codes or _are_categories(cells) else "text"


def _are_categories(values: Sequence[str]) -> bool:
    """Whether they are short and repeat as wholes, and are not a few words that are put together in many ways."""
    distinct = Counter(values)
    words = [word for value in distinct for word in value.split()]
    is_short = len(words) <= _MOST_CATEGORY_WORDS * len(distinct)
    words_are_varied = 2 * len(set(words)) >= min(len(words), 2 * len(distinct) - 2)
    return is_short and 2 * len(distinct) <= len(values) and words_are_varied


def list_separator(cells: Sequence[str]) -> str:
    """What may stand between the entries of lists in these cells, or nothing."""
    for mark in ("|", ";", ",", " > "):
        if sum(mark in cell for cell in cells) > len(cells) / 50:
            return mark
    if cells and all(cell.startswith("[") for cell in cells):
        return ","
    return " " if any(" " in cell for cell in cells) and all(re.fullmatch(r"[\d ]+", cell) for cell in cells) else ""


def split_list(cell: str, separator: str) -> list[str]:
    """The entries of `a|b`, or of a list as JSON or Python writes it."""
    entries: Iterable[object] = cell.split(separator)
    if cell.startswith("[") and cell.endswith("]"):
        entries = cell[1:-1].split(separator)
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            entries = flatten(ast.literal_eval(re.sub(r"(?<=['\"])\s+(?=['\"])", ",", cell)))  # NumPy prints no commas
    return [text for entry in entries if (text := str(entry).strip())]


def flatten(value: object) -> list[object]:
    """The entries of lists at any depth. An object stands for its `name`, if it has one."""
    if isinstance(value, list | tuple):
        return [entry for part in value for entry in flatten(part)]
    return [value.get("name", value) if isinstance(value, dict) else value]

"""A file of nothing but vectors: a table, or a NumPy array."""

from pathlib import Path

import numpy as np
import pyarrow as pa

from bench.data.inputs import ContentColumn, Input
from bench.errors import BenchError
from bench.features.attributes import Attributes
from bench.importer.readers.content import ContentRows, first_rows, read_known_columns, vector_column
from bench.importer.readers.ids import Ids
from bench.importer.readers.inference import counts_rows, holds_vectors
from bench.importer.tables.rows import matches, to_numbers
from bench.importer.tables.table import InputTable

NAME = "vectors"


def read_vector_table(table: InputTable, key: str) -> tuple[ContentRows, ContentColumn, list[Input]]:
    """The vector is the one column that holds several numbers, or else all columns of numbers but an index."""
    start, id_position = first_rows(table), table.position(key)
    others = [position for position in range(len(table.header)) if position != id_position]
    positions = [p for p in others if not table.is_index(p)]
    in_cells = [p for p in positions[:20] if holds_vectors(start, p)]
    if in_cells:
        positions = in_cells[:1]
    elif len(start) >= 10:  # enough to tell a column of remarks or row numbers from a dimension
        positions = [p for p in positions if np.isfinite(start.loose_numbers(p)).any() and not counts_rows(start, p)]
    if not positions:
        raise BenchError(f"{table.path} has no column of numbers beside its ids")
    column, file = vector_column(table, start, positions, NAME), table.path.name
    inputs = [Input(file, "", f"{NAME}; {table.form}"), Input(file, table.header[id_position], key)]
    inputs.append(Input(file, column.name, f"vector of {column.size:,}"))
    used = set(positions)
    inputs += [Input(file, table.header[p], "", used=False) for p in others if p not in used and table.header[p]]
    column = column.model_copy(update={"name": NAME})
    return read_known_columns(table, key, [column]), column, inputs


def read_array(path: Path) -> np.ndarray:
    """(rows, dimensions) finite numbers, from a `.npy` file."""
    try:
        stored = np.lib.format.open_memmap(path, mode="r")
    except (ValueError, EOFError) as error:
        raise BenchError(f"{path} is no whole .npy file of plain numbers: {error}") from None
    if stored.ndim != 2 or stored.dtype.kind not in "fiub" or not stored.size:
        raise BenchError(
            f"{path} must hold one row of numbers per id, and has {stored.dtype} in the shape {stored.shape}"
        )
    with np.errstate(over="ignore"):
        vectors = np.array(stored, np.float32, order="C")
    if (faulty := ~np.isfinite(vectors).all(axis=1)).any():
        row = int(faulty.argmax())
        value = stored[row, (~np.isfinite(vectors[row])).argmax()]
        cause = "too large" if np.isfinite(value) else "not a number"
        raise BenchError(f"{path}, row {row} (from 0): {value:g} is {cause}")
    return vectors


def array_rows(path: Path, names: pa.Array, vectors: np.ndarray) -> ContentRows:
    attributes = Attributes(len(vectors), {NAME: "vector"}, {NAME: vectors})
    return ContentRows(Ids.of(path, names), attributes, np.arange(len(vectors)))


def read_numbered_array(path: Path, paired: Ids, listed: Ids | None) -> tuple[ContentRows, ContentColumn, list[Input]]:
    """An array has no ids. Its rows are those of the table of content if that has as many; else row n is the id n."""
    vectors = read_array(path)
    count, remedy = len(vectors), "Add a table of content that lists the ids in the order of the array's rows."
    if listed is not None and len(listed.codes) == count:
        names, order = listed.names.take(listed.codes), f"in the order of {listed.path.name}"
        numbers = to_numbers(names)
        if (np.diff(np.sort(numbers)) == 1).all() and numbers.min() in (0, 1) and (np.diff(numbers) < 0).any():
            raise BenchError(
                f"the rows of {path} may follow the rows of {listed.path.name}, or its ids, which are in another "
                "order. Sort both files by id."
            )
    else:
        names, order = pa.array(map(str, range(count))), "where row n is the id n"
        for ids in filter(None, (paired, listed)):
            if (beyond := ~matches(ids.names, r"^(0|[1-9]\d*)$") | (to_numbers(ids.names) >= count)).any():
                cause = f"{listed.path.name} has {len(listed.codes):,} rows." if listed else remedy
                raise BenchError(
                    f"{path} has {count:,} rows, which stand for the ids 0 to {count - 1}, but {ids.path.name} has "
                    f"the id {ids.names[beyond.argmax()].as_py()!r}. {cause}"
                )
        if not vectors[0].any():  # padding, where ids start at 1
            names, vectors = names[1:], vectors[1:]
    column = ContentColumn(name=NAME, type="vector", role=NAME, headers=[], size=vectors.shape[1])
    return array_rows(path, names, vectors), column, [Input(path.name, "", f"vectors of {column.size:,}, {order}")]

"""Tables whose cells have types: spreadsheets, Parquet files and data frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.errors import BenchError
from bench.importer.tables.header import SEARCHED_LINES, Heading
from bench.importer.tables.rows import RowBlock

SHEET_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")
PARQUET_SUFFIXES = (".parquet", ".pq")
_BLOCK_CELLS = 1 << 20
T = TypeVar("T")


@dataclass(frozen=True)
class TypedTable:
    path: Path
    form: str
    """What the audit calls the format."""
    schema: pa.Schema
    batches: Callable[[], Iterable[pa.RecordBatch]]
    header_line: int = 0
    """Rows count as lines from the one after this."""

    @property
    def header(self) -> list[str]:
        return [name.strip() for name in self.schema.names]

    def read(self, convert: Callable[[RowBlock], T], blocks: int | None = None) -> list[T]:
        results, line = [], self.header_line + 1
        for batch in islice(self.batches(), blocks):
            results.append(convert(self._rows(batch.columns, line)))
            line += len(batch)
        return results or [convert(self._rows([pa.array([], column.type) for column in self.schema], line))]

    def _rows(self, columns: Sequence[pa.Array], line: int) -> RowBlock:
        return RowBlock(self.path, self.header, dict(enumerate(map(_tidy, columns))), line + np.arange(len(columns[0])))


def of_workbook(path: Path, heading: Heading) -> TypedTable:
    """The first sheet that has the header. Its cells become text, since a column may mix types."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            for name in (sheets := book.sheet_names):
                rows = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                start = [list(map(_as_text, row)) for row in rows[:SEARCHED_LINES]]
                places = (heading.find(cells, line) for line, cells in enumerate(start, 1))
                if found := next(filter(None, places), None):
                    break
    except CalamineError as error:
        raise BenchError(f"{path} is no workbook that can be read: {error}") from None
    header, line = found or heading.last_resort(path, start)

    def batches() -> Iterator[pa.RecordBatch]:
        yield pa.record_batch([[_as_text(row[p]) for row in rows[line:]] for p in range(len(header))], schema=schema)

    schema = pa.schema([(cell, pa.string()) for cell in header])
    form = f"sheet {name!r}, one of {len(sheets)}" if len(sheets) > 1 else f"sheet {name!r}"
    return TypedTable(path, form, schema, batches, line)


def of_parquet(path: Path) -> TypedTable:
    from pyarrow import parquet

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                group = file.metadata.row_group(0)
                values = sum(group.column(n).num_values for n in range(group.num_columns))
                yield from file.iter_batches(max(_BLOCK_CELLS * group.num_rows // max(values, 1), 1), use_threads=False)
        except (pa.ArrowException, OSError, IndexError) as error:
            raise BenchError(f"{path} is a Parquet file that is empty or damaged: {error}") from None

    try:
        return TypedTable(path, "Parquet", parquet.read_schema(path), batches)
    except pa.ArrowException as error:
        raise BenchError(f"{path} is no whole Parquet file: {error}") from None


def of_frame(frame: Any, name: Path) -> TypedTable:
    """Wrap a pandas data frame. Its index becomes a column if it has a name."""
    try:
        table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=any(frame.index.names))
    except (pa.ArrowException, ValueError) as error:
        raise BenchError(f"the data frame cannot be read: {error}") from None
    return TypedTable(name, "data frame", table.schema, table.to_batches)


def _as_text(cell: Any) -> str:
    """A number of over 15 digits keeps its exponent, which shows that the spreadsheet has rounded it."""
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        return f"{cell:.15g}"
    return str(cell).strip()


def _tidy(cells: pa.Array) -> pa.Array:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pc.utf8_trim_whitespace(pc.cast(cells, pa.string()).fill_null(""))
    return cells

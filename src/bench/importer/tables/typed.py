"""Tables whose cells have types: spreadsheets, Parquet files and data frames."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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


class Sheet:
    """The first sheet of a workbook that has the header. Its cells become text, since a column may mix types."""

    def __init__(self, path: Path, heading: Heading) -> None:
        from python_calamine import CalamineError, CalamineWorkbook

        self.path, starts = path, []
        try:
            with CalamineWorkbook.from_path(path) as book:
                for name in book.sheet_names:
                    self.form = f"sheet {name!r}" + (
                        f", one of {len(book.sheet_names)}" if len(book.sheet_names) > 1 else ""
                    )
                    self._cells = book.get_sheet_by_name(name).to_python(skip_empty_area=False)
                    starts.append([list(map(_as_text, row)) for row in self._cells[:SEARCHED_LINES]])
                    for line, cells in enumerate(starts[-1], 1):
                        if found := heading.find(cells, line):
                            self.header, self.header_line = found
                            return
        except CalamineError as error:
            raise BenchError(f"{path} is no workbook that can be read: {error}") from None
        self.header, self.header_line = heading.last_resort(path, starts[-1])

    def read(self, convert: Callable[[RowBlock], T], blocks: int | None = None) -> list[T]:
        body = self._cells[self.header_line :]
        cells = {p: pa.array([_as_text(row[p]) for row in body], pa.string()) for p in range(len(self.header))}
        return [convert(RowBlock(self.path, self.header, cells, self.header_line + 1 + np.arange(len(body))))]


def _as_text(cell: Any) -> str:
    """A number of over 15 digits keeps its exponent, which shows that the spreadsheet has rounded it."""
    if isinstance(cell, float | int) and not isinstance(cell, bool):
        return f"{cell:.15g}"
    return str(cell).strip()


class Columns:
    """Named columns, whose rows count as lines from 1."""

    header_line = 0

    def __init__(
        self, path: Path, form: str, schema: pa.Schema, batches: Callable[[], Iterable[pa.RecordBatch]]
    ) -> None:
        self.path, self.form, self._schema, self._batches = path, form, schema, batches
        self.header = [name.strip() for name in schema.names]

    @classmethod
    def of_parquet(cls, path: Path) -> "Columns":
        from pyarrow import parquet

        def batches() -> Iterator[pa.RecordBatch]:
            try:
                with parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
                    values = sum(
                        file.metadata.row_group(0).column(n).num_values for n in range(file.metadata.num_columns)
                    )
                    size = _BLOCK_CELLS * file.metadata.row_group(0).num_rows // max(values, 1)
                    yield from file.iter_batches(max(size, 1), use_threads=False)
            except (pa.ArrowException, OSError, IndexError) as error:
                raise BenchError(f"{path} is a Parquet file that is empty or damaged: {error}") from None

        try:
            return cls(path, "Parquet", parquet.read_schema(path), batches)
        except pa.ArrowException as error:
            raise BenchError(f"{path} is no whole Parquet file: {error}") from None

    @classmethod
    def of_frame(cls, frame: Any, name: Path) -> "Columns":
        """Wrap a pandas data frame. Its index becomes a column if it has a name."""
        try:
            table = pa.Table.from_pandas(frame.rename(columns=str), preserve_index=any(frame.index.names))
        except (pa.ArrowException, ValueError) as error:
            raise BenchError(f"the data frame cannot be read: {error}") from None
        return cls(name, "data frame", table.schema, table.to_batches)

    def read(self, convert: Callable[[RowBlock], T], blocks: int | None = None) -> list[T]:
        results, line = [], 1
        for batch in islice(self._batches(), blocks):
            results.append(convert(self._rows(batch.columns, line)))
            line += len(batch)
        return results or [convert(self._rows([pa.array([], column.type) for column in self._schema], line))]

    def _rows(self, columns: Sequence[pa.Array], line: int) -> RowBlock:
        return RowBlock(self.path, self.header, dict(enumerate(map(_tidy, columns))), line + np.arange(len(columns[0])))


def _tidy(cells: pa.Array) -> pa.Array:
    cells = cells.dictionary_decode() if pa.types.is_dictionary(cells.type) else cells
    if cells.type in (pa.string(), pa.large_string(), pa.string_view(), pa.null()):
        return pc.utf8_trim_whitespace(pc.cast(cells, pa.string()).fill_null(""))
    return cells

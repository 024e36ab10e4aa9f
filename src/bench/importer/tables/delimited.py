"""Delimited text. Arrow parses it, a block at a time; this file tells it the separator and the quoting.

Neither is guessed from statistics. The separator is the one under which a line is the header that we look for, and
the quoting is the first under which the whole file is well formed.
"""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from bench.data.spec import Quoting, TableOptions
from bench.errors import LineError
from bench.importer.lines import encoding_of, opened
from bench.importer.tables.header import SEARCHED_LINES, Heading
from bench.importer.tables.rows import RowBlock

MAX_CELL_CHARACTERS = 10_000_000
BLOCK_CHARACTERS = 1 << 23

_SEPARATORS = "\t,;|^~\x01\x1f"
_LONG_SEPARATOR = re.compile(r"[:|~^#@*!=&%$<>]{2,}")
_NO_ROW = re.compile(r"[\s,;]*|#\s.*|sep=.")
#: Arrow takes a separator of one character, so this stands in for any other.
_STAND_IN = "\x1f"
T = TypeVar("T")


class _QuotingError(LineError):
    """A fault that another quoting may not have."""


class _SwallowedRowsError(_QuotingError):
    pass


@dataclass(frozen=True)
class _Dialect:
    separator: str
    """A space stands for any run of spaces."""
    quoting: Quoting

    @property
    def delimiter(self) -> str:
        """What separates the cells of `plain` text."""
        return self.separator if len(self.separator) == 1 and self.separator.isascii() else _STAND_IN

    @cached_property
    def _grammar(self) -> tuple[str, str]:
        """The patterns of a cell, and of what ends one that is not a row's last."""
        mark, escapes = re.escape(self.separator), self.quoting == "backslash"
        quoted = r'"(?:[^"\\]++|\\(?s:.)|"")*+"' if escapes else r'"[^"]*+(?:""[^"]*+)*+"'
        other = rf"[^{mark}\n]" if len(self.separator) == 1 else rf"(?:(?!{mark}).)"
        bare = rf"(?:\\(?s:.)|{other})*+" if escapes else f"{other}*+"
        if self.separator == " ":
            return rf' *+(?:{quoted}|(?!"){bare})', " ++"
        return rf' *+(?:{quoted} *+|(?!"){bare})', mark

    def _is_marked(self, text: str) -> bool:
        return self.quoting != "none" and ('"' in text or self.quoting == "backslash")

    def whole_rows(self, text: str) -> int:
        """How many characters of `text` are well-formed rows. Arrow itself would accept any quotes."""
        cell, separator = self._grammar
        found = re.match(rf"(?:{cell}(?:{separator}{cell})*+\n)*+", text) if self._is_marked(text) else None
        return found.end() if found else len(text)

    def plain(self, text: str) -> str:
        """Well-formed rows with one `delimiter` between cells, and no space before an opening quote."""
        spaces, (cell, separator) = self.separator == " ", self._grammar
        if not self._is_marked(text):
            if spaces and (text.startswith(" ") or any(gap in text for gap in ("  ", "\n ", " \n"))):
                return re.sub(r"(?m)^ +| +$|(?<= ) +", "", text)
            return text.replace(self.separator, self.delimiter)
        if spaces or self.delimiter != self.separator or re.search(rf'(?:\A|[\n{separator}]) +"', text):
            return re.sub(
                rf"({cell})(?: *(\n)|{separator})",
                lambda found: found[1].strip(" ") + (found[2] or self.delimiter),
                text,
            )
        return text

    def cells(self, line: str) -> list[str]:
        text = line + "\n"
        if self.whole_rows(text) < len(text):
            return [cell.strip() for cell in line.split(self.separator)]
        csv.field_size_limit(MAX_CELL_CHARACTERS)
        return [cell.strip() for cell in next(csv.reader([self.plain(text)], delimiter=self.delimiter), [])]


class DelimitedText:
    def __init__(self, path: Path, heading: Heading, options: TableOptions) -> None:
        self.path, self._stated_quoting = path, options.quoting
        self._encoding = options.encoding or encoding_of(path)
        with opened(path, "rt", encoding=self._encoding) as stream:
            first = islice(iter(lambda: stream.readline(MAX_CELL_CHARACTERS), ""), SEARCHED_LINES)
            start = [line.lstrip("\ufeff").rstrip("\n") for line in first]
        lines = [(number, line) for number, line in enumerate(start, 1) if not _NO_ROW.fullmatch(line)]
        # With no header to look for, the first row begins the table: to skip one might be to lose it.
        searched = lines[:1] if heading.stated else list(enumerate(start, 1))
        for spaces in (False, True):  # any title has spaces, so they separate only if nothing else does
            for number, line in searched:
                found = [" "] if spaces else _separators(line, is_data=bool(heading.stated))
                for separator in [options.separator] if options.separator else found:
                    if place := heading.find(_Dialect(separator, "standard").cells(line), number):
                        self._separator, (self.header, self.header_line) = separator, place
                        self._has_quoted_header = '"' in line and self.header_line == number
                        return
        self._separator, self._has_quoted_header = options.separator or ",", False
        self.header, self.header_line = heading.last_resort(path, [[line.strip(' "')] for line in start])

    @property
    def form(self) -> str:
        return f"{self._encoding.upper()}, separated by {self._separator!r}"

    def read(self, convert: Callable[[RowBlock], T], blocks: int | None = None) -> list[T]:
        def under(quoting: Quoting) -> list[T]:
            return [convert(rows) for rows in islice(self._blocks(_Dialect(self._separator, quoting)), blocks)]

        try:
            return under(self._stated_quoting or "standard")
        except _QuotingError as error:
            # CSV quotes its cells, so a loose quote is a fault there. Most other writers never quote.
            unquoted = self._separator not in ",;" or isinstance(error, _SwallowedRowsError)
            others: list[Quoting] = ["backslash", "none"] if unquoted and not self._has_quoted_header else ["backslash"]
            for quoting in () if self._stated_quoting else others:
                with suppress(_QuotingError):
                    return under(quoting)
            raise

    def _blocks(self, dialect: _Dialect) -> Iterator[RowBlock]:
        with opened(self.path, "rt", encoding=self._encoding) as stream:
            for _ in range(self.header_line):
                stream.readline()
            line, rest, ended = self.header_line + 1, "", False
            while not ended:
                piece, tail = stream.read(BLOCK_CHARACTERS), stream.readline(MAX_CELL_CHARACTERS)
                ended = not tail
                text = (rest + piece + tail).lstrip("\ufeff").removesuffix("\n") + "\n"
                if len(tail) == MAX_CELL_CHARACTERS:
                    cause = f"the line is past the limit of {MAX_CELL_CHARACTERS:,} characters"
                    raise LineError(self.path, line + text.count("\n") - 1, cause)
                end = dialect.whole_rows(text)
                text, rest = text[:end], text[end:]
                if rest and (ended or len(rest) > MAX_CELL_CHARACTERS):
                    cause = (
                        "a quote is not closed, or text follows its end. If quotes are text here, set `quoting: none`"
                    )
                    raise _QuotingError(self.path, line + text.count("\n"), f"{cause} for this file under `tables`.")
                if text:
                    yield self._rows(dialect.plain(text), dialect, line)
                    line += text.count("\n")

    def _rows(self, text: str, dialect: _Dialect, first_line: int) -> RowBlock:
        width, is_stated = len(self.header), bool(self._stated_quoting)
        # Rows may end early, unless that would hide that the quoting is the wrong one.
        may_be_short = is_stated or (dialect.quoting == "standard" and "\\\n" not in text)
        table, misfits = _rectangle(text, dialect, width, may_be_short=may_be_short)
        columns, lines = [column.combine_chunks() for column in table.columns], first_line + np.arange(len(table))
        breaks = [np.asarray(pc.count_substring(c, "\n")) for c in columns] if text.count("\n") > len(table) else []
        lines[1:] += np.cumsum(np.sum(breaks, axis=0))[:-1] if breaks else 0
        if misfits:
            cause = (
                f"{misfits[0].actual_columns} cells under {width} headers. Quote cells that hold {self._separator!r}."
            )
            raise _QuotingError(self.path, int(lines[misfits[0].number - 1]), cause)
        for position, counts in enumerate(() if is_stated else breaks):
            for index in np.flatnonzero(counts).tolist():
                if _are_rows(columns[position][index].as_py(), position, width, self._separator):
                    cause = f"a quote opens here and takes in the next {counts[index]} line(s), which look like rows."
                    remedy = "Set `quoting` to `none` or `standard` for this file under `tables`."
                    raise _SwallowedRowsError(self.path, int(lines[index]), f"{cause} {remedy}")
        return RowBlock(self.path, self.header, dict(enumerate(map(pc.utf8_trim_whitespace, columns))), lines)


def _separators(line: str, *, is_data: bool) -> list[str]:
    """Those that occur in the line, with the likeliest first."""
    found = list(dict.fromkeys([*_LONG_SEPARATOR.findall(line), *(mark for mark in _SEPARATORS if mark in line)]))
    if is_data:  # text may hold any of them, but the id that comes first does not
        return sorted(found, key=lambda mark: (mark != "\t", line.index(mark)))
    return sorted(found, key=lambda mark: -sum(any(map(str.isalnum, cell)) for cell in line.split(mark)))


def _rectangle(
    text: str, dialect: _Dialect, width: int, *, may_be_short: bool
) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """All rows, and those that do not fit under the header, which are empty in the table.

    Cells that are missing from a row's end are empty, and empty cells beyond the header are padding.
    """
    table, ragged = _parse(text, dialect, width)
    if not ragged:
        return table, []
    delimiter, mended, misfits = dialect.delimiter, [], []
    for row in ragged:
        extra, filled = row.actual_columns - width, row.text.rstrip(f"{delimiter} ")
        if extra < 0 and (may_be_short or not filled):
            mended.append(row.text + delimiter * -extra)
        elif 0 < extra <= row.text.count(delimiter, len(filled)) and f"\\{delimiter}" not in row.text:
            mended.append(row.text.rsplit(delimiter, extra)[0])
        else:
            mended.append("")
            misfits.append(row)
    is_ragged = np.zeros(len(table) + len(ragged), bool)
    is_ragged[[row.number - 1 for row in ragged]] = True
    table = pa.concat_tables([table, _parse("\n".join(mended) + "\n", dialect, width)[0]])
    return table.take(np.argsort(np.argsort(is_ragged, kind="stable"))), misfits


def _parse(text: str, dialect: _Dialect, width: int) -> tuple[pa.Table, list[arrow_csv.InvalidRow]]:
    """The rows that have `width` cells, with an empty line as one of them, and the other rows."""
    data, names, ragged = text.encode(), list(map(str, range(width))), []

    def put_aside(row: arrow_csv.InvalidRow) -> str:
        ragged.append(row)
        return "skip"

    table = arrow_csv.read_csv(
        pa.BufferReader(data),
        # Only one thread can number the ragged rows.
        arrow_csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
        arrow_csv.ParseOptions(
            delimiter=dialect.delimiter,
            quote_char=dialect.quoting != "none" and '"',
            escape_char=dialect.quoting == "backslash" and "\\",
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=put_aside,
        ),
        arrow_csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
    )
    return table, ragged


def _are_rows(cell: str, position: int, width: int, separator: str) -> bool:
    """Whether the lines of a quoted cell are rather rows of their own, between two stray quotes."""
    text = separator * position + cell + separator * (width - 1 - position)
    lines = [line for line in text.split("\n") if line.strip()]
    if separator not in (",", ";", " "):
        return len(lines) > 1 and all(separator in line for line in lines[1:])
    is_prose = f"{separator} " in cell or any(" " in line.partition(separator)[0] for line in lines[1:])
    return len(lines) > 2 and not is_prose and all(line.count(separator) == width - 1 for line in lines)

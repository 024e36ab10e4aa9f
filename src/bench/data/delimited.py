"""A delimited table as people save it: any of three separators, a title above the header, empty rows."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path

from bench.data.lines import read_lines
from bench.errors import BenchError, LineError

SEPARATORS = ",;\t"
HEADER_SEARCH_LINES = 20
MAX_CELL_CHARACTERS = 10_000_000
_SYNONYMS = {"time": ("timestamp", "date", "datetime")}


def _plain(header: str) -> str:
    """`User ID`, `user_id` and ` USER ` all name the column `user`."""
    return re.sub(r"(?<=.)id$", "", re.sub(r"[\s_-]+", "", header.lower()))


class DelimitedFile:
    """The header is the first row that holds every `needed` column. `renamed` maps our names to the user's."""

    def __init__(self, path: Path, needed: Sequence[str], renamed: Mapping[str, str] | None = None) -> None:
        csv.field_size_limit(MAX_CELL_CHARACTERS)
        self.path, self._renamed = path, renamed or {}
        start = list(islice(read_lines(path), HEADER_SEARCH_LINES))
        for self._header_line, line in enumerate(start, 1):
            readings = {mark: next(csv.reader([line], delimiter=mark, skipinitialspace=True)) for mark in SEPARATORS}
            for self.separator in sorted(readings, key=lambda mark: -len(readings[mark])):
                self.header = [cell.strip() for cell in readings[self.separator]]
                # A title may be a lone word such as "Item"; every table here has at least two columns.
                if sum(map(bool, self.header)) > 1 and all(map(self.has, needed)):
                    return
        wanted = " and ".join(repr(self._renamed.get(name, name)) for name in needed)
        first = next((line.strip()[:80] for line in start if line.strip()), None)
        seen = f"Its first line is {first!r}. Other headers go under `columns`." if first else "The file is empty."
        raise BenchError(
            f"{path}: none of the first {HEADER_SEARCH_LINES} lines is a header of two or more columns, separated by "
            f"commas, semicolons or tabs, that has {wanted}. {seen}"
        )

    def _positions(self, name: str) -> list[int]:
        """A renamed column may still have our name in some of the files."""
        own = [[self._renamed[name]]] if name in self._renamed else []
        for headers in [*own, [name, *_SYNONYMS.get(name, ())]]:
            if found := [i for i, cell in enumerate(self.header) if cell and _plain(cell) in map(_plain, headers)]:
                return found
        return []

    def has(self, name: str) -> bool:
        return bool(self._positions(name))

    def position(self, name: str) -> int:
        found = self._positions(name)
        if len(found) != 1:
            cause = "no column" if not found else f"{len(found)} columns that could be"
            cause += f" {self._renamed.get(name, name)!r} in {self.header}. Name the one that is meant under `columns`."
            raise LineError(self.path, self._header_line, cause)
        return found[0]

    def other_positions(self, name: str) -> list[int]:
        """The named columns besides `name`. A column without a name is a data frame's index, or padding."""
        return [i for i, cell in enumerate(self.header) if cell and i != self.position(name)]

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not empty, with the line on which it starts, padded to the header's width."""
        lines = islice(read_lines(self.path), self._header_line, None)
        reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True, strict=True)
        width, line = len(self.header), self._header_line + 1
        try:
            for row in reader:
                cells = [cell.strip() for cell in row]
                if any(cells[width:]):
                    cause = f"{len(cells)} cells under {width} headers. Quote cells that hold {self.separator!r}."
                    raise LineError(self.path, line, cause)
                if cells == self.header:
                    raise LineError(self.path, line, "the header is repeated, as if two files had been joined")
                if any(cells):
                    yield line, cells + [""] * (width - len(cells))
                line = self._header_line + reader.line_num + 1
        except csv.Error as error:
            raise LineError(self.path, line, f"a quote is not closed, or a cell is too long ({error})") from None

    def identifier(self, cells: Sequence[str], position: int, line: int) -> str:
        if not cells[position]:
            raise LineError(self.path, line, f"the {self.header[position]!r} cell is empty")
        return cells[position]

    def number(self, cells: Sequence[str], position: int, line: int) -> float:
        """A finite number. A comma is a decimal mark: ratings, scores and vectors have no thousands."""
        try:
            value = float(cells[position].replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise LineError(self.path, line, f"{self.header[position]!r} is {cells[position][:40]!r}, not a number")
        return value

"""A table, apart from the forms in which it is written."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal, NamedTuple, Self

Tone = Literal["good", "warn", "plain"]


class Mark(NamedTuple):
    """A sign beside a value. Every form of a table says what its signs mean."""

    sign: str
    meaning: str


@dataclass(frozen=True)
class Value:
    text: str
    number: float | None = None
    """What the CSV holds in place of the text."""
    deviation: float | None = None
    emphasis: Literal["", "best", "second"] = ""
    marks: tuple[Mark, ...] = ()
    bounds: tuple[float, float] | None = None
    """The ends of an interval, which the CSV holds in two columns."""
    order: float | None = None
    """The number by which the page sorts a value that has no `number`."""
    model: str = ""
    """The name of the model that the text stands for."""
    tone: Tone = "plain"

    @property
    def spread(self) -> str:
        return "" if self.deviation is None else f" ± {self.deviation:.4f}"

    @property
    def mark(self) -> str:
        return "".join(mark.sign for mark in self.marks)

    @property
    def sort_key(self) -> float | None:
        return self.order if self.number is None else self.number


def number(value: float | None, form: str = ".4f") -> Value:
    return Value("n/a") if value is None else Value(format(value, form), value)


def p_value(value: float | None) -> Value:
    return Value("not tested") if value is None else Value("<0.001" if value < 0.001 else f"{value:.3f}", value)


def interval(bounds: tuple[float | None, float | None] | None, form: str = ".4f") -> Value:
    """The cell of an interval, which sorts by its lower end."""
    low, high = bounds or (None, None)
    if low is None or high is None:
        return Value("n/a")
    return Value(f"{low:{form}} to {high:{form}}", bounds=(low, high), order=low)


class Column(NamedTuple):
    label: str
    group: str = ""

    @property
    def full(self) -> str:
        return f"{self.group} {self.label}".strip()


@dataclass
class Table:
    name: str
    """The name of its files, without the ending. It is empty for a table that only the page shows."""
    title: str
    columns: list[Column]
    rows: list[list[Value]]
    footer: list[list[Value]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    keys: int = 1
    """How many columns, from the first, say what a row is."""

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header, as labels with their spans; empty if there is none."""
        spans = [(label, len(list(run))) for label, run in groupby(column.group for column in self.columns)]
        return spans if any(label for label, _ in spans) else []

    def values(self, column: int) -> list[Value]:
        return [row[column] for row in [*self.rows, *self.footer]]

    @property
    def numeric(self) -> list[bool]:
        return [any(row[index].sort_key is not None for row in self.rows) for index in range(len(self.columns))]

    @property
    def flush_right(self) -> list[bool]:
        """For each column, whether it is aligned right. Numbers are, unless some have a mark or a deviation."""
        trailed = [any(row[i].mark or row[i].spread for row in self.rows) for i in range(len(self.columns))]
        return [numeric and not ragged for numeric, ragged in zip(self.numeric, trailed, strict=True)]

    @property
    def all_notes(self) -> list[str]:
        """The notes, and then the legend of the marks that occur."""
        text = legend([value for row in [*self.rows, *self.footer] for value in row])
        return [*self.notes, *filter(None, [text])]

    def pieces(self, limit: float, width: Callable[[Column, Sequence[Value]], float]) -> list[Self]:
        """Tables that each have the key columns and as many others as fit the limit. A group stays whole if it can."""
        widths = [width(column, self.values(index)) for index, column in enumerate(self.columns)]
        room = limit - sum(widths[: self.keys])
        pieces: list[list[int]] = [[]]
        for label, run in groupby(range(self.keys, len(widths)), lambda index: self.columns[index].group):
            group = list(run)
            whole = label and sum(widths[index] for index in group) <= room
            for unit in [group] if whole else [[index] for index in group]:
                if pieces[-1] and sum(widths[index] for index in [*pieces[-1], *unit]) > room:
                    pieces.append([])
                pieces[-1] += unit
        return [self._only([*range(self.keys), *piece]) for piece in pieces]

    def _only(self, indices: Sequence[int]) -> Self:
        rows, footer = ([[row[index] for index in indices] for row in part] for part in (self.rows, self.footer))
        return replace(self, columns=[self.columns[index] for index in indices], rows=rows, footer=footer)


def legend(values: Sequence[Value]) -> str:
    marks = dict.fromkeys(mark for value in values for mark in value.marks)
    return " ".join(f"{sign} {meaning}" for sign, meaning in marks)

"""A table, and its forms as CSV, Markdown and LaTeX. Text stays text in each of them."""

import csv
import io
import re
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Literal, NamedTuple

_ROWS_PER_PAGE = 36


@dataclass(frozen=True)
class Value:
    text: str
    number: float | None = None
    """What the column is sorted by, and what the CSV holds."""
    deviation: float | None = None
    rank: Literal["", "best", "second"] = ""
    mark: str = ""

    @property
    def spread(self) -> str:
        return "" if self.deviation is None else f" ± {self.deviation:.4f}"


def number(value: float | None, form: str = ".4f") -> Value:
    return Value("n/a") if value is None else Value(format(value, form), value)


def p_value(value: float | None) -> Value:
    return Value("not tested") if value is None else Value("<0.001" if value < 0.001 else f"{value:.3f}", value)


def interval(low: float | None, high: float | None, form: str = ".4f") -> Value:
    return Value("n/a" if low is None or high is None else f"{low:{form}} to {high:{form}}")


class Column(NamedTuple):
    label: str
    group: str = ""

    @property
    def full(self) -> str:
        return f"{self.group} {self.label}".strip()


@dataclass
class Table:
    name: str
    """Of its files."""
    title: str
    columns: list[Column]
    rows: list[list[Value]]
    footer: list[list[Value]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def groups(self) -> list[tuple[str, int]]:
        """The upper header, as labels with their spans; empty if there is none."""
        spans = [(label, len(list(run))) for label, run in groupby(column.group for column in self.columns)]
        return spans if any(label for label, _ in spans) else []

    @property
    def numeric(self) -> list[bool]:
        return [any(row[index].number is not None for row in self.rows) for index in range(len(self.columns))]

    @property
    def _flush_right(self) -> list[bool]:
        """Numbers, unless marks or deviations trail some of them: those line up on the left."""
        trailed = [any(row[i].mark or row[i].spread for row in self.rows) for i in range(len(self.columns))]
        return [numeric and not ragged for numeric, ragged in zip(self.numeric, trailed, strict=True)]

    @cached_property
    def files(self) -> dict[str, bytes]:
        """By file ending."""
        return {"csv": self.csv().encode(), "md": self.markdown().encode(), "tex": self.latex().encode()}

    def csv(self) -> str:
        """Numbers are unrounded. Deviations and marks get columns of their own."""
        body = self.rows + self.footer
        columns: list[list[str | float | None]] = []
        for column, values in zip(
            self.columns, zip(*body, strict=True) if body else [()] * len(self.columns), strict=True
        ):
            columns.append([column.full, *(value.text if value.number is None else value.number for value in values)])
            if any(value.deviation is not None for value in values):
                columns.append([f"{column.full} sd", *(value.deviation for value in values)])
            if any(value.mark for value in values):
                columns.append([f"{column.full} mark", *(value.mark for value in values)])
        text = io.StringIO()
        csv.writer(text, lineterminator="\n").writerows(
            map(_for_spreadsheet, row) for row in zip(*columns, strict=True)
        )
        return text.getvalue()

    def markdown(self) -> str:
        def cell(value: Value) -> str:
            form = {"best": "**{}**", "second": "<u>{}</u>", "": "{}"}[value.rank]
            return form.format(_for_markdown(value.text)) + value.spread + _for_markdown(f" {value.mark}".rstrip())

        lines = [
            [_for_markdown(column.full) for column in self.columns],
            ["--:" if right else ":--" for right in self._flush_right],
        ]
        lines += [[cell(value) for value in row] for row in self.rows + self.footer]
        grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
        return "\n\n".join([f"**{_for_markdown(self.title)}**", grid, *map(_for_markdown, self.notes)]) + "\n"

    def latex(self) -> str:
        """A long table becomes several floats, each of which fits a page."""
        *full, last = range(0, max(len(self.rows), 1), _ROWS_PER_PAGE)
        parts = [replace(self, rows=self.rows[start : start + _ROWS_PER_PAGE], footer=[], notes=[]) for start in full]
        parts.append(replace(self, rows=self.rows[last:]))
        floats = [part._float(self.title + " (continued)" * (place > 0)) for place, part in enumerate(parts)]
        return "% Needs the packages booktabs and graphicx.\n" + "\\clearpage\n".join(floats)

    def _float(self, caption: str) -> str:
        def cell(value: Value) -> str:
            form = {"best": r"\textbf{%s}", "second": r"\underline{%s}", "": "%s"}[value.rank]
            spread = r"{\scriptsize" + _for_latex(value.spread) + "}" if value.spread else ""
            return (
                form % _for_latex(value.text)
                + spread
                + (rf"\textsuperscript{{{_for_latex(value.mark)}}}" if value.mark else "")
            )

        def line(cells: list[str]) -> str:
            return " & ".join(cells) + r" \\"

        head, rules, start = [], "", 1
        for label, span in self.groups:
            head.append(rf"\multicolumn{{{span}}}{{c}}{{{_for_latex(label)}}}")
            rules += rf"\cmidrule(lr){{{start}-{start + span - 1}}}" if label else ""
            start += span
        lines = [
            r"\begin{table}",
            r"\centering",
            rf"\caption{{{_for_latex(caption)}}}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{''.join('r' if right else 'l' for right in self._flush_right)}}}",
            r"\toprule",
            *([line(head), rules] if head else []),
            line([_for_latex(column.label) for column in self.columns]),
            r"\midrule",
            *(line([cell(value) for value in row]) for row in self.rows),
            *([r"\midrule"] if self.footer else []),
            *(line([cell(value) for value in row]) for row in self.footer),
            r"\bottomrule",
            r"\end{tabular}}",
            *(rf"\par{{\footnotesize\raggedright {_for_latex(note)}\par}}" for note in self.notes),
            r"\end{table}",
        ]
        return "\n".join(lines) + "\n"


def _for_spreadsheet(value: str | float | None) -> str | float | None:
    """A leading apostrophe keeps a spreadsheet from reading text as a formula."""
    formula = isinstance(value, str) and value.startswith(("=", "+", "-", "@", "\t", "\r"))
    return f"'{value}" if formula else value


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", text))


_LATEX = {
    **{symbol: "\\" + symbol for symbol in "&%$#_{}"},
    # A bracket or a star just after a row's end would be read as its argument.
    **{symbol: f"{{{symbol}}}" for symbol in "[]*"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    "‡": r"\ddag{}",
    "\n": " ",
    "\r": " ",
}


def _for_latex(text: str) -> str:
    return "".join(_LATEX.get(symbol, symbol) for symbol in text)

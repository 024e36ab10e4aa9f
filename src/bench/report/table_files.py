"""A table as CSV, Markdown and LaTeX. Text stays text in each of them."""

import io
import re

from bench.report.latex import latex
from bench.report.table import Table, Value, legend
from bench.storage import as_cell, write_csv


def table_files(table: Table) -> dict[str, bytes]:
    """The contents of the table's three files, by file ending."""
    return {"csv": as_csv(table).encode(), "md": markdown(table).encode(), "tex": latex(table).encode()}


def as_csv(table: Table) -> str:
    """Numbers are unrounded. An interval has two columns. Deviations, marks and their legend have their own."""
    columns: list[list[str | float | None]] = []
    for index, column in enumerate(table.columns):
        values = table.values(index)
        if any(value.bounds for value in values):
            for end, word in enumerate(("low", "high")):
                columns.append([f"{column.full} {word}", *(value.bounds and value.bounds[end] for value in values)])
        else:
            columns.append([column.full, *(value.text if value.number is None else value.number for value in values)])
        if any(value.deviation is not None for value in values):
            columns.append([f"{column.full} sd", *(value.deviation for value in values)])
        if any(value.mark for value in values):
            columns.append([f"{column.full} mark", *(value.mark for value in values)])
    if any(legends := [legend(row) for row in [*table.rows, *table.footer]]):
        columns.append(["Legend", *legends])
    header, *rows = (list(map(as_cell, row)) for row in zip(*columns, strict=True))
    text = io.StringIO()
    write_csv(text, header, rows)
    return text.getvalue()


def markdown(table: Table) -> str:
    def cell(value: Value) -> str:
        form = {"best": "**{}**", "second": "<u>{}</u>", "": "{}"}[value.emphasis]
        return form.format(_for_markdown(value.text)) + value.spread + _for_markdown(f" {value.mark}".rstrip())

    lines = [
        [_for_markdown(column.full) for column in table.columns],
        ["--:" if right else ":--" for right in table.flush_right],
        *([cell(value) for value in row] for row in table.rows + table.footer),
    ]
    grid = "\n".join(f"| {' | '.join(line)} |" for line in lines)
    return "\n\n".join([f"**{_for_markdown(table.title)}**", grid, *map(_for_markdown, table.all_notes)]) + "\n"


def _for_markdown(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~#$]", r"\\\g<0>", re.sub(r"[\r\n]+", " ", text))

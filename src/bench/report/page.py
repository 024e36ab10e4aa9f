"""The HTML page: one file that loads nothing. It can hold several studies, one after the other."""

import base64
import gzip
import io
import json
import os
import re
import zipfile
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path, PurePath
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup, escape

from bench.report import board_layout, board_text, study_facts
from bench.report.board_files import OVERALL_PLACE, PLACE
from bench.report.cards import Card
from bench.report.claims import RULE
from bench.report.contents import Contents
from bench.report.findings import warnings
from bench.report.pairs import pair_data
from bench.report.published_tables import verdict_grid
from bench.report.table import Column, Table, Value, legend
from bench.report.tabs import choice
from bench.report.titles import short_title
from bench.results.tables import TABLES

_MEDIA = {
    ".csv": "text/csv",
    ".md": "text/markdown",
    ".tex": "text/x-tex",
    ".bib": "text/x-bibtex",
    ".svg": "image/svg+xml",
    ".pdf": "application/pdf",
    ".zip": "application/zip",
}
#: How many digits of a printed table fit the width of A4.
_PRINTED_DIGITS = 98


class Shown(NamedTuple):
    """A study on a page that has several."""

    purpose: str
    folder: Path
    """The folder of its tables and figures."""
    contents: Contents


def _data_uri(data: bytes, name: str) -> str:
    return f"data:{_MEDIA[PurePath(name).suffix]};base64,{base64.b64encode(data).decode()}"


def _image_uri(svg: bytes) -> Markup:
    """For an attribute in single quotes. It is about a third shorter than base64 would be."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' <>"=:/;,()'))


def _packed(value: Any) -> str:
    """For what only the script shows: JSON, compressed, in letters that mean nothing to HTML."""
    return base64.b64encode(gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0)).decode()


def _archive(folder: Path) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in TABLES:
            archive.writestr(zipfile.ZipInfo(name), (folder / name).read_bytes(), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _printed_width(column: Column, values: Sequence[Value]) -> float:
    """In digits. On paper, text wraps and numbers do not."""
    words = [word for text in (column.label, *(value.text for value in values)) for word in text.split()]
    numbers = (len(value.text + value.mark + value.spread) for value in values if value.sort_key is not None)
    return max([*map(len, words), *numbers, 4]) + 2


def _model_linker(cards: Sequence[Card], prefix: str) -> Callable[[str], Markup]:
    """Returns a function that escapes a sentence, and links each model that it names to its card."""
    names = {card.title: card.model.name for card in cards}
    titles = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pattern = re.compile(rf"(?<![\w-])({titles})(?![\w-]| Table| paper|'s table)")

    def link(title: str) -> Markup:
        return Markup('<a class="model" href="#{}model-{}">{}</a>').format(prefix, names[title], title)

    return lambda text: Markup().join(
        link(part) if n % 2 else escape(part) for n, part in enumerate(pattern.split(text))
    )


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bench.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "image_uri": _image_uri,
        "packed": _packed,
        "duration": board_layout.duration,
        "legend": legend,
        "choice": choice,
        "printed": lambda table: table.pieces(_PRINTED_DIGITS, _printed_width),
    }
    environment.tests["table"] = lambda item: isinstance(item, Table)
    environment.globals |= {"text": board_text, "layout": board_layout, "facts": study_facts, "warnings": warnings}
    environment.globals |= {"PLACE": PLACE, "OVERALL_PLACE": OVERALL_PLACE, "VERDICT_RULE": RULE}
    return environment


def _article(contents: Contents, prefix: str, **context: Any) -> Markup:
    results = contents.results
    article = (
        _environment()
        .get_template("study.html")
        .render(
            contents=contents,
            results=results,
            name=results.layout.name,
            prefix=prefix,
            short_title=partial(short_title, results),
            linked=_model_linker(contents.cards, prefix),
            verdicts=list(verdict_grid(contents.checks)),
            pairs=list(pair_data(results)),
            **context,
        )
    )
    return Markup(re.sub(r"(?m)^ +(?=<)", "", article))


def render_page(contents: Contents, tables: Path) -> str:
    """The page of one study, whose CSV files are in `tables`. It holds every file that it offers for download."""
    name = contents.results.layout.name
    article = _article(
        contents,
        "",
        purpose="",
        others=[],
        href=lambda path: _data_uri(contents.files[path], path),
        result_files=[("the results as CSV files", f"{name}-results.zip", _data_uri(_archive(tables), "results.zip"))],
    )
    return _page([contents], [article])


def render_joint_page(studies: Sequence[Shown], folder: Path, tables: Path) -> str:
    """The page in `folder` of several studies, whose CSV files are in `tables`.

    It links to those files and to the Markdown tables. The other forms are not committed, so it does not offer them.
    """

    def link(parent: Path, path: str) -> str:
        return quote(os.path.relpath(parent / path, folder)) if parent == tables or path.endswith(".md") else ""

    names = [study.contents.results.layout.name for study in studies]
    articles = [
        _article(
            study.contents,
            f"{name}-",
            purpose=study.purpose,
            others=[other for other in names if other != name],
            href=partial(link, study.folder),
            result_files=[(file, file, link(tables, file)) for file in TABLES],
        )
        for name, study in zip(names, studies, strict=True)
    ]
    return _page([study.contents for study in studies], articles)


def _page(studies: Sequence[Contents], articles: Sequence[Markup]) -> str:
    names = [study.results.layout.name for study in studies]
    generated = any(study_facts.generated(study.results) for study in studies)
    return _environment().get_template("page.html").render(names=names, generated=generated, articles=articles)

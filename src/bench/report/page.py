"""The HTML page: one file that loads nothing. It can hold several studies, one after the other."""

import base64
import gzip
import io
import json
import os
import re
import zipfile
from collections.abc import Sequence
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

import jinja2
from markupsafe import Markup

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
from bench.report.titles import range_text, short_title
from bench.results.tables import TABLES

#: How many digits of a printed table fit the width of A4.
_PRINTED_DIGITS = 98


class Shown(NamedTuple):
    """A study on a page that has several."""

    purpose: str
    folder: Path
    """The folder of its tables and figures."""
    contents: Contents


def _download_uri(data: bytes) -> str:
    return f"data:application/octet-stream;base64,{base64.b64encode(data).decode()}"


def _image_uri(svg: bytes) -> Markup:
    """An image's address, for an attribute in single quotes. It is about a third shorter than base64 would be."""
    return Markup("data:image/svg+xml," + quote(svg, safe=' <>"=:/;,()'))


def _packed(value: Any) -> str:
    """Data for the page's script, as compressed JSON in base64, whose letters mean nothing to HTML."""
    return base64.b64encode(gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0)).decode()


def _archive(folder: Path) -> bytes:
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name in TABLES:
            archive.writestr(zipfile.ZipInfo(name), (folder / name).read_bytes(), zipfile.ZIP_DEFLATED)
    return stream.getvalue()


def _printed_width(column: Column, values: Sequence[Value]) -> float:
    """The column's width in digits. On paper, text wraps and numbers do not."""
    words = [word for text in (column.label, *(value.text for value in values)) for word in text.split()]
    numbers = (len(value.text + value.mark + value.spread) for value in values if value.sort_key is not None)
    return max([*map(len, words), *numbers, 4]) + 2


def _model_link(prefix: str, name: str, title: str) -> Markup:
    return Markup('<a class="model" href="#{}model-{}">{}</a>').format(prefix, name, title)


def _linked(cards: Sequence[Card], prefix: str, text: str) -> Markup:
    """The text as HTML, with a link to the card of each model that it names."""
    names = {card.title: card.model.name for card in cards}
    titles = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    parts = re.split(rf"(?<![\w-])({titles})(?![\w-]| Table| paper|'s table)", text)
    return Markup().join(_model_link(prefix, names[part], part) if n % 2 else part for n, part in enumerate(parts))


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
        "legend": legend,
        "choice": choice,
        "printed": lambda table: table.pieces(_PRINTED_DIGITS, _printed_width),
    }
    environment.tests["table"] = lambda item: isinstance(item, Table)
    environment.globals |= {"text": board_text, "layout": board_layout, "facts": study_facts, "warnings": warnings}
    environment.globals |= {"PLACE": PLACE, "OVERALL_PLACE": OVERALL_PLACE, "VERDICT_RULE": RULE}
    environment.globals |= {"range_text": range_text, "short_title": short_title}
    return environment


def _article(contents: Contents, prefix: str, **context: Any) -> Markup:
    """One study's part of a page. Each of its ids begins with `prefix`."""
    results, template = contents.results, _environment().get_template("study.html")
    context |= {"verdicts": list(verdict_grid(contents.checks)), "pairs": list(pair_data(results))}
    context |= {"model_link": partial(_model_link, prefix), "linked": partial(_linked, contents.cards, prefix)}
    article = template.render(context, contents=contents, results=results, name=results.layout.name, prefix=prefix)
    return Markup(re.sub(r"(?m)^ +(?=<)", "", article))


def render_page(contents: Contents, tables: Path) -> str:
    """The page of one study, whose CSV files are in `tables`. It holds every file that it offers for download."""
    archive = "the results as CSV files", f"{contents.results.layout.name}-results.zip", _download_uri(_archive(tables))
    hrefs = {path: _download_uri(data) for path, data in contents.files.items()}
    article = _article(contents, "", purpose="", others=[], href=hrefs.get, result_files=[archive])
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

"""The compact form of a figure shows what Matplotlib drew."""

import io
import re
from xml.etree import ElementTree

import matplotlib as mpl
import pytest

from bench.report.figure import panels
from bench.report.svg import compact

LABEL = 'a  <g id="x"> style="b" x="0.12345" & </style>'


def drawn(svg):
    """Each path, marker and text, with its style and the numbers of its place."""
    root = ElementTree.fromstring(svg)
    rules = dict(re.findall(r"\.(s\d+)\{([^}]*)\}", root.find(".//{*}style").text))
    for node in (node for node in root.iter() if node.tag.endswith(("}path", "}use", "}text"))):
        place = " ".join(node.get(name, "") for name in ("d", "x", "y", "transform"))
        style = rules[node.get("class")] if node.get("class") else node.get("style")
        yield (node.tag, node.text, style), list(map(float, re.findall(r"-?[\d.]+", place)))


def test_it_keeps_every_style_and_text_and_moves_nothing_by_over_a_hundredth_of_a_point():
    canvas, [[panel]] = panels(1, 1, 4, 3)
    panel.plot([1, 2, 3], [0.1, 0.7, 0.3], "o--")
    panel.set_ylabel(LABEL)
    stream = io.BytesIO()
    with mpl.rc_context({"svg.fonttype": "none"}):
        canvas.savefig(stream, format="svg")
    plain, short = stream.getvalue(), compact(stream.getvalue())
    assert len(short) < 0.7 * len(plain)
    assert LABEL in [text for (_, text, _), _ in drawn(short)]
    for (look, place), (plain_look, plain_place) in zip(drawn(short), drawn(plain), strict=True):
        assert (look, place) == (plain_look, pytest.approx(plain_place, abs=0.01))

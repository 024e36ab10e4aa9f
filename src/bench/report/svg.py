"""Matplotlib's SVG at about half its size, since a page holds dozens of figures."""

import re

_PLACES = re.compile(r' (?:d|x|y)="[^"]*"|(?:rotate|translate)\([^)]*\)')


def compact(svg: bytes) -> bytes:
    """The same picture to a hundredth of a point, with each style stated once. Only tags change, and never text."""
    classes: dict[str, str] = {}

    def as_class(style: re.Match[str]) -> str:
        name = classes.setdefault(style[1], f"s{len(classes)}")
        return f' class="{name}"'

    def shortened(tag: re.Match[str]) -> str:
        text = re.sub(r'^<g id="[^"]*"', "<g", re.sub(r"\s+", " ", tag[1]))
        text = _PLACES.sub(lambda place: re.sub(r"(\.\d\d)\d+", r"\1", place[0]), text)
        return re.sub(r' style="([^"]*)"', as_class, text)

    text = re.sub(r"(?:\n *)?(<[^>]*>)", shortened, svg.decode())
    rules = "".join(f".{name}{{{style}}}" for style, name in classes.items())
    return text.replace("</style>", f"{rules}</style>", 1).encode()

"""Amazon 2018: a raw category, streamed, and the JSON lists of a prepared one."""

import json
import math
from collections.abc import Container, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from bench.data.dataset import Dataset
from bench.data.lines import read_lines
from bench.data.readers.assemble import Texts, assemble
from bench.data.readers.pairs import Pairs, all_ids, note
from bench.data.readers.timeline import TimeColumn
from bench.data.spec import DatasetConfig
from bench.errors import BenchError, LineError, unknown
from bench.features.text import strip_html

_USUAL_FIELDS = ("title", "description")


def read_amazon(files: Mapping[str, Path], config: DatasetConfig) -> Dataset:
    """Holds two integers per kept rating, and the text of those items alone that survive the filter."""
    notes: dict[str, int] = {}
    pairs, low = Pairs(files["ratings"].name), 0
    times = TimeColumn(files["ratings"], config.day_first) if config.split == "time" else None
    for line, user, item, rating, time in _ratings(files["ratings"]):
        if config.min_rating is None or rating >= config.min_rating:
            pairs.add(user, item)
            if times:
                times.add(time, line)
        else:
            low += 1
    note(notes, "pairs dropped by the rating threshold", low)

    def texts(wanted: set[str]) -> dict[str, str]:
        found: dict[str, str] = {}
        rows = ((row["asin"], row) for _, row in _json_lines(files["metadata"], ("asin",)))
        for item, text in _texts(rows, wanted, config, files["metadata"]):
            note(notes, "repeated metadata rows merged", item in found)
            found[item] = max(found.get(item, ""), text, key=lambda text: (len(text), text))
        return found

    return _assemble(config, pairs, texts, notes, times)


def read_amazon_lists(files: Mapping[str, Path], config: DatasetConfig) -> Dataset:
    pairs = Pairs(files["lists"].name)
    for user, items in _json(files["lists"]).items():
        for item in items:
            pairs.add(user, str(item))
    rows = _json(files["metadata"])
    texts = dict(_texts(rows.items(), rows, config, files["metadata"]))
    return _assemble(config, pairs, lambda _: texts, {})


def _assemble(
    config: DatasetConfig, pairs: Pairs, texts: Texts, notes: dict[str, int], times: TimeColumn | None = None
) -> Dataset:
    users, items = all_ids(pairs.left), all_ids(pairs.right)
    first = pairs.first_times(users, items, times.seconds()) if times else None
    return assemble(config, users, items, {"train": pairs.matrix(users, items, notes)}, texts, notes, times=first)


def _texts(
    rows: Iterable[tuple[str, Mapping[str, Any]]], wanted: Container[str], config: DatasetConfig, path: Path
) -> Iterator[tuple[str, str]]:
    """Each wanted item with the text of its metadata row. A field may be a string or a list of paragraphs."""
    present: set[str] = set()
    for item, row in rows:
        present.update(row)
        if item in wanted:
            fields = [row.get(name) or "" for name in config.text_columns or _USUAL_FIELDS]
            pieces = [piece for field in fields for piece in (field if isinstance(field, list) else [field])]
            yield item, " ".join(strip_html(str(piece)) for piece in pieces)
    for name in config.text_columns:
        if name not in present:
            raise BenchError(f"text_columns of {path.name}: {unknown('field', name, present)}")


def _json(path: Path) -> dict[str, Any]:
    try:
        return dict(json.loads("".join(read_lines(path))))
    except json.JSONDecodeError as error:
        raise LineError(path, error.lineno, f"not JSON: {error.msg}") from None


def _json_lines(path: Path, keys: tuple[str, ...]) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(read_lines(path), 1):
        if not text.strip():
            continue
        try:
            row = json.loads(text)
        except json.JSONDecodeError as error:
            raise LineError(path, line, f"not JSON: {error.msg}") from None
        if not isinstance(row, dict) or not all(isinstance(row.get(key), str) for key in keys):
            raise LineError(path, line, f"expected an object with the text fields {', '.join(keys)}")
        yield line, row


def _ratings(path: Path) -> Iterator[tuple[int, str, str, float, str]]:
    """(line, user, item, rating, time), from reviews as JSON lines or from the CSV, which has the item first."""
    if ".json" in path.name.lower():
        for line, row in _json_lines(path, ("reviewerID", "asin")):
            time = str(row.get("unixReviewTime", ""))
            yield line, row["reviewerID"], row["asin"], _rating(row.get("overall"), path, line), time
        return
    for line, text in enumerate(read_lines(path), 1):
        fields = text.strip().split(",")
        if len(fields) == 4 and fields[0] and fields[1]:
            yield line, fields[1], fields[0], _rating(fields[2], path, line), fields[3]
        elif any(fields):
            raise LineError(path, line, f"expected item,user,rating,time with no header, found {text.strip()[:60]!r}")


def _rating(value: Any, path: Path, line: int) -> float:
    try:
        rating = float(value)
    except (TypeError, ValueError):
        rating = math.nan
    if not math.isfinite(rating):
        raise LineError(path, line, f"the rating {value!r} is not a number")
    return rating

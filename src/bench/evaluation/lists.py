"""Top-K lists as files: the export of a split, and the scoring of another framework's lists."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from bench.data.matrices import row_counts
from bench.data.order import Order
from bench.data.spec import other_side
from bench.data.split import HeldOut, Split, TrainingData
from bench.errors import BenchError, LineError
from bench.evaluation.metrics import Ranks
from bench.evaluation.ranking import rank
from bench.evaluation.task import Task
from bench.evaluation.views import view_candidates, with_masked_pairs
from bench.storage import as_cell, file_hash, scratch_folder, stamp, write_csv, write_text

EXPORT_HEADER = "split.json"


class Side(NamedTuple):
    """A column's name, and its ids."""

    name: str
    ids: Sequence[str]


def sides(data: TrainingData) -> tuple[Side, Side]:
    """The queries and the candidates."""
    users, targets = Side(other_side(data.kind)[:-1], data.users), Side(data.kind[:-1], data.targets)
    return (users, targets) if data.ranks_targets else (targets, users)


def _write(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    write_csv(path, header, rows, quote_text=True)


def _test_view(data: TrainingData, test: HeldOut, view: str) -> tuple[np.ndarray, np.ndarray]:
    """The ids of the view's queries, and (candidates,) true for those that it offers."""
    allowed = view_candidates(data, test, view)
    return np.flatnonzero(row_counts(data.by_query(test.pairs)[:, allowed])), allowed


def export_split(split: Split, task: Task, folder: Path, about: Mapping[str, Any] | None = None) -> None:
    """Write what another framework needs to train and to make lists. The test pairs stay here.

    All is in the order and under the ids that a model gets. `split.json` gets the entries of `about`, and the hash
    of every other file.
    """
    folder.mkdir(parents=True, exist_ok=True)
    # The tables get their names only once all are written, so an interrupted export leaves an earlier one whole.
    with scratch_folder(folder / EXPORT_HEADER) as scratch:
        _export_tables(split, task, scratch)
        hashes = {path.name: file_hash(path) for path in sorted(scratch.iterdir())}
        meta = {"digest": split.digest, "rank": task.rank, "list_length": task.list_length, "files": hashes}
        write_text(folder / EXPORT_HEADER, stamp("export", {**(about or {}), **meta}) + "\n")
        for name in hashes:
            (scratch / name).replace(folder / name)


def exported_names(task: Task) -> list[str]:
    """The files that an export for this task may have."""
    tables = ["train", "validation", "masked", "content", "vocabulary", "user_ids", "targets", "user_features"]
    tables += [f"{side}-{view}" for view in task.views for side in ("queries", "candidates")]
    return [*(f"{name}.csv" for name in [*tables, "validation-candidates"]), EXPORT_HEADER]


def _export_tables(split: Split, task: Task, folder: Path) -> None:
    own = split.training(task.ranks_targets)
    order = Order.of(own, shuffled=task.shuffled)
    data, (validation, test) = order.show(own), (order.show_held_out(split.held_out(p)) for p in ("validation", "test"))
    query, candidate = sides(data)
    for name, matrix in {"train": data.pairs, "validation": validation.pairs, "masked": test.masked}.items():
        if matrix is None:
            continue
        pairs = zip(*data.by_query(matrix).nonzero(), strict=True)
        _write(
            folder / f"{name}.csv", [query.name, candidate.name], ((query.ids[q], candidate.ids[c]) for q, c in pairs)
        )
    targets, content = data.targets, data.content.values.tocoo()
    entries = zip(content.row, content.col.tolist(), content.data.tolist(), strict=True)
    _write(folder / "content.csv", [data.kind[:-1], "feature", "value"], ((targets[t], f, v) for t, f, v in entries))
    _export_raw_content(data, folder)
    if data.user_items is not None:
        owned = zip(*data.user_items.nonzero(), strict=True)
        _write(folder / "user_features.csv", ["user", "feature"], ((data.users[u], int(f)) for u, f in owned))
    listed: dict[str, tuple[Side, np.ndarray]] = {}
    for view in task.views:
        queries, allowed = _test_view(data, test, view)
        listed |= {f"queries-{view}": (query, queries), f"candidates-{view}": (candidate, np.flatnonzero(allowed))}
    if validation.excluded is not None:
        allowed = view_candidates(data, validation, "all")
        listed["validation-candidates"] = candidate, np.flatnonzero(allowed)
    for name, (side, ids) in listed.items():
        _write(folder / f"{name}.csv", [side.name], ([side.ids[index]] for index in ids))


def _export_raw_content(data: TrainingData, folder: Path) -> None:
    """All ids, what each feature is, and each target's text and attributes. A list's entries are joined by `|`."""
    _write(folder / "vocabulary.csv", ["feature", "name"], enumerate(data.content.vocabulary))
    _write(folder / "user_ids.csv", [other_side(data.kind)[:-1]], ([user] for user in data.users))
    columns = data.content.attributes
    cells = (["|".join(c) if isinstance(c, list) else "" if c != c else c for c in own] for own in columns.values())
    header = [data.kind[:-1], *(f"{name} (content)" if name == data.kind[:-1] else name for name in columns)]
    _write(folder / "targets.csv", header, zip(data.targets, *cells, strict=True))


def score_lists(path: Path, split: Split, task: Task, view: str) -> Ranks | None:
    """Rank the test pairs by the lists in a file, down to the task's largest K. None if the view has no positive."""
    data, test = split.training(task.ranks_targets), split.held_out("test")
    lists, width = _read_lists(path, data, test, task, view), len(sides(data)[1].ids)

    def scorer(queries: Tensor) -> Tensor:
        # Scores become their own order, 1 and up, so that all that is not listed can stand below at 0.
        scores = np.zeros((len(queries), width), np.float32)
        for row, query in zip(scores, queries.tolist(), strict=True):
            if listed := lists.get(query):
                row[list(listed)] = 1 + np.unique(list(listed.values()), return_inverse=True)[1]
        return torch.from_numpy(scores)

    ranks = rank(scorer, data, test, [view], torch.device("cpu"), depth=task.depth)
    return replace(ranks[view], depth=task.list_length) if ranks else None


def _read_lists(path: Path, data: TrainingData, test: HeldOut, task: Task, view: str) -> dict[int, dict[int, float]]:
    """For each query, its candidates' scores. Without a `score` column, `rank` or else the rows' order decides.

    The file has the data's own ids, or the opaque ones of an export.
    """
    from bench.importer.tables.header import Heading  # Arrow is slow to import, and no other job needs it
    from bench.importer.tables.table import InputTable

    query, candidate = sides(data)
    table = InputTable(path, Heading([query.name, candidate.name]))
    order = next((name for name in ("score", "rank") if table.has(name)), None)
    positions = [table.position(name) for name in filter(None, [query.name, candidate.name, order])]
    rows = table.columns(positions)
    values = (rows.numbers(positions[2]) if order else rows.lines) * (1 if order == "score" else -1)
    users, targets = Order.of(data, shuffled=task.shuffled).ids(data)
    exported = sides(replace(data, users=users, targets=targets))
    if not set(exported[0].ids).isdisjoint(rows.ids(positions[0]).unique().to_pylist()):
        query, candidate = exported
    # An id may be as `bench recommend` writes it.
    own = [
        {as_cell(name): name for name in side.ids} | {name: name for name in side.ids} for side in (query, candidate)
    ]
    ids = ([own[side].get(cell, cell) for cell in rows.ids(positions[side]).to_pylist()] for side in (0, 1))
    asked, allowed = _test_view(data, test, view)
    seen = data.by_query(with_masked_pairs(data, test).pairs)
    queries = {query.ids[index]: int(index) for index in asked}
    candidates = {name: index for index, name in enumerate(candidate.ids) if allowed[index]}
    known = {
        index: set(seen.indices[seen.indptr[index] : seen.indptr[index + 1]].tolist()) for index in queries.values()
    }
    lists: dict[int, dict[int, float]] = {index: {} for index in queries.values()}
    other = "Were the lists made for another split?"
    for line, value, first, second in zip(rows.lines.tolist(), values.tolist(), *ids, strict=True):
        owner, listed = queries.get(first), candidates.get(second)
        if owner is None:
            raise LineError(path, line, f"{query.name} {first!r} is no test query of the view '{view}'. {other}")
        if listed is None:
            raise LineError(path, line, f"{candidate.name} {second!r} is no candidate of the view '{view}'. {other}")
        if listed in known[owner]:
            raise LineError(path, line, f"({first!r}, {second!r}) is a training pair. {other}")
        if listed in lists[owner]:
            raise LineError(path, line, f"{candidate.name} {second!r} is listed twice for {first!r}")
        lists[owner][listed] = value
    for owner, scores in lists.items():
        needed = min(task.list_length, len(candidates) - int(allowed[list(known[owner])].sum()))
        if len(scores) < needed:
            hint = other if not scores else ""
            raise BenchError(
                f"{path}: {query.name} {query.ids[owner]!r} has {len(scores)} entries and needs {needed}. {hint}"
            )
    return lists

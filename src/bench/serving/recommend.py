"""Top-K lists by the data's own ids, and the files that hold them."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from bench.data.matrices import binary, padded, row_counts
from bench.data.split import TrainingData
from bench.errors import BenchError, unknown
from bench.evaluation.lists import as_cell, write_rows
from bench.evaluation.ranking import scored_chunks, top_values
from bench.evaluation.task import Task, other_side
from bench.models.base import Scorer
from bench.serving.stored import CPU, StoredRun
from bench.storage import atomic

_SHOWN_IDS = 5
_PARQUET_ROWS = 1 << 18


class Lists(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[str, int, str, float]]
    """(query, rank, candidate, score), made as they are asked for."""
    remarks: list[str]
    """What was left out, and why."""


def recommend(
    run: StoredRun,
    k: int,
    *,
    queries: Sequence[str] | None,
    candidates: str | None,
    new: Sequence[Any],
    rank: str | None,
    held_out: bool,
) -> Lists:
    """The arguments are those of `TrainedRun.recommend`."""
    kind, rank = run.task.kind, rank or run.task.rank
    view = candidates or ("new" if new and rank == kind else "all")
    _check_request(run.task, k, rank, view, has_new=bool(new))
    if new:
        from bench.serving.new_targets import extend

        data, scorer, added = extend(run, new)
    else:
        data, scorer, added = run.model.data, run.scorer(), np.zeros(0, int)
    real = np.arange(run.model.data.n_targets + len(added))
    groups = {"all": real, "cold": real[~data.warm[real]], "warm": real[data.warm[real]], "new": added}
    users, targets = np.arange(data.n_users), groups[view if rank == kind else "new" if new else "cold"]
    if queries is not None and rank == kind:
        users = _indices(queries, data.users, users, other_side(kind))
    elif queries is not None:
        targets = _indices(queries, data.targets, real if rank == run.task.rank else added, kind)
    is_blank = (~data.warm & (row_counts(data.content.values) == 0))[targets] & (not held_out)
    remarks = []
    if is_blank.any():
        remarks.append(_about_blank([data.targets[t] for t in targets[is_blank]], kind, is_listed=rank == kind))
        if is_blank.all():
            raise BenchError(remarks[0])
    elif not len(targets) and queries is None:
        remarks.append(f"There are no lists, since the data has no {'warm' if view == 'warm' else 'cold'} {kind}.")
    if rank != run.task.rank:
        scorer, data = _turned(scorer, data, added), replace(data, ranks_targets=rank == kind)
    if not held_out:
        data = replace(data, pairs=_known_pairs(run, data.pairs.shape))
    sides = [(other_side(kind)[:-1], users), (kind[:-1], targets[~is_blank])]
    (query, asked), (candidate, offered) = sides if rank == kind else sides[::-1]
    return Lists([query, "rank", candidate, "score"], _rows(scorer, data, asked, offered, k), remarks)


def _check_request(task: Task, k: int, rank: str, view: str, *, has_new: bool) -> None:
    if rank not in (task.kind, other_side(task.kind)):
        raise BenchError(unknown("rank", rank, [task.kind, other_side(task.kind)]))
    if rank != task.rank and not has_new:
        raise BenchError(f"this run was trained to list {task.rank}, and can list {rank} only for new {task.kind}")
    views = ["all", "cold", "warm"] * (rank == task.rank) + ["new"] * has_new if rank == task.kind else ["all"]
    if view not in views:
        raise BenchError(unknown(f"candidates for lists of {rank}", view, views))
    if k < 1:
        raise BenchError(f"k must be at least 1, not {k}")


def _indices(queries: Sequence[str], ids: Sequence[str], among: np.ndarray, side: str) -> np.ndarray:
    index = {ids[position]: position for position in among.tolist()}
    names = [queries] if isinstance(queries, str) else queries
    if missing := [name for name in names if name not in index]:
        raise BenchError(f"the data set has no {side[:-1]} {missing[0]!r} (ids are text)")
    return np.array([index[name] for name in names], int)


def _about_blank(ids: Sequence[str], kind: str, *, is_listed: bool) -> str:
    shown = ", ".join(map(repr, ids[:_SHOWN_IDS])) + f" and {len(ids) - _SHOWN_IDS:,} more" * (len(ids) > _SHOWN_IDS)
    outcome = "No list holds" if is_listed else "There is no list for"
    what, whose = (kind[:-1], "its") if len(ids) == 1 else (kind, "their")
    return f"{outcome} the cold {what} {shown}: the model has no known word or other feature in {whose} content."


def _known_pairs(run: StoredRun, shape: tuple[int, int]) -> csr_array:
    """The pairs of all parts, and those below the rating threshold."""
    dataset = run.split.dataset
    low_rated = [] if dataset.low_rated is None else [dataset.low_rated[: len(dataset.users)]]
    return padded(binary(sum(low_rated, dataset.pairs)), shape)


def _turned(scorer: Scorer, data: TrainingData, new: np.ndarray) -> Scorer:
    """The scorer of the other direction, for the `new` targets alone. It keeps their scores with all users."""
    if data.ranks_targets:
        table = torch.cat([scorer(users)[:, new] for users in torch.arange(data.n_users).split(256)])
        return lambda targets: table[:, targets - new[0]].T
    table = torch.cat([scorer(targets) for targets in torch.as_tensor(new).split(256)]).T
    return lambda users: torch.nn.functional.pad(table[users], (int(new[0]), data.n_targets - int(new[-1]) - 1))


def best_first(scores: Tensor, k: int) -> tuple[Tensor, Tensor]:
    """Each row's `k` best scores and their columns: the start of a stable sort, without the sort."""
    top = top_values(scores, k)
    above, tied = scores > top[:, -1:], scores == top[:, -1:]
    chosen = above | (tied & (tied.cumsum(1) <= top.shape[1] - above.sum(1, keepdim=True)))
    columns = chosen.nonzero()[:, 1].view_as(top)
    return top, columns.gather(1, scores.gather(1, columns).argsort(descending=True, stable=True))


def _rows(
    scorer: Scorer, data: TrainingData, queries: np.ndarray, candidates: np.ndarray, k: int
) -> Iterator[tuple[str, int, str, float]]:
    """The pairs of `data` are left out, and ties come in the order of the candidates."""
    owners, listed = (data.users, data.targets) if data.ranks_targets else (data.targets, data.users)
    offered = torch.as_tensor(candidates)
    for chunk, scores in scored_chunks(scorer, data, queries, CPU) if len(candidates) else ():
        values, columns = best_first(scores[:, offered], k)
        for owner, best, found in zip(chunk, values.tolist(), offered[columns].tolist(), strict=True):
            for place, (score, column) in enumerate(zip(best, found, strict=True), 1):
                if math.isfinite(score):
                    yield owners[owner], place, listed[column], score


def write_lists(path: Path | None, lists: Lists) -> None:
    """As Parquet if the name ends so, with the ids unaltered. Else as CSV, in which no id is a spreadsheet's formula.

    Without a path, to the console.
    """
    if path is None or path.suffix.lower() != ".parquet":
        rows = ((as_cell(query), place, as_cell(listed), score) for query, place, listed, score in lists.rows)
        write_rows(path, lists.columns, rows)
        return
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema(zip(lists.columns, [pa.string(), pa.int64(), pa.string(), pa.float64()], strict=True))
    with atomic(path) as scratch, parquet.ParquetWriter(scratch, schema) as writer:
        while some := list(islice(lists.rows, _PARQUET_ROWS)):
            writer.write_table(pa.table(list(map(list, zip(*some, strict=True))), schema=schema))

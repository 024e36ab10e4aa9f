"""Top-K lists by the data's own ids, and the files that hold them."""

import math
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array
from torch import Tensor

from bench.data.dataset import CORE_NOTE, RATING_NOTE, Dataset
from bench.data.matrices import binary, from_pairs, padded, row_counts, union
from bench.data.spec import Kind, other_side
from bench.data.split import TrainingData
from bench.errors import BenchError, unknown
from bench.evaluation.ranking import scored_chunks, top_values
from bench.evaluation.task import Task
from bench.models.base import Scorer
from bench.serving.stored import CPU, StoredRun
from bench.storage import as_cell, atomic, write_csv

_USUAL_K = 10
_SHOWN_IDS = 5
_PARQUET_ROWS = 1 << 18


class Recommendations(NamedTuple):
    columns: list[str]
    rows: Iterator[tuple[str, int, str, float]]
    """(query, rank, candidate, score), made as they are asked for."""
    remarks: list[str]
    """What was left out, and why."""


def recommend(
    run: StoredRun,
    k: int | None,
    *,
    queries: Sequence[str] | None,
    candidates: str | None,
    new: Sequence[Any],
    rank: str | None,
    held_out: bool,
) -> Recommendations:
    """Make a run's top-K lists. `TrainedRun.recommend` explains the arguments."""
    kind, rank = run.task.kind, rank or run.task.rank
    view = candidates or ("new" if new and rank == kind else "all")
    if k is None:
        k = run.task.list_length if held_out else _USUAL_K
    _check_request(run.task, k, rank, view, has_new=bool(new))
    if held_out and run.is_refitted:
        raise BenchError("this model was fitted on all pairs, so none is held out. Use the run that it was made from.")
    if new:
        from bench.serving.new_targets import extend

        data, scorer, added = extend(run, new)
    else:
        data, scorer, added = run.data, run.scorer(), np.zeros(0, int)
    dataset = run.split.data
    real = np.arange(len(dataset.targets) + len(added))
    groups = {name: np.flatnonzero(members) for name, members in run.split.groups.items()}
    groups |= {"all": real, "cold": np.concatenate([groups["cold"], added]), "new": added}
    users, targets = np.arange(data.n_users), groups[view if rank == kind else "new" if new else "cold"]
    if held_out and rank == kind and "test" in run.split.excluded:
        targets = np.setdiff1d(targets, np.flatnonzero(run.split.excluded["test"]))
    if queries is not None and rank == kind:
        users = _indices(queries, data.users, users, other_side(kind))
    elif queries is not None:
        targets = _indices(queries, data.targets, real if rank == run.task.rank else added, kind)
    elif held_out and not new and rank == kind:
        users = np.flatnonzero(row_counts(run.split.test[:, targets]))
    elif held_out and not new:
        targets = np.unique(run.split.test.indices)
    remarks = list(_about_old_refit(run))
    if not len(targets) and queries is None:
        remarks.append(f"There are no lists, since the data has no {'warm' if view == 'warm' else 'cold'} {kind}.")
    elif not len(users) and queries is None:
        remarks.append(f"There are no lists, since no test pair is in the view '{view}'.")
    if not held_out:
        is_asked_for = queries is not None and rank != kind
        lost = targets[:0] if is_asked_for else np.intersect1d(targets, np.flatnonzero(run.split.dataset.is_lost))
        targets = targets[~np.isin(targets, lost)]
        is_blank = (~data.warm & (row_counts(data.content.values) == 0))[targets]
        blank, targets = targets[is_blank], targets[~is_blank]
        remarks += _about_left_out(data, lost, blank, is_listed=rank == kind)
        if len(blank) and not len(targets):
            raise BenchError(remarks[-1])
        if (~data.warm[targets]).any():
            remarks += _about_unknown_losses(dataset, has_new=bool(new))
    if rank != run.task.rank:
        scorer, data = _turned(scorer, data, added), replace(data, ranks_targets=rank == kind)
    if not held_out:
        data = replace(data, pairs=_known_pairs(dataset, data, added))
    elif (masked := run.split.masked) is not None:
        data = replace(data, pairs=union([data.pairs, padded(masked, data.pairs.shape)]))
    asked, offered = (users, targets) if rank == kind else (targets, users)
    rows = _rows(scorer, data, asked, offered, k, whole_ties=held_out)
    return Recommendations(list_columns(kind, rank), rows, remarks)


def list_columns(kind: Kind, rank: str) -> list[str]:
    """The header of lists of `rank`, on data whose targets are of `kind`."""
    query = other_side(kind) if rank == kind else kind
    return [query[:-1], "rank", rank[:-1], "score"]


def _check_request(task: Task, k: int, rank: str, view: str, *, has_new: bool) -> None:
    if rank not in (task.kind, other_side(task.kind)):
        raise BenchError(unknown("rank", rank, [task.kind, other_side(task.kind)]))
    if rank != task.rank and not has_new:
        raise BenchError(f"this run was trained to list {task.rank}, and can list {rank} only for new {task.kind}")
    views = ["all"]
    if rank == task.kind:
        views = [*(["all", "cold", "warm"] if rank == task.rank else []), *(["new"] if has_new else [])]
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


def _about_left_out(data: TrainingData, lost: np.ndarray, blank: np.ndarray, *, is_listed: bool) -> Iterator[str]:
    """A sentence on the `lost` targets, whose pairs were all dropped, and one on the `blank`, with no content."""
    reasons = [
        (lost, "", "`min_rating` or `core` dropped all of {whose} pairs, which does not make {whom} new"),
        (blank, "cold ", "the model has no known word or other feature in {whose} content"),
    ]
    for targets, adjective, reason in (entry for entry in reasons if len(entry[0])):
        shown = ", ".join(repr(data.targets[target]) for target in targets[:_SHOWN_IDS])
        if len(targets) > _SHOWN_IDS:
            shown += f" and {len(targets) - _SHOWN_IDS:,} more"
        outcome = "No list holds" if is_listed else "There is no list for"
        what, whose, whom = (data.kind[:-1], "its", "it") if len(targets) == 1 else (data.kind, "their", "them")
        yield f"{outcome} the {adjective}{what} {shown}: {reason.format(whose=whose, whom=whom)}."


def _about_old_refit(run: StoredRun) -> Iterator[str]:
    """A sentence if an earlier release refitted the model with the encoders of a split by time."""
    was_split_by_time = any(note.startswith("pairs before ") for note in run.split.dataset.notes)
    if run.is_refitted and "refit_revision" not in run.meta and was_split_by_time:
        yield (
            f"{run.folder} was refitted by an earlier release, and does not know the words and categories that came "
            "after its training period. Repeat `bench refit`."
        )


def _about_unknown_losses(dataset: Dataset, *, has_new: bool) -> Iterator[str]:
    """A sentence if the data is of an older format, and the lists could hold a dropped pair that it did not keep."""
    if dataset.lost_targets is not None:
        return
    kept = 0 if dataset.low_rated is None else dataset.low_rated.nnz
    if dataset.notes.get(RATING_NOTE, 0) > kept or (has_new and CORE_NOTE in dataset.notes):
        yield (
            "An earlier release stored this run without some of the pairs that `min_rating` or `core` dropped, so the "
            f"lists may hold such pairs, or {dataset.kind} that are not new. Train it again with `bench run`."
        )


def _known_pairs(dataset: Dataset, data: TrainingData, added: np.ndarray) -> csr_array:
    """All pairs that the files have of the users and targets of `data`. `added` are the targets of `--new`."""
    known = padded(dataset.pairs, data.pairs.shape)
    if dataset.low_rated is not None:
        known += padded(dataset.low_rated, known.shape)
    if dataset.lost_targets and dataset.lost_pairs is not None:
        places = {data.targets[target]: target for target in added.tolist()}
        users, lost = dataset.lost_pairs.nonzero()
        targets = np.array([places.get(name, -1) for name in dataset.lost_targets])[lost]
        known += from_pairs(users[targets >= 0], targets[targets >= 0], known.shape)
    return binary(known)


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
    scorer: Scorer, data: TrainingData, queries: np.ndarray, candidates: np.ndarray, k: int, *, whole_ties: bool
) -> Iterator[tuple[str, int, str, float]]:
    """The pairs of `data` are left out, and ties come in the order of the candidates.

    With `whole_ties`, a list goes on past `k` to the end of a tie, since an evaluation averages over the tie's orders.
    """
    owners, listed = (data.users, data.targets) if data.ranks_targets else (data.targets, data.users)
    offered = torch.as_tensor(candidates)
    for chunk, all_scores in scored_chunks(scorer, data, queries, CPU) if len(candidates) else ():
        scores, lengths = all_scores[:, offered], [k] * len(chunk)
        if whole_ties:
            lengths = (scores >= top_values(scores, k)[:, -1:]).sum(1).tolist()
        values, columns = best_first(scores, max(lengths))
        for owner, length, best, found in zip(chunk, lengths, values, offered[columns], strict=True):
            entries = zip(best[:length].tolist(), found[:length].tolist(), strict=True)
            for place, (score, column) in enumerate(entries, 1):
                if math.isfinite(score):
                    yield owners[owner], place, listed[column], score


def write_lists(path: Path | None, lists: Recommendations) -> None:
    """Write the lists to a file, or to the console if there is no path.

    A `.parquet` file has the ids unaltered. Any other is CSV, in which no id can run as a spreadsheet's formula.
    """
    if path is None or path.suffix.lower() != ".parquet":
        rows = ((as_cell(query), place, as_cell(listed), score) for query, place, listed, score in lists.rows)
        write_csv(path or sys.stdout, lists.columns, rows, quote_text=True)
        return
    import pyarrow as pa
    from pyarrow import parquet

    schema = pa.schema(zip(lists.columns, [pa.string(), pa.int64(), pa.string(), pa.float64()], strict=True))
    with atomic(path) as scratch, parquet.ParquetWriter(scratch, schema) as writer:
        while some := list(islice(lists.rows, _PARQUET_ROWS)):
            writer.write_table(pa.table(list(map(list, zip(*some, strict=True))), schema=schema))

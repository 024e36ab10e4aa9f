"""The candidates and the positives of a view. The view `all` has every candidate, and the others a group of targets."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from bench.data.matrices import union
from bench.data.split import HeldOut, TrainingData, usual_groups


def view_group(data: TrainingData, held_out: HeldOut, name: str) -> np.ndarray:
    """(targets,) true for the members of the split's group of this name."""
    return (held_out.groups or usual_groups(data.pairs))[name]


def view_columns(data: TrainingData, held_out: HeldOut, view: str) -> np.ndarray | None:
    """The indices of the view's group, or None for the view `all`."""
    return None if view == "all" else np.flatnonzero(view_group(data, held_out, view))


def view_candidates(data: TrainingData, held_out: HeldOut, view: str) -> np.ndarray:
    """(candidates,) true for those that the view offers in this part."""
    if not data.ranks_targets:
        return np.ones(data.n_users, bool)
    offered = np.ones(data.n_targets, bool) if held_out.excluded is None else ~held_out.excluded
    return offered if view == "all" else offered & view_group(data, held_out, view)


def candidate_counts(data: TrainingData, held_out: HeldOut, views: Sequence[str]) -> dict[str, int]:
    """The number of candidates in each of the views that has a positive."""
    positives = data.by_query(held_out.pairs).indices
    offered = {view: view_candidates(data, held_out, view) for view in views}
    return {view: int(candidates.sum()) for view, candidates in offered.items() if candidates[positives].any()}


def view_positives(positives: csr_array, columns: np.ndarray | None) -> csr_array:
    """The (queries, candidates) positives among `columns`. Their stored order is that of `Ranks`."""
    return (positives if columns is None else csr_array(positives[:, columns])).sorted_indices()


def with_masked_pairs(data: TrainingData, held_out: HeldOut) -> TrainingData:
    """`data` with all pairs that no list may hold. It is for ranking, and must never reach a model."""
    return data if held_out.masked is None else replace(data, pairs=union([data.pairs, held_out.masked]))

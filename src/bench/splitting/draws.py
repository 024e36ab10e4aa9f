"""The random draws that splitters share."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, Dataset
from bench.data.matrices import binary, column_counts, from_pairs, keep_columns, union
from bench.data.split import usual_groups
from bench.splitting.base import Parts

#: NumPy guarantees this generator's stream across its releases.
Generator = np.random.RandomState


def single_split(dataset: Dataset, holdout: str, rng: Generator, *, keep_released: bool) -> Parts:
    """The released parts with whatever they lack, or else a random 7:1:2 split."""
    units = "targets" if holdout == "both" else holdout
    if not keep_released or "test" not in dataset.parts:
        parts = divide(dataset.pairs, (7, 1, 2), units, rng)
    elif "validation" not in dataset.parts:
        parts = [*divide(dataset.parts["train"], (7, 1), units, rng), dataset.parts["test"]]
    else:
        parts = [dataset.parts[part] for part in PARTS]
    train, validation, test = _with_warm_pairs(parts, rng) if holdout == "both" else parts
    return Parts(train, validation, test, usual_groups(train))


def divide(pairs: csr_array, shares: tuple[int, ...], holdout: str, rng: Generator) -> Sequence[csr_array]:
    """Divide the targets, the pairs or a mix of both, as `holdout` says, in the proportions of `shares`."""
    if holdout == "mixed":
        # Half of the targets are divided whole and the other half pair by pair.
        halves = divide(pairs, (1, 1), "targets", rng)
        cold, warm = divide(halves[0], shares, "targets", rng), divide(halves[1], shares, "pairs", rng)
        return list(map(union, zip(cold, warm, strict=True)))
    rows, columns = pairs.nonzero()
    units = np.unique(columns) if holdout == "targets" else np.arange(len(rows))
    bounds = np.rint(np.cumsum(shares)[:-1] / sum(shares) * len(units)).astype(int)
    groups = np.split(rng.permutation(units), bounds)
    if holdout == "targets":
        return [keep_columns(pairs, np.isin(np.arange(pairs.shape[1]), group)) for group in groups]
    return [from_pairs(rows[group], columns[group], pairs.shape) for group in groups]


def tenths(pairs: csr_array, count: int, rng: Generator) -> Sequence[csr_array]:
    """`count` disjoint tenths of the pairs. Each target keeps a pair, so on very sparse data they are smaller."""
    rows, columns = pairs.nonzero()
    order = rng.permutation(len(rows))
    free = rng.permutation(np.delete(order, np.unique(columns[order], return_index=True)[1]))
    size = min(round(len(rows) / 10), len(free) // count)
    return [from_pairs(rows[some], columns[some], pairs.shape) for some in free[: count * size].reshape(count, size)]


def _with_warm_pairs(parts: Sequence[csr_array], rng: Generator) -> Sequence[csr_array]:
    """Move a tenth of the training pairs into each held-out part that has no pair on a warm target yet."""
    train, *held_out = parts
    warm = column_counts(train) > 0
    for place, tenth in enumerate(tenths(train, len(held_out), rng)):
        if not warm[held_out[place].indices].any():
            train, held_out[place] = binary(train - tenth), union([held_out[place], tenth])
    return [train, *held_out]

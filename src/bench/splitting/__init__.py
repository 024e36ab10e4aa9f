"""The ways to divide a data set's pairs into training, validation and test."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, Dataset
from bench.data.matrices import binary, column_counts, from_pairs, keep_columns
from bench.data.spec import FOLDS, SplitSpec
from bench.data.split import Split

Parts = Sequence[csr_array]
#: NumPy guarantees this generator's stream across its releases.
Random = np.random.RandomState


def make_split(dataset: Dataset, spec: SplitSpec) -> Split:
    """Build the split that `spec` names. It is not yet validated, so that the audit can describe a bad one."""
    (train, validation, test), barred = _by_time(dataset) if spec.method == "time" else _without_times(dataset, spec)
    if (lost := dataset.is_lost).any():  # they are not new, and are never positives
        barred = {name: lost | barred.get(name, False) for name in PARTS[1:]}
    return Split(
        dataset,
        train,
        validation,
        test,
        cold=spec.holdout == "targets",
        rebuild_user_items=spec.rebuilds_user_items,
        barred=barred,
        caps_weights=spec.method == "folds",
        accepts_counts=spec.dataset.config.states_content,
    )


def _by_time(dataset: Dataset) -> tuple[Parts, dict[str, np.ndarray]]:
    """The parts, which the reader has made, and the targets that are no candidates in each held-out part."""
    assert dataset.debuts is not None
    return [dataset.parts[part] for part in PARTS], {name: dataset.debuts > PARTS.index(name) for name in PARTS[1:]}


def _without_times(dataset: Dataset, spec: SplitSpec) -> tuple[Parts, dict[str, np.ndarray]]:
    """The parts of any other split, and the targets that are no candidates in each held-out part."""
    holdout, barred, rng = spec.holdout, {}, Random(0 if spec.method == "folds" else spec.seed)
    parts = _single(dataset, spec.folded or spec.method, holdout, rng)
    if spec.method == "folds":
        parts = _fold(dataset.pairs, parts, spec.seed, holdout, rng)
        cold = column_counts(parts[0]) == 0
        barred = {name: cold & (column_counts(other) > 0) for name, other in zip(PARTS[1:], parts[:0:-1], strict=True)}
    elif holdout == "both":
        parts = _with_warm_pairs(parts, rng)
    return parts, barred


def _single(dataset: Dataset, method: str, holdout: str, rng: Random) -> Parts:
    """The released parts, with what they lack, or a random 7:1:2 split. `both` divides targets alone here."""
    units = "targets" if holdout == "both" else holdout
    if method == "random" or "test" not in dataset.parts:
        return _divide(dataset.pairs, (7, 1, 2), units, rng)
    if "validation" not in dataset.parts:
        return [*_divide(dataset.parts["train"], (7, 1), units, rng), dataset.parts["test"]]
    return [dataset.parts[part] for part in PARTS]


def _divide(pairs: csr_array, shares: tuple[int, ...], holdout: str, rng: Random) -> Parts:
    if holdout == "mixed":
        # Half of the targets are divided whole and the other half pair by pair.
        halves = _divide(pairs, (1, 1), "targets", rng)
        cold, warm = _divide(halves[0], shares, "targets", rng), _divide(halves[1], shares, "pairs", rng)
        return [binary(one + other) for one, other in zip(cold, warm, strict=True)]
    rows, columns = pairs.nonzero()
    units = np.unique(columns) if holdout == "targets" else np.arange(len(rows))
    bounds = np.rint(np.cumsum(shares)[:-1] / sum(shares) * len(units)).astype(int)
    groups = np.split(rng.permutation(units), bounds)
    if holdout == "targets":
        return [keep_columns(pairs, np.isin(np.arange(pairs.shape[1]), group)) for group in groups]
    return [from_pairs(rows[group], columns[group], pairs.shape) for group in groups]


def _tenths(pairs: csr_array, count: int, rng: Random) -> Parts:
    """`count` disjoint tenths of the pairs. Each target keeps a pair, so on very sparse data they are smaller."""
    rows, columns = pairs.nonzero()
    order = rng.permutation(len(rows))
    free = rng.permutation(np.delete(order, np.unique(columns[order], return_index=True)[1]))
    size = min(round(len(rows) / 10), len(free) // count)
    return [from_pairs(rows[some], columns[some], pairs.shape) for some in free[: count * size].reshape(count, size)]


def _with_warm_pairs(parts: Parts, rng: Random) -> Parts:
    """Move a tenth of the training pairs into each held-out part that has no pair on a warm target yet."""
    train, *held_out = parts
    warm = column_counts(train) > 0
    for place, tenth in enumerate(_tenths(train, len(held_out), rng)):
        if not warm[held_out[place].indices].any():
            train, held_out[place] = binary(train - tenth), binary(held_out[place] + tenth)
    return [train, *held_out]


def _fold(pairs: csr_array, default: Parts, number: int, holdout: str, rng: Random) -> Parts:
    """The cold validation targets of the `default` split are validation, and one fifth of the others is the test.

    With `both`, a pair of a warm target is validation in every fold or in none, and a warm test pair in one at most.
    """
    developed_on = (column_counts(default[1]) > 0) & (column_counts(default[0]) == 0)
    validation, rest = keep_columns(pairs, developed_on), keep_columns(pairs, ~developed_on)
    test = _divide(rest, (1,) * FOLDS, "targets", rng)[number]
    if holdout == "both":
        tenths, warm = _tenths(rest, FOLDS + 1, rng), column_counts(test) == 0
        validation, test = validation + keep_columns(tenths[-1], warm), test + keep_columns(tenths[number], warm)
    return [binary(pairs - validation - test), binary(validation), binary(test)]

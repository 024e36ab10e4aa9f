"""Splits into train, validation and test, and the part of a split that a model may see."""

from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, Content, Dataset
from bench.data.matrices import binary, column_counts, from_pairs, keep_columns, matrix_digest, pack, unpack
from bench.data.spec import Kind, SplitSpec
from bench.errors import BenchError
from bench.storage import read_archive, write_archive


@dataclass(frozen=True)
class TrainingData:
    """All that a model is given. It holds no validation pair and no test pair."""

    kind: Kind
    pairs: csr_array
    """(users, targets), binary."""
    content: Content
    user_items: csr_array | None
    """(users, items), binary; for bundles only. Where none were supplied, the items of the training bundles."""

    @property
    def n_users(self) -> int:
        return int(self.pairs.shape[0])

    @property
    def n_targets(self) -> int:
        return int(self.pairs.shape[1])

    @property
    def ranks_targets(self) -> bool:
        """True if a query is a user and targets are ranked; false if a query is a target and users are ranked."""
        return self.kind == "bundles"

    @cached_property
    def warm(self) -> np.ndarray:
        """(targets,) true where a target has a training pair."""
        return column_counts(self.pairs) > 0

    def by_query(self, pairs: csr_array) -> csr_array:
        """Turn a (users, targets) matrix into a (queries, candidates) one."""
        return pairs if self.ranks_targets else csr_array(pairs.T)


@dataclass(frozen=True)
class Split:
    dataset: Dataset
    train: csr_array
    validation: csr_array
    test: csr_array
    cold: bool
    """Whether the split is declared cold."""
    rebuild_user_items: bool

    @cached_property
    def training(self) -> TrainingData:
        user_items = self.dataset.user_items
        if self.dataset.kind == "bundles" and (self.rebuild_user_items or user_items is None):
            user_items = binary(self.train @ self.dataset.content.values)
        return TrainingData(self.dataset.kind, self.train, self.dataset.content, user_items)

    @property
    def parts(self) -> dict[str, csr_array]:
        return {part: getattr(self, part) for part in PARTS}

    @cached_property
    def digest(self) -> str:
        """Covers the exact inputs only: the SVD's last bits differ between machines."""
        inputs = {"content": self.dataset.content.values, "user_items": self.training.user_items}
        return matrix_digest({**self.parts, **inputs})

    def leaks(self) -> list[str]:
        """Pairs that are in two parts, and held-out targets of a cold split that have a training pair."""
        users, targets = self.dataset.users, self.dataset.targets
        found = []
        for (first, one), (second, other) in combinations(self.parts.items(), 2):
            rows, columns = one.multiply(other).nonzero()
            if len(rows):
                example = f"({users[rows[0]]!r}, {targets[columns[0]]!r})"
                found.append(f"{len(rows):,} pair(s) are in both {first} and {second}, such as {example}")
        for part in PARTS[1:] if self.cold else ():
            warm = np.flatnonzero(self.training.warm & (column_counts(self.parts[part]) > 0))
            if len(warm):
                found.append(
                    f"the split is declared cold, but {len(warm):,} of its {part} {self.dataset.kind} have a training "
                    f"pair, such as {targets[warm[0]]!r} (if that is meant, declare `holdout: pairs` or `mixed`)"
                )
        return found

    def prove(self) -> Self:
        """Refuse a split that leaks or has an empty part."""
        faults = self.leaks() + [f"the {name} part has no pair" for name, part in self.parts.items() if not part.nnz]
        if faults:
            raise BenchError(f"the split cannot be used: {'; '.join(faults)}")
        return self

    def save(self, path: Path) -> None:
        meta = {"cold": self.cold, "rebuild_user_items": self.rebuild_user_items}
        write_archive(path, "split", meta, pack(self.parts))

    @classmethod
    def load(cls, path: Path, dataset: Dataset) -> Self:
        meta, arrays = read_archive(path, "split")
        return cls(dataset, **unpack(arrays), **meta)


def make_split(dataset: Dataset, spec: SplitSpec) -> Split:
    """Build the split that `spec` names. It is not yet proved, so that the audit can describe a bad one."""
    config = spec.dataset.config
    rng = np.random.RandomState(spec.seed)  # NumPy guarantees this generator's stream across its releases
    if spec.method == "random" or "test" not in dataset.parts:
        parts = _divide(dataset.pairs, (7, 1, 2), config.holdout, rng)
    elif "validation" not in dataset.parts:
        parts = [*_divide(dataset.parts["train"], (7, 1), config.holdout, rng), dataset.parts["test"]]
    else:
        parts = [dataset.parts[part] for part in PARTS]
    train, validation, test = parts
    return Split(dataset, train, validation, test, config.holdout == "targets", config.user_items == "rebuilt")


def _divide(pairs: csr_array, shares: tuple[int, ...], holdout: str, rng: np.random.RandomState) -> list[csr_array]:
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

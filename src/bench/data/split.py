"""A split into training, validation and test pairs, and the part of it that a model may see."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS, Content, Dataset, Leak
from bench.data.leaks import column_leak, counting_columns
from bench.data.matrices import binary, column_counts, matrix_digest, pack, unpack
from bench.data.spec import Kind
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
    ranks_targets: bool
    """True if a query is a user and targets are ranked; false if a query is a target and users are ranked."""
    users: Sequence[str] = ()
    """The data's own id for each row of `pairs`."""
    targets: Sequence[str] = ()
    """The data's own id for each column of `pairs`, and so for each row of content."""

    @property
    def n_users(self) -> int:
        return int(self.pairs.shape[0])

    @property
    def n_targets(self) -> int:
        return int(self.pairs.shape[1])

    @cached_property
    def warm(self) -> np.ndarray:
        """(targets,) true where a target has a training pair."""
        return column_counts(self.pairs) > 0

    def by_query(self, pairs: csr_array) -> csr_array:
        """Turn a (users, targets) matrix into a (queries, candidates) one."""
        return pairs if self.ranks_targets else csr_array(pairs.T)


class HeldOut(NamedTuple):
    """What an evaluation is given of the validation or the test part."""

    pairs: csr_array
    """(users, targets), binary."""
    barred: np.ndarray | None = None
    """(targets,) true for those that are no candidates in this part."""


@dataclass(frozen=True)
class Split:
    dataset: Dataset
    train: csr_array
    validation: csr_array
    test: csr_array
    cold: bool
    """Whether the split is declared cold."""
    rebuild_user_items: bool
    barred: dict[str, np.ndarray] = field(default_factory=dict)
    """See `HeldOut.barred`. A part that is not named offers all targets."""
    caps_weights: bool = False
    """Whether selection limits the weight of any one validation target."""
    accepts_counts: bool = True
    """Whether a column that counts pairs is only flagged, and not refused. A stored split is always accepted."""

    @cached_property
    def warm(self) -> np.ndarray:
        """(targets,) true where a target has a training pair."""
        return column_counts(self.train) > 0

    @cached_property
    def user_items(self) -> csr_array | None:
        """As models get them."""
        supplied = self.dataset.user_items
        if self.dataset.kind == "bundles" and (self.rebuild_user_items or supplied is None):
            return binary(self.train @ self.dataset.content.values)
        return supplied

    def training(self, ranks_targets: bool) -> TrainingData:
        data = self.dataset
        return TrainingData(
            data.kind, self.train, data.content, self.user_items, ranks_targets, data.users, data.targets
        )

    def held_out(self, part: str) -> HeldOut:
        return HeldOut(self.parts[part], self.barred.get(part))

    @property
    def parts(self) -> dict[str, csr_array]:
        return {part: getattr(self, part) for part in PARTS}

    @cached_property
    def digest(self) -> str:
        """Covers the exact inputs only: the SVD's last bits differ between machines."""
        inputs = {**self.dataset.content.exact, "user_items": self.user_items}
        barred = {f"barred-{part}": csr_array(targets[None]) for part, targets in self.barred.items()}
        return matrix_digest({**self.parts, **inputs, **barred})

    @cached_property
    def column_leaks(self) -> list[Leak]:
        """The columns of content that name a target's partners, or that follow its number of training pairs."""
        counting = counting_columns(self.dataset, self.train)
        return [*self.dataset.leaks, *(column_leak(*found, stated=self.accepts_counts) for found in counting)]

    def leaks(self) -> list[str]:
        """The leaks for which the split is refused.

        They are pairs in two parts, held-out targets of a cold split that have a training pair, and columns of content
        that give pairs away and that the user did not ask for.
        """
        users, targets = self.dataset.users, self.dataset.targets
        found = [leak.text for leak in self.column_leaks if not leak.accepted]
        for (first, one), (second, other) in combinations(self.parts.items(), 2):
            rows, columns = one.multiply(other).nonzero()
            if len(rows):
                example = f"({users[rows[0]]!r}, {targets[columns[0]]!r})"
                found.append(f"{len(rows):,} pair(s) are in both {first} and {second}, such as {example}")
        for part in PARTS[1:] if self.cold else ():
            warm = np.flatnonzero(self.warm & (column_counts(self.parts[part]) > 0))
            if len(warm):
                found.append(
                    f"the split is declared cold, but {len(warm):,} of its {part} {self.dataset.kind} have a training "
                    f"pair, such as {targets[warm[0]]!r} (if so meant, declare `holdout: both`, `pairs` or `mixed`)"
                )
        return found

    def validate(self) -> Self:
        """Refuse a split that leaks or has an empty part."""
        faults = self.leaks() + [f"the {name} part has no pair" for name, part in self.parts.items() if not part.nnz]
        if faults:
            raise BenchError(f"the split cannot be used: {'; '.join(faults)}")
        return self

    def save(self, path: Path) -> None:
        meta = {name: getattr(self, name) for name in ("cold", "rebuild_user_items", "caps_weights")}
        barred = {f"barred.{part}": targets for part, targets in self.barred.items()}
        write_archive(path, "split", meta, pack(self.parts) | barred)

    @classmethod
    def load(cls, path: Path, dataset: Dataset) -> Self:
        meta, arrays = read_archive(path, "split")
        barred = {part: arrays[f"barred.{part}"] for part in PARTS if f"barred.{part}" in arrays}
        return cls(dataset, **unpack(arrays), **meta, barred=barred)

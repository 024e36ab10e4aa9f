"""One data model for both papers: users, and targets that have content."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

import numpy as np
from scipy.sparse import csr_array

from bench.data.matrices import binary, pack, unpack
from bench.data.spec import Kind
from bench.storage import read_archive, write_archive

PARTS = ("train", "validation", "test")
ContentKind = Literal["items", "words", "friends", "vectors"]


@dataclass(frozen=True)
class Content:
    """Three forms of the targets' content, each with one row per target."""

    kind: ContentKind
    values: csr_array
    """A bundle's items or a user's friends (binary), an item's word counts, or vectors as the user gave them."""
    tfidf: csr_array
    """Rows of unit length: sublinear tf-idf, or the user's vectors."""
    dense: np.ndarray
    """Standardised columns: SVD components, or the user's vectors."""

    @property
    def network_input(self) -> csr_array | np.ndarray:
        """What the content networks read: a bundle's sparse items, and the dense form of anything else."""
        return self.values if self.kind == "items" else self.dense


@dataclass(frozen=True)
class Dataset:
    """A prepared data set. With cold users the sides are swapped: `users` are items and `targets` are users."""

    kind: Kind
    users: list[str]
    targets: list[str]
    parts: dict[str, csr_array]
    """(users, targets) pairs as released: `train`, perhaps with `validation` and `test`."""
    content: Content
    user_items: csr_array | None = None
    notes: dict[str, int] = field(default_factory=dict)
    """What the reader merged or dropped, and how often."""
    debuts: np.ndarray | None = None
    """For a split by time: (targets,) the place in `PARTS` of each one's first pair, or 3 if it has none."""

    @property
    def pairs(self) -> csr_array:
        first, *others = self.parts.values()
        return binary(sum(others, first))

    def save(self, path: Path) -> None:
        content = self.content
        meta = {name: getattr(self, name) for name in ("kind", "users", "targets", "notes")}
        matrices = {**self.parts, "values": content.values, "tfidf": content.tfidf, "user_items": self.user_items}
        arrays = {**pack(matrices), "dense": content.dense} | ({} if self.debuts is None else {"debuts": self.debuts})
        write_archive(path, "dataset", {**meta, "content": content.kind}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        meta, arrays = read_archive(path, "dataset")
        matrices = unpack(arrays)
        content = Content(meta.pop("content"), matrices["values"], matrices["tfidf"], arrays["dense"])
        parts = {part: matrices[part] for part in PARTS if part in matrices}
        return cls(
            parts=parts, content=content, user_items=matrices.get("user_items"), debuts=arrays.get("debuts"), **meta
        )

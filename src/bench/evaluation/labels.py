"""Which held-out pairs share a candidate. A record knows only which share a query, and a test needs both."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from bench.data.dataset import PARTS
from bench.data.split import Split
from bench.evaluation.protocol import protocol_for
from bench.evaluation.ranking import view_columns, view_positives
from bench.storage import read_archive, write_archive


@dataclass(frozen=True)
class Labels:
    """The labels are shuffled numbers, and not the candidates' ids, so that they can be shared without the data."""

    digest: str
    """Of the prepared data."""
    candidates: dict[tuple[str, str], np.ndarray]
    """By part and view: (positives,) a label for each positive's candidate, in the order of a record's ranks."""

    @classmethod
    def of(cls, split: Split) -> Self:
        data, candidates = split.training, {}
        for part in PARTS[1:]:
            for view in protocol_for(data.kind).views:
                positives = view_positives(data.by_query(split.parts[part]), view_columns(data, view))
                distinct, labels = np.unique(positives.indices, return_inverse=True)
                candidates[part, view] = np.random.RandomState(0).permutation(len(distinct))[labels].astype(np.int32)
        return cls(split.digest, candidates)

    def save(self, path: Path) -> None:
        arrays = {".".join(place): labels for place, labels in self.candidates.items()}
        write_archive(path, "labels", {"digest": self.digest}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        meta, arrays = read_archive(path, "labels")
        return cls(meta["digest"], {(name.split(".")[0], name.split(".")[1]): ids for name, ids in arrays.items()})

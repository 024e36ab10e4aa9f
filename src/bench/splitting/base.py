"""What a splitter states and returns."""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import Dataset
from bench.data.spec import DatasetSpec, Holdout, SplitSpec
from bench.data.split import Groups
from bench.errors import BenchError
from bench.schema import Schema


class Parts(NamedTuple):
    """A splitter's result. `Split` explains the fields."""

    train: csr_array
    validation: csr_array
    test: csr_array
    groups: Groups
    excluded: Mapping[str, np.ndarray] = {}
    masked: csr_array | None = None
    shots: int = 0
    narrowed: Dataset | None = None


class Splitter(Schema):
    """A way to split. Its fields are its options, which a study sets among the keys of a data set."""

    name: ClassVar[str]
    """The value of `split` that chooses it."""
    revision: ClassVar[int]
    """Raise it whenever a change to the code or to a default changes a split."""
    explanation: ClassVar[str] = ""
    """A paragraph for the report on how the split is made, if it needs one."""
    is_numbered: ClassVar[bool] = False
    """Whether it makes several splits, which a seed tells apart."""
    folds: ClassVar[int] = 0
    """If its splits are folds, their number. Folds run together, each with one seed, and share their tuning."""
    holdout: ClassVar[Holdout | None] = None
    """What it always holds out. None leaves that to the data set's option `holdout`."""
    builds_on_default: ClassVar[bool] = False
    """Whether it derives its splits from the data set's default split, which `SplitSpec.built_on` then names."""
    by_time: ClassVar[bool] = False
    """Whether its parts follow each other in time. The data must then have times."""

    @property
    def label(self) -> str:
        """What tables and paths call a split. `{seed}` stands for the seed."""
        return f"{self.name}-{{seed}}" if self.is_numbered else self.name

    def check(self, spec: SplitSpec) -> None:
        """Raise a `BenchError` if this split cannot be made. It is called before any data is read."""

    def divide(self, dataset: Dataset, spec: SplitSpec) -> Parts:
        """Make the split. The same arguments must always give the same parts."""
        raise NotImplementedError

    def spec(self, dataset: DatasetSpec, seed: int, default: str) -> SplitSpec:
        """Describe one split. `default` is the data set's default split: `released` or `random`."""
        where = f"split of {dataset.name}"
        if seed and not self.is_numbered:
            raise BenchError(f"{dataset.name} has one {self.name} split; a split seed needs `split: random`")
        if self.folds and not 0 <= seed < self.folds:
            raise BenchError(f"{where}: the folds are numbered 0 to {self.folds - 1}, and there is no fold {seed}")
        values = {name: getattr(self, name) for name in ("revision", "explanation", "is_numbered", "by_time")}
        values |= {"dataset": dataset, "method": self.name, "seed": seed, "label_format": self.label}
        values |= {"options": self.model_dump(mode="json", exclude_defaults=True), "is_fold": bool(self.folds)}
        values |= {"holdout": self.holdout or dataset.config.holdout, "takes_holdout": not self.holdout}
        spec = SplitSpec.parse(values | {"built_on": default if self.builds_on_default else None}, where)
        self.check(spec)
        return spec

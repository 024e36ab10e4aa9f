"""The record of a run or a tuning trial: all that reports and the tuner may read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np

from bench.data.spec import Kind
from bench.evaluation.metrics import Ranks
from bench.evaluation.task import BRIEF_DEPTH, USUAL_DEPTH, Measure
from bench.storage import read_archive, write_archive

Part = Literal["validation", "test"]


def _name(measure: Measure) -> str:
    return ".".join(map(str, measure))


def _packed(ranks: Ranks) -> dict[str, np.ndarray]:
    """A count for every query, zeros included, compresses far better than the queries' ids do."""
    counts = np.bincount(ranks.queries, ranks.counts).astype(np.min_scalar_type(ranks.counts.max(initial=0)))
    return {"counts": counts, "above": ranks.above, "tied": ranks.tied}


def _unpacked(columns: dict[str, np.ndarray], depth: int) -> Ranks:
    """The inverse of `_packed`. A record may instead name its queries, as all of version 1 do."""
    if "queries" not in columns:
        queries = np.flatnonzero(columns["counts"]).astype(np.int32)
        columns = columns | {"queries": queries, "counts": columns["counts"][queries].astype(np.int32)}
    return Ranks(**columns, depth=depth)


@dataclass(frozen=True)
class Record:
    dataset: str
    kind: Kind
    split: str
    model: str
    revision: int | str
    seed: int
    settings: dict[str, Any]
    data_digest: str
    provenance: dict[str, Any]
    rank: Kind
    """What its lists hold."""
    selected_on: Measure
    """The measure of `selection_value`, and of the validation values in `history`."""
    selection_value: float | None = None
    """None if the run diverged, or if it evaluates weights that were trained under another measure."""
    divergence: str = ""
    """Empty if the run finished; else a message that names the model, the seed and the epoch."""
    pruned: bool = False
    """For a trial: whether it was stopped for having fallen behind."""
    history: list[dict[str, Any]] = field(default_factory=list)
    kept_epoch: int = 0
    seconds: float | None = None
    """Training time, with that of the backbone and without validation."""
    parameters: int | None = None
    beyond: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By part."""
    ranks: dict[str, dict[str, Ranks]] = field(default_factory=dict)
    """By part, then by view."""
    validation_means: dict[str, float] = field(default_factory=dict)
    """What a brief record has in place of the validation ranks, by `view.metric.k`."""

    def ranks_for(self, part: Part, measure: Measure) -> Ranks | None:
        """None if the record lacks the view, or if its ranks are not deep enough."""
        ranks = self.ranks.get(part, {}).get(measure.candidates)
        return ranks if ranks and measure.k <= ranks.depth else None

    def gives(self, part: Part, measure: Measure) -> bool:
        return bool(self.ranks_for(part, measure)) or (part == "validation" and _name(measure) in self.validation_means)

    def mean(self, part: Part, measure: Measure) -> float:
        """Over queries, for a measure that the record gives."""
        ranks = self.ranks_for(part, measure)
        return float(ranks.values(*measure[1:]).mean()) if ranks else self.validation_means[_name(measure)]

    def metrics(self, part: Part, measures: Iterable[Measure]) -> dict[Measure, float]:
        """The means of those of the measures that the record gives."""
        return {measure: self.mean(part, measure) for measure in measures if self.gives(part, measure)}

    def brief(self, measures: Iterable[Measure]) -> Self:
        """With the test ranks to a small depth, and of validation only the means of `measures`."""
        return replace(
            self,
            ranks={"test": {view: ranks.cut(BRIEF_DEPTH) for view, ranks in self.ranks.get("test", {}).items()}},
            validation_means={_name(measure): mean for measure, mean in self.metrics("validation", measures).items()},
        )

    @property
    def on_gpu(self) -> bool:
        return self.provenance["peak_gpu_memory_mb"] is not None

    @property
    def depth(self) -> int:
        """The largest K that the record gives."""
        return min((ranks.depth for views in self.ranks.values() for ranks in views.values()), default=USUAL_DEPTH)

    def save(self, path: Path) -> None:
        meta = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "ranks"}
        arrays = {
            f"{part}.{view}.{column}": values
            for part, views in self.ranks.items()
            for view, ranks in views.items()
            for column, values in _packed(ranks).items()
        }
        write_archive(path, "record", meta | {"depth": self.depth}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        meta, arrays = read_archive(path, "record")
        ranks: dict[str, dict[str, Ranks]] = {}
        depth, measure = meta.pop("depth"), Measure(*meta.pop("selected_on"))
        for part, view in dict.fromkeys(tuple(name.split(".")[:2]) for name in arrays):
            columns = {name.split(".")[2]: arrays[name] for name in arrays if name.startswith(f"{part}.{view}.")}
            ranks.setdefault(part, {})[view] = _unpacked(columns, depth)
        record = cls(**meta, selected_on=measure, ranks=ranks)
        if "selection_value" not in meta:  # version 1 left it to the ranks
            return replace(record, selection_value=record.metrics("validation", [measure]).get(measure))
        return record

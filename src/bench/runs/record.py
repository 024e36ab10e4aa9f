"""The record of a run or a tuning trial: all that reports and the tuner may read."""

from collections.abc import Iterable
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any, Literal, Self

from bench.data.spec import Kind
from bench.evaluation.metrics import Ranks
from bench.evaluation.task import USUAL_DEPTH, Measure
from bench.storage import read_archive, write_archive

_COLUMNS = ("queries", "counts", "above", "tied")
Part = Literal["validation", "test"]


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

    def ranks_for(self, part: Part, measure: Measure) -> Ranks | None:
        """None if the record lacks the view, or if its ranks are not deep enough."""
        ranks = self.ranks.get(part, {}).get(measure.candidates)
        return ranks if ranks and measure.k <= ranks.depth else None

    def metrics(self, part: Part, measures: Iterable[Measure]) -> dict[Measure, float]:
        """The mean over queries, for those of the measures that the record gives."""
        found = {measure: self.ranks_for(part, measure) for measure in measures}
        return {measure: float(ranks.values(*measure[1:]).mean()) for measure, ranks in found.items() if ranks}

    @property
    def depth(self) -> int:
        """The largest K that the record gives."""
        return min((ranks.depth for views in self.ranks.values() for ranks in views.values()), default=USUAL_DEPTH)

    def save(self, path: Path) -> None:
        meta = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "ranks"}
        arrays = {
            f"{part}.{view}.{column}": getattr(ranks, column)
            for part, views in self.ranks.items()
            for view, ranks in views.items()
            for column in _COLUMNS
        }
        write_archive(path, "record", meta | {"depth": self.depth}, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        meta, arrays = read_archive(path, "record")
        ranks: dict[str, dict[str, Ranks]] = {}
        depth, measure = meta.pop("depth"), Measure(*meta.pop("selected_on"))
        for part, view in dict.fromkeys(tuple(name.split(".")[:2]) for name in arrays):
            columns = {column: arrays[f"{part}.{view}.{column}"] for column in _COLUMNS}
            ranks.setdefault(part, {})[view] = Ranks(**columns, depth=depth)
        record = cls(**meta, selected_on=measure, ranks=ranks)
        if "selection_value" not in meta:  # version 1 left it to the ranks
            return replace(record, selection_value=record.metrics("validation", [measure]).get(measure))
        return record

"""The record of a run or a tuning trial: all that reports and the tuner may read."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, Self

from bench.data.spec import Kind
from bench.evaluation.metrics import Ranks
from bench.evaluation.protocol import protocol_for
from bench.storage import read_archive, write_archive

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
    divergence: str = ""
    """Empty if the run finished; else a message that names the model, the seed and the epoch."""
    history: list[dict[str, Any]] = field(default_factory=list)
    kept_epoch: int = 0
    seconds: float | None = None
    """Training time, with that of the backbone and without validation."""
    parameters: int | None = None
    beyond: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By part."""
    ranks: dict[str, dict[str, Ranks]] = field(default_factory=dict)
    """By part, then by view."""

    def metrics(self, part: Part) -> dict[tuple[str, str, int], float]:
        """The mean over queries for each (candidates, metric, K) of the protocol."""
        views = self.ranks.get(part, {})
        measures = [measure for measure in protocol_for(self.kind).measures if measure[0] in views]
        return {(view, metric, k): float(views[view].values(metric, k).mean()) for view, metric, k in measures}

    @property
    def selection_value(self) -> float | None:
        """Validation recall at the headline K, or None if the run diverged."""
        ranks = self.ranks.get("validation", {}).get("all")
        return None if ranks is None else float(ranks.values("recall", protocol_for(self.kind).headline_k).mean())

    def save(self, path: Path) -> None:
        meta = {entry.name: getattr(self, entry.name) for entry in fields(self) if entry.name != "ranks"}
        arrays = {
            f"{part}.{view}.{entry.name}": getattr(ranks, entry.name)
            for part, views in self.ranks.items()
            for view, ranks in views.items()
            for entry in fields(ranks)
        }
        write_archive(path, "record", meta, arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        meta, arrays = read_archive(path, "record")
        ranks: dict[str, dict[str, Ranks]] = {}
        for part, view in dict.fromkeys(tuple(name.split(".")[:2]) for name in arrays):
            columns = {entry.name: arrays[f"{part}.{view}.{entry.name}"] for entry in fields(Ranks)}
            ranks.setdefault(part, {})[view] = Ranks(**columns)
        return cls(**meta, ranks=ranks)

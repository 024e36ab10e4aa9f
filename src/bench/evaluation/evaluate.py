"""The evaluation of one part of a split: its ranks, and the measures beyond accuracy."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
from scipy.sparse import csr_array

from bench.data.matrices import row_counts
from bench.data.split import TrainingData
from bench.evaluation.metrics import Ranks
from bench.evaluation.protocol import protocol_for
from bench.evaluation.ranking import Exposure, rank
from bench.models.base import Scorer

_GROUPS = 4


@dataclass(frozen=True)
class Evaluation:
    ranks: dict[str, Ranks]
    beyond: dict[str, Any] = field(default_factory=dict)
    """`coverage`, `cold_share`, `by_activity` and `by_size`, at the headline K over all candidates."""


def selection_value(scorer: Scorer, data: TrainingData, validation: csr_array, device: torch.device) -> float:
    """The figure on which epochs and settings are selected."""
    ranks = rank(scorer, data, validation, ["all"], device)["all"]
    return float(ranks.values("recall", protocol_for(data.kind).headline_k).mean())


def evaluate(scorer: Scorer, data: TrainingData, pairs: csr_array, device: torch.device) -> Evaluation:
    protocol, positives = protocol_for(data.kind), data.by_query(pairs)
    exposure = Exposure(positives.shape[1], protocol.headline_k, device)
    ranks = rank(scorer, data, pairs, protocol.views, device, exposure=exposure)
    shown, hits = exposure.shown.cpu().numpy(), ranks["all"].hits(protocol.headline_k)
    queries, candidates = positives.sorted_indices().nonzero()
    beyond: dict[str, Any] = {
        "coverage": 1 - float(exposure.never_shown.mean()),
        "by_activity": _by_group(hits, row_counts(data.pairs)[queries if data.ranks_targets else candidates]),
    }
    if data.ranks_targets:
        beyond["cold_share"] = float(shown[~data.warm].sum() / shown.sum())
        beyond["by_size"] = _by_group(hits, row_counts(data.content.values)[candidates])
    return Evaluation(ranks, beyond)


def _by_group(hits: np.ndarray, sizes: np.ndarray) -> list[dict[str, float]]:
    """The share of positives that are hit, in up to four groups with about as many positives each."""
    bounds = np.unique(np.quantile(sizes, np.arange(1, _GROUPS) / _GROUPS, method="lower"))
    groups = np.searchsorted(bounds, sizes)
    members = [groups == group for group in np.unique(groups)]
    return [
        {"low": int(sizes[m].min()), "high": int(sizes[m].max()), "positives": int(m.sum()), "hit_rate": hits[m].mean()}
        for m in members
    ]

"""The evaluation of one part of a split: its ranks, and the measures beyond accuracy."""

from typing import Any, NamedTuple

import numpy as np
import torch

from bench.data.matrices import row_counts
from bench.data.order import OWN_ORDER, Order
from bench.data.split import HeldOut, TrainingData
from bench.evaluation.metrics import Ranks
from bench.evaluation.ranking import Exposure, rank
from bench.evaluation.task import Task
from bench.evaluation.views import view_candidates, view_group
from bench.models.base import Scorer

_GROUPS = 4


class Evaluation(NamedTuple):
    ranks: dict[str, Ranks]
    beyond: dict[str, Any]
    """At the K that `k` gives. Over all candidates: `coverage`, `cold_share`, `by_activity` and `by_size`.
    In the cold view: `cold_gini`."""


def evaluate(
    scorer: Scorer, data: TrainingData, held_out: HeldOut, task: Task, device: torch.device, order: Order = OWN_ORDER
) -> Evaluation:
    """`order` is the one in which the scorer's model got `data`."""
    positives, k = data.by_query(held_out.pairs), task.exposure_k
    offered, cold = view_candidates(data, held_out, "all"), view_group(data, held_out, "cold")
    exposures = {"all": Exposure(len(offered), k, device), "cold": Exposure(int(cold.sum()), k, device)}
    ranks = rank(scorer, data, held_out, task.views, device, depth=task.depth, exposures=exposures, order=order)
    shown, hits = exposures["all"].shown.cpu().numpy(), ranks["all"].hits(k)
    queries, candidates = positives.sorted_indices().nonzero()
    beyond: dict[str, Any] = {
        "k": k,
        "coverage": 1 - float(exposures["all"].never_shown.cpu().numpy()[offered].mean()),
        "by_activity": _by_group(hits, row_counts(data.pairs)[queries if data.ranks_targets else candidates]),
    }
    if data.ranks_targets:
        beyond["cold_share"] = float(shown[cold].sum() / shown.sum())
    if data.ranks_targets and data.kind == "bundles":
        beyond["by_size"] = _by_group(hits, row_counts(data.content.values)[candidates])
    if "cold" in ranks:
        beyond["cold_gini"] = gini(exposures["cold"].shown.cpu().numpy()[offered[cold]])
    return Evaluation(ranks, beyond)


def gini(amounts: np.ndarray) -> float:
    """The mean gap between two amounts, over twice their mean: 0 if all are equal, and 1 - 1/n if one has it all."""
    count = len(amounts)
    return float((2 * np.arange(1, count + 1) - count - 1) @ np.sort(amounts) / (count * amounts.sum()))


def _by_group(hits: np.ndarray, sizes: np.ndarray) -> list[dict[str, float]]:
    """The share of positives that are hit, in up to four groups with about as many positives each."""
    bounds = np.unique(np.quantile(sizes, np.arange(1, _GROUPS) / _GROUPS, method="lower"))
    groups = np.searchsorted(bounds, sizes)
    members = [groups == group for group in np.unique(groups)]
    return [
        {"low": int(sizes[m].min()), "high": int(sizes[m].max()), "positives": int(m.sum()), "hit_rate": hits[m].mean()}
        for m in members
    ]

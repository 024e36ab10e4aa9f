"""The validation measure by which epochs and trials are chosen."""

import numpy as np
import torch

from bench.data.matrices import row_counts
from bench.data.order import OWN_ORDER, Order
from bench.data.split import HeldOut, TrainingData
from bench.evaluation.metrics import Ranks
from bench.evaluation.ranking import rank
from bench.evaluation.task import Task
from bench.evaluation.views import candidate_counts, view_columns, view_positives
from bench.models.base import Scorer

CAP_PERCENTILE = 98


class Selector:
    """Computes the validation measure of a model. It holds the validation pairs, and never the test pairs.

    With `caps_weights`, no target weighs more than the 98th percentile of the targets' weights. Otherwise, where one
    target holds many of the positives, settings that show it to everyone would win.

    `data` and `validation` are in the data's own order, and `order` is the one in which the model got the data.
    """

    def __init__(
        self,
        task: Task,
        data: TrainingData,
        validation: HeldOut,
        order: Order = OWN_ORDER,
        *,
        caps_weights: bool = False,
    ) -> None:
        self.data, self.validation, self.order = data, validation, order
        self.measure = task.selection_among(candidate_counts(data, validation, task.views))
        self._scales = self._capped_scales() if caps_weights and data.ranks_targets else None

    def _capped_scales(self) -> np.ndarray:
        """(positives,) the factor on each one's term. A perfect recall is still 1."""
        columns = view_columns(self.data, self.validation, self.measure.candidates)
        positives = view_positives(self.validation.pairs, columns)
        counts = row_counts(positives)
        weights = 1 / np.repeat(counts, counts) / np.count_nonzero(counts)
        targets = np.unique(positives.indices, return_inverse=True)[1]
        totals = np.bincount(targets, weights)
        capped = np.minimum(totals, np.percentile(totals, CAP_PERCENTILE))
        return (capped / totals / capped.sum())[targets]

    def value(self, ranks: dict[str, Ranks]) -> float:
        """The measure, from the validation ranks of each view."""
        view, metric, k = self.measure
        if self._scales is None:
            return float(ranks[view].values(metric, k).mean())
        return float(ranks[view].terms(metric, k) @ self._scales)

    def __call__(self, scorer: Scorer, device: torch.device) -> float:
        view, _, k = self.measure
        return self.value(rank(scorer, self.data, self.validation, [view], device, depth=k, order=self.order))

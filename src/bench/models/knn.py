"""Content KNN (Sarwar et al., WWW 2001): a target gets the users of the warm targets whose content is nearest."""

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array, vstack
from torch import Tensor

from bench.blocks.sparse import Sparse
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Model, Scorer
from bench.schema import Schema
from bench.tuning.space import Between


class KNNConfig(Schema):
    neighbours: int | None = Field(None, ge=1)
    """The number of nearest warm targets whose users count. None takes all warm targets."""
    exponent: float = Field(2.0, gt=0)
    """A neighbour's weight is its cosine to this power."""


class KNN(Model):
    name = "knn"
    title = "KNN"
    summary = "A target gets the users of the warm targets whose content is nearest."
    citation = cite(
        "sarwar2001knn",
        "Sarwar, Badrul; Karypis, George; Konstan, Joseph; Riedl, John",
        "Item-based Collaborative Filtering Recommendation Algorithms",
        "WWW",
        2001,
        note="The paper is about collaborative filtering; this baseline applies its method to content",
    )
    Config = KNNConfig
    space = {"neighbours": [10, 50, 100, 200, 500, None], "exponent": Between(1, 8)}
    deterministic = True
    uses_gpu = False
    core_hours = 1.0
    config: KNNConfig

    def __init__(self, config: KNNConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.content, self.pairs = Sparse(data.content.tfidf), Sparse(data.pairs)

    def weights(self, targets: Tensor) -> Tensor:
        """(all targets, len(targets)): the weight of each neighbour, and 0 for a target that is none."""
        cosines = self.content.times(self.content.dense_rows(targets).T)
        cosines.clamp_(min=0).mul_(self.warm[:, None])
        cosines[targets, torch.arange(len(targets), device=targets.device)] = 0
        count = self.config.neighbours
        if count is not None and count < len(cosines):
            last = cosines.topk(count, dim=0).values[-1]
            nearer, tied = cosines > last, cosines == last
            cosines *= nearer | (tied & (tied.cumsum(0) <= count - nearer.sum(0)))  # the lowest ids win a tie
        return cosines.pow_(self.config.exponent)

    def scorer(self) -> Scorer:
        if not self.data.ranks_targets:
            return lambda targets: self.pairs.times(self.weights(targets)).T
        by_target = vstack([csr_array(self.weights(some).T.numpy()) for some in self.target_ids.split(256)])
        weights = csr_array(by_target.T, dtype=np.float32)
        return lambda users: torch.from_numpy((self.data.pairs[users.numpy()] @ weights).toarray())

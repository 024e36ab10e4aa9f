"""MARec (Monteil et al., RecSys 2024): EASE, aligned with a similarity S of content for the targets that lack pairs.

With P and Q as in `blocks.ease`, a warm target has EASE's scores, R - Q / diag(P). A cold one has
w c R R^T Q S = w c (R - lambda Q) S, where c is the slope of R on R S.
"""

from functools import cached_property

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn

from bench.blocks import ease
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import constant
from bench.citation import cite
from bench.data.spec import Size
from bench.data.split import TrainingData
from bench.models.base import Model, Resources, Scorer
from bench.schema import Schema
from bench.tuning.space import Between

_CHUNK = 512


class MARecConfig(Schema):
    l2: float = Field(3.0, gt=0)
    """The paper's lambda."""
    shrinkage: float = Field(50.0, ge=0)
    """Delta: it is added to the product of the two lengths in a cosine. It matters only with `scale_columns`."""
    scale_columns: bool = False
    """Scale each column of content to run from 0 to 1, which undoes the idf of words."""
    cold_weight: float = Field(1.0, ge=0)
    """w, the paper's alpha times beta. It only sets cold scores against warm ones."""
    zero_weight: float = Field(0.1, gt=0)
    """The weight of a missing pair in the regression that gives c."""


def min_max_scaled(content: csr_array, warm: np.ndarray) -> csr_array:
    """Each column runs from 0 to 1 over the warm rows. One that is constant there is only shifted."""
    low, high = (csr_array(extreme(axis=0).reshape(1, -1)) for extreme in (content[warm].min, content[warm].max))
    span = (high - low).toarray()
    shifted = content - csr_array(np.ones((content.shape[0], 1))) @ low
    return csr_array(shifted.multiply(1 / np.where(span > 0, span, 1)), dtype=np.float32)


class MARec(Model):
    name = "marec"
    title = "MARec"
    summary = "The closed-form autoencoder EASE, in which a cold target's weights follow its similarity in content."
    citation = cite(
        "monteil2024marec",
        "Monteil, Julien; Vaskovych, Volodymyr; Lu, Wentao; Majumder, Anirban; van den Hengel, Anton",
        "MARec: Metadata Alignment for cold-start Recommendation",
        "RecSys",
        2024,
    )
    Config = MARecConfig
    space = {"l2": Between(0.1, 3000), "scale_columns": [False, True], "shrinkage": Between(0, 100, log=False)}
    deterministic = True
    uses_gpu = False
    core_hours = 0.2
    config: MARecConfig

    def __init__(self, config: MARecConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        scaled = min_max_scaled(data.content.tfidf, data.warm) if config.scale_columns else data.content.tfidf
        self.content, self.warm_content = Sparse(scaled), Sparse(csr_array(scaled[data.warm]))
        self.lengths = constant(self.content.row_sums(self.content.values.square()).sqrt())
        self.warm_ids = constant(data.warm.nonzero()[0])
        self.slope = nn.Buffer(torch.zeros(()))

    @classmethod
    def resources(cls, size: Size) -> Resources:
        return Resources(ease.memory_mb(size) + size.targets**2 // 10**6, minutes=30 + size.pairs // 10_000)

    @cached_property
    def inverse(self) -> ease.Inverse:
        """It follows from the data, and is too large to store."""
        return ease.Inverse(csr_array(self.data.pairs[:, self.data.warm]), self.config.l2)

    def similarities(self, targets: Tensor) -> Tensor:
        """(warm targets, len(targets)) columns of S."""
        products = self.warm_content.times(self.content.dense_rows(targets).T)
        lengths = torch.outer(self.lengths[self.warm_ids], self.lengths[targets])
        products /= lengths.add_(self.config.shrinkage).clamp_(min=1e-12)
        return products.masked_fill_(self.warm_ids[:, None] == targets, 0)

    def solve(self, generator: Generator) -> None:
        """The weighted regression, with an intercept, of the entries y of R on the entries x of R S."""
        by_target, zero = Sparse(csr_array(self.data.pairs.T)), self.config.zero_weight
        everywhere, at_pairs = torch.zeros(2, 3, dtype=torch.float64)  # the sums of 1, x and x^2
        for targets in self.warm_ids.split(_CHUNK):
            x, owned = self.inverse.pairs.times(self.similarities(targets)).double(), by_target.take(targets)
            for sums, values in ((everywhere, x), (at_pairs, x[owned.columns, owned.owners])):
                sums += torch.stack([values.new_tensor(values.numel()), values.sum(), values.square().sum()])
        weight, total, squares = zero * everywhere + (1 - zero) * at_pairs
        spread = squares - total**2 / weight
        self.slope.fill_((at_pairs[1] - total * at_pairs[0] / weight) / spread if spread > 0 else 0)

    def scorer(self) -> Scorer:
        inverse, pairs, weight = self.inverse, self.inverse.pairs, self.config.cold_weight * self.slope

        def score_users(targets: Tensor) -> Tensor:
            own = (self.warm_ids[:, None] == targets).float()
            aligned = self.similarities(targets) * (weight * ~self.warm[targets])
            return (
                pairs.times(own + aligned) - inverse.times(own / inverse.diagonal[:, None] + inverse.l2 * aligned)
            ).T

        if not self.data.ranks_targets:
            return score_users
        cold_ids = self.target_ids[~self.warm]
        to_cold = [self.similarities(some).mul_(weight) for some in cold_ids.split(_CHUNK) if len(some)]

        def score_targets(users: Tensor) -> Tensor:
            owned, smoothed = pairs.dense_rows(users), inverse.rows(users)
            through_others, scores = owned - inverse.l2 * smoothed, torch.empty(len(users), self.data.n_targets)
            scores[:, self.warm_ids] = owned - smoothed / inverse.diagonal
            for some, columns in zip(cold_ids.split(_CHUNK), to_cold, strict=False):
                scores[:, some] = through_others @ columns
            return scores

        return score_targets

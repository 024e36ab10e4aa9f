"""LLAE (Li et al., AAAI 2019): one low-rank matrix W encodes behaviour into content, and its transpose decodes it.

Matrices are stored transposed to the paper's: `weight` is W^T, of shape (users, content).
"""

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn

from bench.blocks.content import DenseContentConfig
from bench.blocks.solvers import solve_shifted
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import constant
from bench.citation import cite
from bench.data.matrices import column_counts, from_pairs
from bench.data.split import TrainingData
from bench.models.base import Model, Scorer
from bench.schema import Rate
from bench.tuning.space import Between


class LLAEConfig(DenseContentConfig):
    encoder_weight: float = Field(10.0, ge=0)
    """Lambda: the weight of the error in content space."""
    rank_weight: float = Field(1.0, ge=0)
    """Beta, as a multiple of the mean eigenvalue of S S^T."""
    rank: int = Field(200, ge=0)
    """The directions of W that are not penalised."""
    corruption: Rate = 0.05
    """The share of each target's row of users that is set to zero, as in a denoising autoencoder."""
    solves: int = Field(5, ge=1)
    """The number of alternations between solving for W and finding its weakest directions."""


def corrupt(behaviour: csr_array, rate: float, rng: np.random.Generator) -> csr_array:
    """Set floor(rate * users) randomly chosen coordinates of each column to zero."""
    n_users, counts = behaviour.shape[0], column_counts(behaviour)
    lost = rng.hypergeometric(counts, n_users - counts, int(rate * n_users))
    users, targets = behaviour.nonzero()
    order = np.lexsort((rng.random(len(users)), targets))
    kept = order[np.arange(len(order)) - (np.cumsum(counts) - counts)[targets[order]] >= lost[targets[order]]]
    return from_pairs(users[kept], targets[kept], behaviour.shape)


def solve_sylvester(left: Tensor, corrupted: Sparse, weight: float, right: Tensor) -> Tensor:
    """W^T for A W + W G = C, with A = `left`, G = weight Bc Bc^T and C^T = `right`.

    In A's eigenbasis each row of W is one shifted system in the sparse G, so no users-by-users matrix is formed.
    """
    spectrum, basis = torch.linalg.eigh(left)
    spectrum = spectrum.clamp(min=0) + 1e-10 * spectrum.mean()

    def product(vectors: Tensor) -> Tensor:
        return weight * corrupted.times(corrupted.transposed_times(vectors))

    return solve_shifted(product, spectrum, right @ basis, 1e-9) @ basis.T


class LLAE(Model):
    name = "llae"
    title = "LLAE"
    summary = "A low-rank linear autoencoder between a target's users and its content."
    citation = cite(
        "li2019llae",
        "Li, Jingjing; Jing, Mengmeng; Lu, Ke; Zhu, Lei; Yang, Yang; Huang, Zi",
        "From Zero-Shot Learning to Cold-Start Recommendation",
        "AAAI",
        2019,
    )
    Config = LLAEConfig
    space = {
        "encoder_weight": Between(0.001, 1000),
        "rank_weight": Between(0.001, 1000),
        "rank": [10, 25, 50, 100, 150, 200, 250, 300],
    }
    uses_gpu = False
    core_hours = 1.0
    demo_settings = {"rank": 8}
    config: LLAEConfig

    def __init__(self, config: LLAEConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.content = constant(config.dense_rows(data.content, data.content.dense))
        self.weight = nn.Buffer(torch.zeros(data.n_users, self.content.shape[1]))

    def solve(self, generator: Generator) -> None:
        config, content = self.config, self.content.double() * self.warm[:, None]
        corrupted = Sparse(corrupt(self.data.pairs, config.corruption, np.random.default_rng(generator.initial_seed())))
        gram = content.T @ content
        right = Sparse(self.data.pairs).times(content) + config.encoder_weight * corrupted.times(content)
        beta, penalised = config.rank_weight * gram.diagonal().mean(), max(len(gram) - config.rank, 0)
        weight = solve_sylvester(gram, corrupted, config.encoder_weight, right)
        for _ in range(config.solves - 1 if penalised and config.rank_weight else 0):
            weakest = torch.linalg.eigh(weight.T @ weight).eigenvectors[:, :penalised]
            weight = solve_sylvester(gram + beta * weakest @ weakest.T, corrupted, config.encoder_weight, right)
        self.weight.copy_(weight)

    def scorer(self) -> Scorer:
        return self.inner_products(self.weight, self.content)

"""Weighted matrix factorisation (Hu, Koren and Volinsky, ICDM 2008): the backbone of DropoutNet."""

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits
from torch import Generator, nn

from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Backbone, Factors
from bench.schema import Schema
from bench.tuning.space import Between


class WMFConfig(Schema):
    embedding_size: int = Field(200, ge=1)
    """Set by the model that builds on it."""
    iterations: int = Field(10, ge=1)
    """The number of times that the users' and then the targets' factors are solved for."""
    confidence: float = Field(10.0, ge=0)
    """Alpha: a training pair weighs 1 + alpha."""
    l2: float = Field(1.0, gt=0)
    """The penalty on the factors' squared norm."""
    exact: bool = False
    """Solve each half-step exactly, not with three conjugate-gradient steps."""


def factorise(pairs: csr_array, config: WMFConfig, generator: Generator) -> Factors:
    """Factors of the binary (users, targets) `pairs`, by alternating least squares."""
    from implicit.cpu.als import AlternatingLeastSquares  # slow to import, and few jobs need it

    with threadpool_limits(1, "blas"):  # implicit has threads of its own
        solver = AlternatingLeastSquares(
            factors=config.embedding_size,
            regularization=config.l2,
            iterations=config.iterations,
            use_cg=not config.exact,
            num_threads=torch.get_num_threads(),
            random_state=np.random.default_rng(generator.initial_seed()),
        )
        # implicit reads a stored entry as the confidence itself.
        solver.fit(csr_matrix(pairs * (1 + config.confidence)), show_progress=False)
    return Factors(torch.from_numpy(solver.user_factors), torch.from_numpy(solver.item_factors))


class WMF(Backbone):
    name = "wmf"
    title = "WMF"
    summary = "Matrix factorisation by weighted least squares."
    citation = cite(
        "hu2008wmf",
        "Hu, Yifan; Koren, Yehuda; Volinsky, Chris",
        "Collaborative Filtering for Implicit Feedback Datasets",
        "ICDM",
        2008,
    )
    Config = WMFConfig
    uses_gpu = False
    core_hours = 1.0
    space = {"confidence": Between(3, 300), "l2": Between(1, 1000)}
    config: WMFConfig

    def __init__(self, config: WMFConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.users = nn.Buffer(torch.zeros(data.n_users, config.embedding_size))
        self.targets = nn.Buffer(torch.zeros(data.n_targets, config.embedding_size))

    def solve(self, generator: Generator) -> None:
        self.users, self.targets = factorise(self.data.pairs, self.config, generator)

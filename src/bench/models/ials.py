"""iALS (Hu, Koren and Volinsky, ICDM 2008): the factorisation of the backbone WMF, tuned and ranked as a model.

It minimises the sum over all users u and targets t of (1 + alpha R_ut) (R_ut - p_u . q_t)^2, plus lambda times the
squared factors. The factors q of a cold target are zero.
"""

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from bench.data.split import TrainingData
from bench.models.base import Model, Scorer
from bench.models.settings import EmbeddingSize
from bench.models.wmf import WMF, WMFConfig, factorise
from bench.tuning.space import Between


class IALSConfig(WMFConfig):
    embedding_size: EmbeddingSize = 256
    iterations: int = Field(15, ge=1)
    """The number of rounds, each of which solves for the users' factors and then for the targets'."""
    confidence: float = Field(30.0, ge=0)
    """A missing pair has the weight 1 in the loss, and a training pair has 1 plus this."""
    l2: float = Field(100.0, gt=0)
    """The penalty on the squared factors."""


class IALS(Model):
    name = "ials"
    title = "iALS"
    summary = "Matrix factorisation of the pairs by weighted least squares, which reads no content."
    citation = WMF.citation
    Config = IALSConfig
    space = {"embedding_size": [64, 128, 256, 512, 1024], "confidence": Between(3, 1000), "l2": Between(10, 1000)}
    demo_settings = {"embedding_size": 8, "confidence": 3, "l2": 3}
    reads_content = False
    uses_gpu = False
    core_hours = WMF.core_hours
    config: IALSConfig

    def __init__(self, config: IALSConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.users: Tensor = nn.Buffer(torch.zeros(data.n_users, config.embedding_size))
        self.targets: Tensor = nn.Buffer(torch.zeros(data.n_targets, config.embedding_size))

    def solve(self, generator: Generator) -> None:
        self.users, self.targets = factorise(self.data.pairs, self.config, generator)

    def scorer(self) -> Scorer:
        return self.inner_products(self.users, self.targets)

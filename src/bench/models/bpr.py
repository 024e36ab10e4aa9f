"""BPR matrix factorisation without biases (Rendle et al., UAI 2009), as a backbone for other models."""

import math
from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from bench.blocks.content import ContentInput
from bench.blocks.losses import Losses, bpr
from bench.blocks.optimizers import adam, descend
from bench.blocks.sampling import Examples, batches
from bench.blocks.tensors import rows
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Backbone, Factors, Stage
from bench.models.settings import BatchSize, LearningRate, NegativesAmong, ValidateEvery
from bench.schema import Schema
from bench.tuning.space import Between

#: The least training by default. On small data an epoch is a handful of steps, so epochs alone are no measure of it.
_EPOCHS, _STEPS = 60, 4000
#: The widths over which the models that build on BPR search. They share the list, so that they share the fits.
BPR_WIDTHS = [32, 64, 200]


class BPRConfig(Schema):
    embedding_size: int = Field(200, ge=1)
    """Set by the model that builds on it."""
    epochs: int | None = Field(None, ge=1)
    """The most epochs. None stands for 60, or for as many as make 4,000 steps if that is more."""
    patience: int | None = Field(None, ge=1)
    """Stop after this many validations on warm pairs without a better one. None runs all epochs."""
    validate_every: ValidateEvery = 5
    batch_size: BatchSize = 4096
    learning_rate: LearningRate = 5e-3
    l2: float = Field(0.01, ge=0)
    """Weight of half the squared norm of a triple's three rows."""
    negatives_among: NegativesAmong = "targets"
    with_content: bool = False
    """Whether a target's factors are the sum of its own and of a linear map of its content's `components`."""


class BPR(Backbone):
    name = "bpr"
    title = "BPR"
    summary = "Matrix factorisation with a pairwise ranking loss."
    citation = cite(
        "rendle2009bpr",
        "Rendle, Steffen; Freudenthaler, Christoph; Gantner, Zeno; Schmidt-Thieme, Lars",
        "BPR: Bayesian Personalized Ranking from Implicit Feedback",
        "UAI",
        2009,
    )
    Config = BPRConfig
    core_hours = 0.1
    space = {"l2": Between(1e-4, 0.3), "learning_rate": Between(2e-3, 2e-2)}
    demo_settings = {"epochs": 15, "batch_size": 256, "learning_rate": 0.02, "l2": 0.03}
    config: BPRConfig

    def __init__(self, config: BPRConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.examples = Examples(data, config.negatives_among)
        self.users = nn.Parameter(0.01 * torch.randn(data.n_users, config.embedding_size))
        self.targets = nn.Parameter(0.01 * torch.randn(data.n_targets, config.embedding_size))
        if config.with_content:
            self.content = ContentInput(data.content.components)
            self.projection = nn.Parameter(torch.zeros(self.content.width, config.embedding_size))

    @property
    def lists_targets(self) -> bool:
        return not self.examples.draws_users

    def from_content(self, targets: Tensor) -> Tensor | float:
        """The part of the targets' factors that their content gives."""
        return self.content.times(targets, self.projection) if self.config.with_content else 0

    def factors(self) -> Factors:
        users, targets = super().factors()
        with torch.no_grad():
            return Factors(users, targets + self.from_content(self.target_ids) * self.warm[:, None])

    def stages(self) -> list[Stage]:
        config = self.config
        optimizer = adam(self.parameters(), config.learning_rate)

        def epoch(_: int, generator: Generator) -> Iterator[Losses]:
            for batch in batches(len(self.examples), config.batch_size, generator):
                user_ids, target_ids = self.examples.draw(batch, 1, generator)
                users, targets = rows(self.users, user_ids), rows(self.targets, target_ids)
                penalty = (users.square().sum() + targets.square().sum()) / (2 * len(batch))
                scores = (users * (targets + self.from_content(target_ids))).sum(-1)
                yield descend(optimizer, {"loss": bpr(scores).mean() + config.l2 * penalty})

        steps_per_epoch = math.ceil(len(self.examples) / config.batch_size)
        epochs = config.epochs or max(_EPOCHS, math.ceil(_STEPS / steps_per_epoch))
        return [Stage(epochs, [optimizer], epoch, config.patience, config.validate_every)]

"""DropoutNet (Volkovs, Yu and Poutanen, NeurIPS 2017): towers learn WMF's scores while its factors are dropped."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor
from torch.optim import SGD

from bench.blocks.content import ContentInput, ContentLinear
from bench.blocks.losses import Losses, descend
from bench.blocks.sampling import batches
from bench.blocks.tensors import constant, integers, small_normal, uniform
from bench.blocks.towers import Tower, linear, standardised
from bench.data.split import TrainingData
from bench.models.base import Between, Model, Scorer, Stage
from bench.schema import Schema


class DropoutNetConfig(Schema):
    embedding_size: int = Field(200, ge=1)
    """Of the WMF factors and of the towers' output."""
    hidden_size: int = Field(200, ge=1)
    epochs: int = Field(500, ge=1)
    patience: int = Field(10, ge=1)
    batch_size: int = Field(100, ge=2)
    learning_rate: float = Field(5e-3, gt=0)
    decay_blocks: int = Field(100, ge=1)
    """The rate falls tenfold after every so many blocks."""
    target_dropout: float = Field(0.5, ge=0, le=1)
    user_dropout: float = Field(0.5, ge=0, le=1)
    block_users: int = Field(1000, ge=1)
    targets_per_user: int = Field(2500, ge=1)
    """Each user of a block brings this many of WMF's best warm targets, and as many uniform ones."""
    block_pairs: int = Field(2_500_000, ge=2)
    """How many of a block's pairs are used."""


class DropoutNet(Model):
    name = "dropoutnet"
    title = "DropoutNet"
    Config = DropoutNetConfig
    core_hours = 4.1
    backbone = "wmf"
    space = {"learning_rate": Between(1e-3, 0.2), "user_dropout": [0.0, 0.5], "target_dropout": [0.5, 0.75, 1.0]}
    config: DropoutNetConfig

    def __init__(self, config: DropoutNetConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, hidden = config.embedding_size, config.hidden_size
        self.warm_ids = constant(data.warm.nonzero()[0])
        self.user_input, self.user_tower = linear(size, hidden, small_normal), Tower(hidden, size, small_normal)
        # One layer on the factors joined with the content, as the sum of its two halves.
        self.factor_input = torch.nn.Parameter(small_normal(size, hidden))
        self.content_input = ContentLinear(ContentInput(data.content.network_input), hidden, small_normal)
        self.target_tower = Tower(hidden, size, small_normal)

    def user_vectors(self, factors: Tensor) -> Tensor:
        return self.user_tower(self.user_input(factors))

    def target_vectors(self, targets: Tensor, factors: Tensor) -> Tensor:
        return self.target_tower(factors @ self.factor_input + self.content_input(targets))

    def block(self, users: Tensor, generator: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """The users, targets and raw WMF scores of one block's pairs."""
        scores = self.user_factors[users] @ self.target_factors[self.warm_ids].T
        count = min(self.config.targets_per_user, scores.shape[1])
        columns = torch.cat([scores.topk(count).indices, integers(scores.shape[1], (len(users), count), generator)], 1)
        goals = scores.gather(1, columns).flatten()
        return users.repeat_interleave(2 * count), self.warm_ids[columns.flatten()], goals

    def losses(self, users: Tensor, targets: Tensor, factors: Tensor, goals: Tensor, generator: Generator) -> Losses:
        """`users` and `factors` are the rows' standardised user and target factors. Each is dropped whole or kept."""
        kept_users = users * (uniform((len(users), 1), generator) >= self.config.user_dropout)
        kept_targets = factors * (uniform((len(users), 1), generator) >= self.config.target_dropout)
        scores = (self.user_vectors(kept_users) * self.target_vectors(targets, kept_targets)).sum(1)
        return {"loss": (scores - goals).square().mean()}

    def stages(self) -> list[Stage]:
        config = self.config
        optimizer = SGD(self.parameters(), config.learning_rate, momentum=0.9, fused=True)
        user_factors, target_factors = standardised(self.user_factors), standardised(self.target_factors)

        def epoch(number: int, generator: Generator) -> Iterator[Losses]:
            blocks = batches(self.data.n_users, config.block_users, generator, drop_last=True)
            for done, block in enumerate(blocks, (number - 1) * len(blocks)):
                for group in optimizer.param_groups:
                    group["lr"] = config.learning_rate * 0.1 ** (done // config.decay_blocks)
                users, targets, goals = self.block(block, generator)
                steps = max(1, config.block_pairs // config.batch_size)
                for batch in batches(len(users), config.batch_size, generator, drop_last=True)[:steps]:
                    some = targets[batch]
                    losses = self.losses(
                        user_factors[users[batch]], some, target_factors[some], goals[batch], generator
                    )
                    yield descend(optimizer, losses)

        return [Stage(config.epochs, [optimizer], epoch, config.patience)]

    def scorer(self) -> Scorer:
        """A cold target's factors are zero, exactly as if they had been dropped."""
        users = self.user_vectors(standardised(self.user_factors))
        return self.inner_products(users, self.target_vectors(self.target_ids, standardised(self.target_factors)))

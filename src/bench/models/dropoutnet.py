"""DropoutNet (Volkovs, Yu and Poutanen, NeurIPS 2017): towers learn WMF's scores while its factors are dropped."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Generator, Tensor
from torch.nn import functional
from torch.optim import SGD

from bench.blocks.content import ContentConfig, ContentInput, ContentLinear
from bench.blocks.losses import Losses
from bench.blocks.optimizers import descend, set_learning_rate
from bench.blocks.replay import replayed
from bench.blocks.sampling import batches
from bench.blocks.tensors import integers, linear, rows, small_normal, uniform
from bench.blocks.towers import Tower, paired_scores, standardised
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Factors, Scorer, Stage
from bench.models.network import Network
from bench.models.settings import BatchSize, Epochs, HiddenSize, LearningRate, Patience
from bench.tuning.space import Between

#: The users' best targets are found once and kept, if they are at most this many in all.
_KEPT_TARGETS = 50_000_000
#: From this many steps on, a block is worth recording as a CUDA graph.
_REPLAYED_STEPS = 200


class DropoutNetConfig(ContentConfig):
    embedding_size: int = Field(200, ge=1)
    """The width of the WMF factors and of the towers' outputs."""
    hidden_size: HiddenSize = 200
    epochs: Epochs = 500
    patience: Patience = 10
    batch_size: BatchSize = Field(100, ge=2)
    learning_rate: LearningRate = 5e-3
    decay_blocks: int = Field(100, ge=1)
    """The rate falls tenfold after every so many blocks."""
    target_dropout: float = Field(0.5, ge=0, le=1)
    """The chance that a target's factors are dropped, so that its content must stand in."""
    user_dropout: float = Field(0.5, ge=0, le=1)
    """The chance that a user's factors are dropped."""
    block_users: int = Field(1000, ge=1)
    """An epoch takes the users in blocks of this many."""
    targets_per_user: int = Field(2500, ge=1)
    """Each user of a block brings this many of WMF's best warm targets, and as many uniform ones."""
    block_pairs: int = Field(2_500_000, ge=2)
    """How many of a block's pairs are used."""


class Drawn(NamedTuple):
    """A block's pairs, a batch to a row. The second axis of `ids` and `kept` holds the users, then the targets."""

    ids: Tensor
    kept: Tensor
    """False where the factors are dropped."""
    goals: Tensor


class PairBatch(NamedTuple):
    targets: Tensor
    goals: Tensor
    """The pairs' raw WMF scores."""
    kept_users: tuple[Tensor, Tensor]
    """The places in the batch whose users' factors are not dropped, and those users."""
    kept_targets: tuple[Tensor, Tensor]


class DropoutNet(Network):
    name = "dropoutnet"
    title = "DropoutNet"
    summary = (
        "Two towers learn to reproduce WMF's scores while a target's factors are dropped, so that content stands in."
    )
    citation = cite(
        "volkovs2017dropoutnet",
        "Volkovs, Maksims; Yu, Guangwei; Poutanen, Tomi",
        "DropoutNet: Addressing Cold Start in Recommender Systems",
        "NeurIPS",
        2017,
    )
    Config = DropoutNetConfig
    core_hours = 4.1
    backbone = "wmf"
    space = {
        "embedding_size": [32, 64, 256],
        "learning_rate": Between(1e-3, 0.4),
        "user_dropout": [0.0, 0.5],
        "target_dropout": [0.5, 0.75, 1.0],
    }
    demo_settings = {
        **Network.demo_settings,
        "learning_rate": 0.05,
        "hidden_size": 32,
        "block_pairs": 2048,
        "targets_per_user": 20,
    }
    config: DropoutNetConfig

    def __init__(self, config: DropoutNetConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, hidden = config.embedding_size, config.hidden_size
        self.user_input, self.user_tower = linear(size, hidden, small_normal), Tower(hidden, size, small_normal)
        # One layer on the factors joined with the content, as the sum of its two halves.
        self.factor_input = torch.nn.Parameter(small_normal(size, hidden))
        self.content_input = ContentLinear(ContentInput.of(data.content, config), hidden, small_normal)
        self.target_tower = Tower(hidden, size, small_normal)

    def user_vectors(self, factors: Tensor) -> Tensor:
        return self.user_tower(self.user_input(factors))

    def target_vectors(self, targets: Tensor, factors: Tensor) -> Tensor:
        return self.target_tower(factors @ self.factor_input + self.content_input(targets))

    def best_targets(self, users: Tensor) -> Tensor:
        """(users, count) places in `warm_ids` of each user's best warm targets under WMF."""
        scores = self.user_factors[users] @ self.target_factors[self.warm_ids].T
        return scores.topk(min(self.config.targets_per_user, scores.shape[1])).indices.int()

    def block(self, best: Tensor, generator: Generator) -> Tensor:
        """(users, 2 count) places in `warm_ids` of one block's pairs: the `best_targets`, and as many uniform ones."""
        return torch.cat([best, integers(len(self.warm_ids), best.shape, generator).int()], 1)

    def drawn(self, users: Tensor, targets: Tensor, generator: Generator) -> Drawn:
        """From the (batches, n) ids of their pairs. This is done for a block at once, since a step may be tiny."""
        rates = self.user_factors.new_tensor([[self.config.user_dropout], [self.config.target_dropout]])
        ids, kept = torch.stack([users, targets], 1), uniform((len(users), 2, users.shape[1]), generator) >= rates
        goals = torch.cat(
            [
                torch.linalg.vecdot(rows(self.user_factors, some[:, 0]), rows(self.target_factors, some[:, 1]))
                for some in ids.split(1 + 4096 // users.shape[1])
            ]
        )
        return Drawn(ids, kept, goals)

    def prepared(self, drawn: Drawn) -> Iterator[PairBatch]:
        ids, kept, goals = drawn
        counts = kept.sum(2).flatten().tolist()
        sides = list(zip(kept.nonzero()[:, 2].split(counts), ids[kept].split(counts), strict=True))
        return map(PairBatch, ids[:, 1], goals, sides[::2], sides[1::2])

    def padded(self, drawn: Drawn, inputs: Factors) -> tuple[list[Tensor], Callable[..., Losses]]:
        """Tables with a row for each batch, and the losses of one row. No shape depends on what was dropped."""
        ids, kept, goals = drawn
        with_zeros = Factors(*(functional.pad(part, (0, 0, 0, 1)) for part in inputs))
        sources = ids.where(kept, ids.new_tensor([[len(part)] for part in inputs]))
        places = torch.arange(ids.shape[2], device=ids.device)

        def losses(targets: Tensor, goals: Tensor, sources: Tensor) -> Losses:
            return self.losses(PairBatch(targets, goals, (places, sources[0]), (places, sources[1])), with_zeros)

        return [ids[:, 1].contiguous(), goals, sources], losses

    def steps(self, drawn: Drawn, inputs: Factors, optimizer: SGD) -> Iterator[Losses]:
        fixed_shapes = self.content_input.content.sparse is None
        if drawn.ids.is_cuda and fixed_shapes and len(drawn.ids) >= _REPLAYED_STEPS:
            tables, losses = self.padded(drawn, inputs)
            return replayed(lambda *row: descend(optimizer, losses(*row)), *tables)
        return (descend(optimizer, self.losses(batch, inputs)) for batch in self.prepared(drawn))

    def losses(self, batch: PairBatch, inputs: Factors) -> Losses:
        """`inputs` are the standardised factors. Dropped ones are zero, and so need no product."""
        (user_rows, users), (target_rows, targets), count = batch.kept_users, batch.kept_targets, len(batch.goals)
        left = functional.linear(rows(inputs.users, users), self.user_input.weight)
        if len(users) < count:
            left = left.new_zeros(count, left.shape[1]).index_put_((user_rows,), left)
        right = self.content_input(batch.targets).index_add_(
            0, target_rows, rows(inputs.targets, targets) @ self.factor_input
        )
        scores = paired_scores(self.user_tower, left + self.user_input.bias, self.target_tower, right)
        return {"loss": functional.mse_loss(scores, batch.goals)}

    def stages(self) -> list[Stage]:
        config = self.config
        optimizer = SGD(self.parameters(), config.learning_rate, momentum=0.9, fused=True)
        inputs = Factors(standardised(self.user_factors), standardised(self.target_factors))
        fits = self.data.n_users * min(config.targets_per_user, len(self.warm_ids)) <= _KEPT_TARGETS
        kept = torch.cat([self.best_targets(some) for some in self.user_ids.split(1024)]) if fits else None

        def epoch(number: int, generator: Generator) -> Iterator[Losses]:
            blocks = batches(self.data.n_users, config.block_users, generator, drop_last=True)
            for done, users in enumerate(blocks, (number - 1) * len(blocks)):
                set_learning_rate(optimizer, config.learning_rate * 0.1 ** (done // config.decay_blocks))
                places = self.block(self.best_targets(users) if kept is None else rows(kept, users), generator)
                steps = max(1, config.block_pairs // config.batch_size)
                used = torch.stack(batches(places.numel(), config.batch_size, generator, drop_last=True)[:steps])
                pairs = users[used // places.shape[1]], self.warm_ids[places.view(-1)[used]]
                yield from self.steps(self.drawn(*pairs, generator), inputs, optimizer)

        return [Stage(config.epochs, [optimizer], epoch, config.patience)]

    def scorer(self) -> Scorer:
        """A cold target's factors are zero, exactly as if they had been dropped."""
        users = self.user_vectors(standardised(self.user_factors))
        return self.inner_products(users, self.target_vectors(self.target_ids, standardised(self.target_factors)))

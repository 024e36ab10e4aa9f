"""LightFM (Kula, CBRecSys 2015) with the WARP loss: a target's vector and bias are sums over its features."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn
from torch.optim import Adagrad

from bench.blocks.content import ContentConfig, ContentInput
from bench.blocks.losses import Losses
from bench.blocks.sampling import Examples, batches, choose
from bench.blocks.sparse import sampled_dots
from bench.blocks.tensors import constant, rows
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import Network
from bench.models.settings import BatchSize, EmbeddingSize, Epochs, LearningRate, Patience
from bench.tuning.space import Between

_LARGEST_WEIGHT = 10


class LightFMConfig(ContentConfig):
    embedding_size: EmbeddingSize = 64
    epochs: Epochs = 100
    patience: Patience = 5
    batch_size: BatchSize = 1024
    learning_rate: LearningRate = 0.05
    l2: float = Field(1e-6, ge=0)
    """Each pair shrinks every weight by this share of its learning rate."""
    tries: int = Field(10, ge=1)
    """The most negatives that are drawn in search of one within the margin."""


def warp_weights(candidates: int, tries: Tensor) -> Tensor:
    """The logarithm of a positive's rank, as estimated from the tries that it took to find a rival."""
    return ((candidates - 1) // tries).clamp(min=1).log().clamp(max=_LARGEST_WEIGHT)


class LightFM(Network):
    name = "lightfm"
    title = "LightFM"
    summary = "Matrix factorisation in which a target is the sum of its features' vectors, under a rank-weighted loss."
    citation = cite(
        "kula2015lightfm",
        "Kula, Maciej",
        "Metadata Embeddings for User and Item Cold-start Recommendations",
        "CBRecSys",
        2015,
    )
    Config = LightFMConfig
    core_hours = 0.3
    space = {
        "embedding_size": [32, 64, 128, 256],
        "learning_rate": Between(0.01, 0.2),
        "l2": Between(1e-7, 1e-3),
        "tries": [10, 30, 100],
    }
    demo_settings = {**Network.demo_settings, "epochs": 10, "learning_rate": 0.1}
    config: LightFMConfig

    def __init__(self, config: LightFMConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.content = ContentInput(config.content_rows(data.content, data.content.tfidf))
        self.examples = Examples(data, "ranked")
        self.pair_keys = constant((self.examples.users * data.n_targets + self.examples.targets).sort().values)
        # A row is a vector, and then a bias.
        size = config.embedding_size
        self.users, self.features = (
            nn.Parameter(nn.functional.pad((torch.rand(count, size) - 0.5) / size, (0, 1)))
            for count in (data.n_users, self.content.width)
        )

    def vectors(self, targets: Tensor) -> tuple[Tensor, Tensor]:
        """Of all users and of `targets`, which are sums of features, so that an inner product holds both biases."""
        right = torch.cat([targets[:, :-1], torch.ones_like(targets[:, :1]), targets[:, -1:]], 1)
        return nn.functional.pad(self.users, (0, 1), value=1), right

    def scores(self, users: Tensor, targets: Tensor) -> Tensor:
        """(n, k) from (n, 1) ids of queries and (n, k) ids of the side that is listed."""
        distinct, places = targets.unique(return_inverse=True)
        left, right = self.vectors(self.content.times(distinct, self.features))
        if self.data.ranks_targets:
            return sampled_dots(rows(left, users[:, 0]), right, places)
        return sampled_dots(rows(right, places[:, 0]), left, users)

    def losses(self, batch: Tensor, drawn: Tensor) -> Losses:
        """`batch` numbers n training pairs, and `drawn` holds (n, tries) ids of the side that is listed."""
        with torch.no_grad():
            some_users, some_targets = self.examples.beside(batch, drawn)
            scores, keys = self.scores(some_users, some_targets), some_users * self.data.n_targets + some_targets
            owned = self.pair_keys[torch.searchsorted(self.pair_keys, keys).clamp(max=len(self.pair_keys) - 1)] == keys
            found, first = ((scores > scores[:, :1] - 1) & ~owned)[:, 1:].max(1)
        positive, rival = self.scores(*self.examples.beside(batch, drawn.gather(1, first[:, None]))).unbind(1)
        weights = found * warp_weights(len(self.examples.negatives.pool), first + 1)
        return {"loss": (weights * (1 - positive + rival)).sum()}

    def optimizer(self) -> Adagrad:
        decay = self.config.l2 * min(self.config.batch_size, len(self.pair_keys))
        return Adagrad(self.parameters(), self.config.learning_rate, weight_decay=decay, initial_accumulator_value=1)

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.pair_keys), self.config.batch_size, generator):
            yield self.losses(batch, choose(self.examples.negatives.pool, (len(batch), self.config.tries), generator))

    def scorer(self) -> Scorer:
        return self.inner_products(*self.vectors(self.content.all_times(self.features)))

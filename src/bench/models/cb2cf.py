"""CB2CF (Barkan et al., RecSys 2019): a network regresses a warm target's BPR factors on its content."""

from collections.abc import Iterator
from typing import Literal

import torch
from pydantic import Field
from torch import Generator, nn

from bench.blocks.content import ContentConfig, ContentInput, ContentLinear
from bench.blocks.losses import Losses
from bench.blocks.sampling import batches
from bench.blocks.tensors import xavier_linear, xavier_table
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.bpr import BPR_WIDTHS
from bench.models.network import Network
from bench.models.settings import Epochs, HiddenSize, LearningRate, Patience, WeightDecay
from bench.tuning.space import Between


class CB2CFConfig(ContentConfig):
    embedding_size: int = Field(200, ge=1)
    """The width of the BPR factors."""
    hidden_size: HiddenSize = 256
    hidden_layers: int = Field(2, ge=0)
    """The number of hidden layers. With none, the regression is linear."""
    epochs: Epochs = 200
    patience: Patience = 10
    batch_size: int = Field(256, ge=1)
    """The number of warm targets in one step."""
    learning_rate: LearningRate = 1e-3
    weight_decay: WeightDecay = 0.0
    warm_vectors: Literal["factors", "content"] = "factors"
    """What a warm candidate is scored with. Regression shrinks its outputs, so with `factors` cold ones rank low."""


class CB2CF(Network):
    name = "cb2cf"
    title = "CB2CF"
    summary = "A network regresses a warm target's BPR factors on its content."
    citation = cite(
        "barkan2019cb2cf",
        "Barkan, Oren; Koenigstein, Noam; Yogev, Eylon; Katz, Ori",
        "CB2CF: A Neural Multiview Content-to-Collaborative Filtering Model for Completely Cold Item Recommendations",
        "RecSys",
        2019,
    )
    Config = CB2CFConfig
    core_hours = 0.4
    backbone = "bpr"
    space = {
        "embedding_size": BPR_WIDTHS,
        "learning_rate": Between(3e-5, 1e-2),
        "weight_decay": [0.0, 1e-4, 1e-3, 1e-2],
    }
    demo_settings = {**Network.demo_settings, "batch_size": 32, "hidden_size": 32}
    config: CB2CFConfig

    def __init__(self, config: CB2CFConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        widths = [config.hidden_size] * config.hidden_layers + [config.embedding_size]
        self.network = nn.Sequential(ContentLinear(ContentInput.of(data.content, config), widths[0], xavier_table))
        for width in widths[1:]:
            self.network.extend([nn.ReLU(), xavier_linear(config.hidden_size, width)])
        # BPR's factors are far shorter than a new network's outputs, which would take most of the training to shrink.
        nn.init.zeros_(self.network.get_parameter(f"{len(self.network) - 1}.weight"))

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.warm_ids), self.config.batch_size, generator):
            targets = self.warm_ids[batch]
            error = self.network(targets) - self.target_factors[targets]
            yield {"loss": error.square().sum(1).mean()}

    def scorer(self) -> Scorer:
        targets = self.network(self.target_ids)
        if self.config.warm_vectors == "factors":
            targets = torch.where(self.warm[:, None], self.target_factors, targets)
        return self.inner_products(self.user_factors, targets)

"""GAR (Chen et al., SIGIR 2022), without a graph: a generator of factors plays against a ranker."""

from collections.abc import Iterator

import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn
from torch.nn import functional
from torch.optim import Adam

from bench.blocks.content import ContentConfig, ContentInput, ContentLinear
from bench.blocks.losses import Losses
from bench.blocks.optimizers import adam, descend
from bench.blocks.sampling import Examples, choose, positives
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import linear, xavier_table
from bench.blocks.towers import Tower, standardised
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer, Stage
from bench.models.bpr import BPR_WIDTHS
from bench.models.network import Network
from bench.models.settings import BatchSize, CheckNegatives, Epochs, HiddenSize, LearningRate, NegativesAmong, Patience
from bench.schema import Rate
from bench.tuning.space import Between


class GARConfig(ContentConfig):
    embedding_size: int = Field(200, ge=1)
    """The width of the BPR factors and of the networks' outputs."""
    hidden_size: HiddenSize = 200
    epochs: Epochs = 1000
    patience: Patience = 10
    epoch_share: float = Field(0.15, gt=0)
    """Triples per epoch, as a share of the training pairs."""
    batch_size: BatchSize = Field(1024, ge=2)
    learning_rate: LearningRate = 1e-3
    similarity_weight: float = Field(0.05, ge=0, le=1)
    """The share of the generator's loss that is its distance from the real factors. It is the paper's alpha."""
    negative_weight: float = Field(0.1, ge=0, le=1)
    """Beta: the real negative's share of what the positive must beat."""
    negatives_among: NegativesAmong = "targets"
    check_negatives: CheckNegatives = False
    generator_dropout: Rate = 0.1
    """The dropout rate of the generator's hidden layer."""
    ranker_dropout: Rate = 0.5
    """The dropout rate of the ranker's hidden layers."""
    weight_decay: float = Field(1e-3, ge=0)
    """It applies to the weight matrices only."""


class RankerTower(nn.Module):
    def __init__(self, config: GARConfig) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(config.embedding_size, eps=1e-3, affine=False)
        self.input = linear(config.embedding_size, config.hidden_size, xavier_table)
        self.tower = Tower(config.hidden_size, config.embedding_size, xavier_table, config.ranker_dropout)

    def forward(self, factors: Tensor, generator: Generator | None = None) -> Tensor:
        return self.tower(self.input(self.norm(factors)), generator)


class FactorGenerator(nn.Module):
    def __init__(self, config: GARConfig, content: ContentInput) -> None:
        super().__init__()
        self.input = ContentLinear(content, config.hidden_size, xavier_table)
        self.tower = Tower(config.hidden_size, config.embedding_size, xavier_table, config.generator_dropout)

    def forward(self, targets: Tensor, generator: Generator | None = None) -> Tensor:
        return self.tower(self.input(targets), generator)


class GAR(Network):
    name = "gar"
    title = "GAR"
    summary = "A generator of factors from content plays against a ranker that prefers real BPR factors."
    citation = cite(
        "chen2022gar",
        "Chen, Hao; Wang, Zefan; Huang, Feiran; Huang, Xiao; Xu, Yue; Lin, Yishi; He, Peng; Li, Zhoujun",
        "Generative Adversarial Framework for Cold-Start Item Recommendation",
        "SIGIR",
        2022,
    )
    revision = 2
    Config = GARConfig
    core_hours = 0.5
    backbone = "bpr"
    space = {
        "embedding_size": BPR_WIDTHS,
        "learning_rate": Between(1e-4, 5e-3),
        "similarity_weight": Between(0.05, 0.99, log=False),
        "negative_weight": Between(0.05, 1, log=False),
        "ranker_dropout": [0.1, 0.3, 0.5, 0.7],
    }
    demo_settings = {
        **Network.demo_settings,
        "hidden_size": 32,
        "epoch_share": 1,
        "similarity_weight": 0.9,
        "negative_weight": 0.9,
    }
    config: GARConfig

    def __init__(self, config: GARConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.pairs = Sparse(data.pairs)
        self.by_target = Sparse(csr_array(data.pairs.T)) if config.negatives_among == "others" else None
        self.examples = Examples(data, config.negatives_among, checked=config.check_negatives)
        self.forger = FactorGenerator(config, ContentInput.of(data.content, config))
        users, targets = RankerTower(config), RankerTower(config)
        self.ranker = nn.ModuleDict({"users": users, "targets": targets})
        # These biases cancel, in a batch normalisation or in a difference of two scores. Their gradient is rounding
        # error alone, which Adam would scale up to full steps.
        last = [targets.tower.output] if config.negatives_among == "targets" else []
        for layer in (self.forger.input, users.input, targets.input, *last):
            layer.bias.requires_grad_(False)

    def solve(self, generator: Generator) -> None:
        """The ranker normalises its input anyway, but the generator starts at unit scale, far above BPR's factors."""
        for factors in (self.user_factors, self.target_factors):
            factors.copy_(standardised(factors))

    def judge(self, users: Tensor, factors: list[Tensor], generator: Generator | None) -> Tensor:
        """(..., len(factors), n) scores of (..., n) users. A tower's inputs share its batch statistics."""
        targets = self.ranker["targets"](torch.cat(factors), generator).unflatten(0, (len(factors), -1))
        vectors = self.ranker["users"](self.user_factors[users.flatten()], generator).unflatten(0, users.shape)
        return (vectors.unsqueeze(-3) * targets).sum(-1)

    def ranker_loss(self, users: Tensor, targets: Tensor, negatives: Tensor, generator: Generator) -> Tensor:
        self.ranker.train()
        with torch.no_grad():
            forged = self.forger.eval()(targets)
        factors = self.target_factors[targets]
        if self.config.negatives_among == "others":
            (real, fake), (negative, _) = self.judge(torch.stack([users, negatives]), [factors, forged], generator)
        else:
            real, negative, fake = self.judge(users, [factors, self.target_factors[negatives], forged], generator)
        return functional.softplus(fake.lerp(negative, self.config.negative_weight) - real).mean()

    def generator_loss(self, users: Tensor, targets: Tensor, generator: Generator) -> Tensor:
        self.ranker.eval()
        factors, forged = self.target_factors[targets], self.forger.train()(targets, generator)
        real, fake = self.judge(users, [factors, forged], None)
        return (
            functional.softplus(real - fake).mean().lerp((forged - factors).abs().mean(), self.config.similarity_weight)
        )

    def draw(self, generator: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """Users, targets and negatives. The side that has no negatives is drawn first, and uniformly."""
        if self.by_target is not None:
            targets = choose(self.warm_ids, (self.config.batch_size,), generator)
            users = positives(self.by_target, targets, 1, generator)[:, 0]
        else:
            users = choose(self.active_users, (self.config.batch_size,), generator)
            targets = positives(self.pairs, users, 1, generator)[:, 0]
        return users, targets, self.examples.negatives_for(users, targets, 1, generator)[:, 0]

    def _optimizer(self, network: nn.Module) -> Adam:
        matrices = {"params": [p for p in network.parameters() if p.ndim > 1], "weight_decay": self.config.weight_decay}
        return adam([matrices, {"params": [p for p in network.parameters() if p.ndim == 1]}], self.config.learning_rate)

    def stages(self) -> list[Stage]:
        config = self.config
        for_ranker, for_forger = self._optimizer(self.ranker), self._optimizer(self.forger)

        def epoch(_: int, generator: Generator) -> Iterator[Losses]:
            for _ in range(max(1, round(config.epoch_share * len(self.pairs.columns) / config.batch_size))):
                users, targets, negatives = self.draw(generator)
                ranker = descend(for_ranker, {"loss": self.ranker_loss(users, targets, negatives, generator)})["loss"]
                forger = descend(for_forger, {"loss": self.generator_loss(users, targets, generator)})["loss"]
                yield {"loss": ranker + forger, "ranker": ranker, "generator": forger}

        return [Stage(config.epochs, [for_ranker, for_forger], epoch, config.patience)]

    def scorer(self) -> Scorer:
        targets = torch.where(self.warm[:, None], self.target_factors, self.forger(self.target_ids))
        return self.inner_products(self.ranker["users"](self.user_factors), self.ranker["targets"](targets))

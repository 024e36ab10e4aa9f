"""ALDI (Huang et al., SIGIR 2023): a student on content is distilled from frozen BPR factors."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn
from torch.nn import functional

from bench.blocks.content import ContentConfig, ContentInput, ContentLinear
from bench.blocks.losses import Losses
from bench.blocks.sampling import Examples, batches, choose, positives
from bench.blocks.sparse import Sparse
from bench.blocks.tensors import constant, linear, rows, small_normal
from bench.blocks.towers import Tower
from bench.citation import cite
from bench.data.matrices import row_counts
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.bpr import BPR_WIDTHS
from bench.models.network import Network
from bench.models.settings import BatchSize, CheckNegatives, Epochs, HiddenSize, LearningRate, NegativesAmong, Patience
from bench.tuning.space import Between

_LARGEST_FREQUENCY = 4


class ALDIConfig(ContentConfig):
    embedding_size: int = Field(200, ge=1)
    """The width of the BPR factors and of the towers' outputs."""
    hidden_size: HiddenSize = 200
    epochs: Epochs = 1000
    patience: Patience = 11
    batch_size: BatchSize = Field(1024, ge=2)
    learning_rate: LearningRate = 1e-3
    ranking_weight: float = Field(0.9, ge=0)
    """The weight of the term that copies the teacher's order of two targets. It is the paper's alpha."""
    identification_weight: float = Field(0.05, ge=0)
    """The weight of the term that copies how the teacher tells targets apart. It is the paper's beta."""
    rating_weight: float = Field(0.1, ge=0)
    """The weight of the term that copies the teacher's scores. It is the paper's gamma."""
    l2: float = Field(1e-4, ge=0)
    """Weight of half the squared norm of the linear layers."""
    weigh_teaching: bool = False
    """Trust the teacher less on a target with few users."""
    negatives_among: NegativesAmong = "targets"
    check_negatives: CheckNegatives = False


def taught(student: Tensor, teacher: Tensor) -> Tensor:
    """The cross-entropy of each logit of the student against the teacher's soft label."""
    return functional.softplus(student) - student * teacher.sigmoid()


def identification(vectors: Tensor) -> Tensor:
    """(n,) from (2, n, d) positives and negatives: a positive's product with itself, less that with the negatives."""
    return torch.linalg.vecdot(vectors[0], vectors[0] - vectors[1].mean(0))


class ALDI(Network):
    name = "aldi"
    title = "ALDI"
    summary = "Two towers learn from content to rate, rank and tell targets apart as BPR does; warm targets keep BPR."
    citation = cite(
        "huang2023aldi",
        "Huang, Feiran; Wang, Zefan; Huang, Xiao; Qian, Yufeng; Li, Zhetao; Chen, Hao",
        "Aligning Distillation For Cold-start Item Recommendation",
        "SIGIR",
        2023,
    )
    Config = ALDIConfig
    backbone = "bpr"
    core_hours = 0.5
    space = {
        "embedding_size": BPR_WIDTHS,
        "ranking_weight": Between(0.1, 3),
        "identification_weight": Between(0.01, 1),
        "rating_weight": Between(0.01, 1),
        "learning_rate": Between(1e-4, 3e-3),
        "weigh_teaching": [False, True],
    }
    demo_settings = {**Network.demo_settings, "hidden_size": 32, "epochs": 8}
    config: ALDIConfig

    def __init__(self, config: ALDIConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, hidden, counts = config.embedding_size, config.hidden_size, row_counts(data.pairs)
        self.pairs = Sparse(data.pairs)
        self.examples = Examples(data, config.negatives_among, checked=config.check_negatives)
        content = ContentLinear(ContentInput.of(data.content, config), hidden, small_normal)
        self.target_tower = nn.Sequential(content, Tower(hidden, size, small_normal))
        self.user_tower = nn.Sequential(linear(size, hidden, small_normal), Tower(hidden, size, small_normal))
        for tower in (self.target_tower, self.user_tower):
            tower.get_parameter("0.bias").requires_grad_(False)  # the normalisation cancels it
        frequencies = torch.from_numpy(data.pairs.T @ (1 / counts.clip(min=1))) * data.n_targets / data.n_users
        trust = (_LARGEST_FREQUENCY * frequencies).clamp(max=_LARGEST_FREQUENCY).tanh()
        self.trust = constant(trust if config.weigh_teaching else torch.ones(data.n_targets), torch.float32)

    def losses(self, users: Tensor, targets: Tensor) -> Losses:
        """`targets` is (2, n): the positives, then the negatives.

        `users` is (n,), or (2, n) with negatives of its own, against which the positive targets are then ranked.
        """
        config, user_factors, factors = self.config, rows(self.user_factors, users), rows(self.target_factors, targets)
        vectors = self.target_tower(targets.flatten()).view_as(factors)
        ranked = slice(1 if users.ndim == 2 else 2)
        student = (self.user_tower(user_factors.flatten(0, -2)).view_as(user_factors) * vectors[ranked]).sum(-1)
        teacher = (user_factors * factors[ranked]).sum(-1)
        lead, trust = student[0] - student[1], self.trust[targets[0]]
        terms = {
            "bpr": functional.softplus(-lead).mean(),
            "ranking": (trust * taught(lead, teacher[0] - teacher[1])).mean(),
            "identification": (trust * taught(identification(vectors), identification(factors))).mean(),
            "rating": (student - teacher).abs().sum(0).mean(),
        }
        penalty = sum(value.square().sum() for name, value in self.named_parameters() if ".norm." not in name) / 2
        weights = 1, config.ranking_weight, config.identification_weight, config.rating_weight
        loss = torch.stack([weight * term for weight, term in zip(weights, terms.values(), strict=True)]).sum()
        return {"loss": loss + config.l2 * penalty, **terms}

    def draw(self, batch: Tensor, generator: Generator) -> tuple[Tensor, Tensor]:
        """One triple for each training pair of `batch`.

        Where targets are listed, users are drawn uniformly. Where users are listed, that would hide who is active, so
        the pairs themselves are used.
        """
        users, targets = self.pairs.owners[batch], self.pairs.columns[batch]
        if self.data.ranks_targets:
            users = choose(self.active_users, batch.shape, generator)
            targets = positives(self.pairs, users, 1, generator)[:, 0]
        negatives = self.examples.negatives_for(users, targets, 1, generator)[:, 0]
        if self.examples.draws_users:  # the identification term needs other targets too
            users, negatives = torch.stack([users, negatives]), choose(self.warm_ids, batch.shape, generator)
        return users, torch.stack([targets, negatives])

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        for batch in batches(len(self.pairs.columns), self.config.batch_size, generator, drop_last=True):
            yield self.losses(*self.draw(batch, generator))

    def scorer(self) -> Scorer:
        """A warm target meets the user's factors, and a cold one the user's tower."""
        users = torch.cat([self.user_factors, self.user_tower(self.user_factors)], 1)
        warm = self.warm[:, None]
        targets = torch.cat([self.target_factors * warm, self.target_tower(self.target_ids) * ~warm], 1)
        return self.inner_products(users, targets)

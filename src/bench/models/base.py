"""What a model is to the training loop, the tuner and the workflow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Literal, NamedTuple

import torch
from torch import Generator, Tensor, nn

from bench.blocks.losses import Losses
from bench.blocks.tensors import constant
from bench.data.spec import Kind, Size
from bench.data.split import TrainingData
from bench.schema import Schema
from bench.tuning.space import Space

#: From (n,) query ids to their (n, candidates) scores. A query's scores may not depend on the other queries.
Scorer = Callable[[Tensor], Tensor]

#: How many times as fast as one core a job is taken to be. A job that is slower goes on from its checkpoint.
_ASSUMED_SPEED_UP = 5


def isolated(scorer: Scorer) -> Scorer:
    """Wrap a scorer so that it shares no memory with its caller. It may then change its queries or reuse its scores."""
    return lambda queries: scorer(queries.clone()).clone()


@dataclass(frozen=True)
class Stage:
    """One phase of training."""

    epochs: int
    optimizers: Sequence[torch.optim.Optimizer]
    epoch: Callable[[int, Generator], Iterable[Losses]]
    """Runs epoch number 1, 2, ... and yields each step's loss terms, among them `loss`."""
    patience: int | None = None
    """Stop after this many validations in a row without a better one."""
    validate_every: int | None = 1
    """None for a stage that validation cannot judge."""
    keep: Literal["best", "last"] = "best"
    name: str = "train"


class Preset(NamedTuple):
    """A named model that is this one with other settings, such as an ablation."""

    title: str
    settings: Mapping[str, Any]
    summary: str = ""
    space: Space | None = None
    """With one, it is tuned and compared as a model in its own right. An ablation takes its model's tuned values."""
    citation: str = ""
    """Its BibTeX entry, if it comes from another paper than its model."""


class Factors(NamedTuple):
    """Pretrained (users, d) and (targets, d) factors. The rows of cold targets are zero."""

    users: Tensor
    targets: Tensor


class Resources(NamedTuple):
    """What the first attempt at a job asks of a scheduler."""

    mem_mb: int
    minutes: int


class Model(nn.Module):
    """Subclasses build their parameters in `__init__`, and keep all that they learn in their `state_dict`."""

    name: ClassVar[str]
    title: ClassVar[str] = ""
    summary: ClassVar[str]
    """What it is, in one sentence, for its card in the report."""
    citation: ClassVar[str] = ""
    """One BibTeX entry."""
    revision: ClassVar[int] = 1
    """Raise it with every change that moves results. Stored runs of other revisions are not reused."""
    Config: ClassVar[type[Schema]] = Schema
    space: ClassVar[Space] = {}
    """What the tuner may vary: a range, or a list of values, for each of some settings."""
    presets: ClassVar[Mapping[str, Preset]] = {}
    demo_settings: ClassVar[Mapping[str, Any]] = {}
    """For the tiny generated data of the demo and the contract test: small networks, and a short schedule."""
    defaults_where_targets_are_listed: ClassVar[Mapping[str, Any]] = {}
    """They replace those of `Config` in a task that lists targets for each user."""
    needs: ClassVar[Literal["content", "bundles"]] = "content"
    backbone: ClassVar[str | None] = None
    """The name of a `Backbone`. Its factors, of the config's `embedding_size`, are in `user_factors` and
    `target_factors`, frozen, from `solve` on."""
    no_new_targets: ClassVar[str] = ""
    """Why it cannot score a target that was not in its data, if it cannot."""
    deterministic: ClassVar[bool] = False
    """A model with no randomness runs once."""
    selects_epochs: ClassVar[bool] = True
    """False if every stage runs to its end and keeps its last epoch. One fit then serves every selection measure."""
    uses_gpu: ClassVar[bool] = True
    reference: ClassVar[bool] = False
    """A reference model stands in every comparison."""
    core_hours: ClassVar[float] = 10.0
    """What a run on a million pairs takes one CPU core: an estimate, for time requests and for batching short runs."""

    def __init__(self, config: Any, data: TrainingData) -> None:
        super().__init__()
        self.config, self.data = config, data
        self.user_ids = constant(torch.arange(data.n_users))
        self.target_ids = constant(torch.arange(data.n_targets))
        self.warm = constant(data.warm.copy())
        if self.backbone:
            self.user_factors: Tensor = nn.Buffer(torch.zeros(data.n_users, config.embedding_size))
            self.target_factors: Tensor = nn.Buffer(torch.zeros(data.n_targets, config.embedding_size))

    @classmethod
    def declines(cls, kind: Kind) -> str | None:
        """Why the model cannot serve a kind of data, or None if it can."""
        if cls.needs == "bundles" and kind != "bundles":
            return f"it needs bundles of items, and this data set has cold {kind}"
        return None

    @classmethod
    def fits_on_validation(cls) -> bool:
        """Whether the selection measure can change the weights."""
        return cls.selects_epochs and cls.stages is not Model.stages

    @classmethod
    def resources(cls, size: Size) -> Resources:
        """Generous for tables of a few hundred floats per id, with the optimiser's state and the best epoch's copy."""
        ids = size.users + size.targets + size.features
        minutes = 60 * cls.core_hours * size.pairs / 1e6 / _ASSUMED_SPEED_UP
        return Resources(mem_mb=2000 + ids // 20 + size.pairs // 2000, minutes=30 + round(minutes))

    def solve(self, generator: Generator) -> None:
        """Whatever is fitted or drawn once, before the stages: all of a closed form."""

    def stages(self) -> Sequence[Stage]:
        return ()

    def scorer(self) -> Scorer:
        """Called in evaluation mode and without gradients. Queries are users if `data.ranks_targets`, else targets."""
        raise NotImplementedError(f"{self.name} must define `scorer`")

    def validation_scorer(self) -> Scorer:
        """A cheaper stand-in for `scorer`, where there is one."""
        return self.scorer()

    def inner_products(self, users: Tensor, targets: Tensor) -> Scorer:
        """The scorer of a model that has one vector per user and one per target."""
        queries, candidates = (users, targets) if self.data.ranks_targets else (targets, users)
        return lambda ids: queries[ids] @ candidates.T

    def from_user_scores(self, score_targets: Scorer) -> Scorer:
        """The scorer of a model that can only score all targets for given users.

        Where targets are the queries, it scores every user once, and keeps the cold targets' scores in memory; the
        warm ones' too, once one is asked for.
        """
        if self.data.ranks_targets:
            return score_targets
        is_warm = self.warm.clone()
        place = torch.where(is_warm, is_warm.cumsum(0), (~is_warm).cumsum(0)) - 1

        @cache
        def table(warm: bool) -> Tensor:
            chunks = torch.arange(self.data.n_users, device=is_warm.device).split(256)
            return torch.cat([score_targets(users)[:, is_warm == warm] for users in chunks]).T

        return lambda ids: torch.stack(
            [table(warm)[row] for warm, row in zip(is_warm[ids].tolist(), place[ids].tolist(), strict=True)]
        )


class Backbone(Model):
    """A collaborative model whose factors other models build on. It is a job of its own and is not ranked.

    It sets `users` and `targets`. One fit serves every task: validation judges none of its epochs, and
    `data.ranks_targets` is always true.
    """

    users: Tensor
    targets: Tensor

    def factors(self) -> Factors:
        return Factors(self.users.detach(), self.targets.detach() * self.warm[:, None])

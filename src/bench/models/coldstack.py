"""ColdStack: a small ranker weighs what simple models say, and is taught on rehearsed cold starts.

A rehearsal hides all pairs of some warm targets, and as large a share of the other pairs. The signals come from the
pairs that are left, and the hidden ones are the ranker's positives.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple, get_args

import numpy as np
import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn
from torch.nn import functional
from torch.optim import AdamW
from torch.optim.lr_scheduler import OneCycleLR

from bench.blocks.neighbours import ExactRidge, LocalRidge, exact_ridge, local_ridge, nearest
from bench.blocks.optimizers import descend
from bench.blocks.sampling import batches
from bench.blocks.signals import Group, Signals, Targets, feature_count
from bench.blocks.tensors import uniform
from bench.data.matrices import binary, column_counts, from_pairs, row_counts
from bench.data.spec import Size
from bench.data.split import TrainingData
from bench.models.base import Model, Preset, Resources, Scorer
from bench.models.settings import HiddenSize
from bench.schema import Schema
from bench.tuning.space import Between

_GROUPS: tuple[Group, ...] = get_args(Group)
_POSITIVES, _NEGATIVES = 16, 112
#: Pairs whose signals are held at once, and pairs that pass the ranker at once.
_SIGNAL_CELLS, _RANKER_CELLS = 1 << 21, 1 << 14
#: The share of cold targets among the negatives, where targets are listed.
_COLD_SHARE = 0.65


class ColdStackConfig(Schema):
    without: tuple[Group, ...] = Field((), max_length=2)
    """Groups of signals to leave out."""
    neighbours: int = Field(200, ge=1)
    """The number of warm targets, nearest in content, from which a target's signals are computed."""
    exact_ridge_limit: int = Field(4096, ge=0)
    """With more warm targets than this, a target's kernel ridge is on its nearest neighbours alone."""
    ridge_neighbours: int = Field(64, ge=1)
    """The number of neighbours in that case."""
    ridge_l2: float = Field(1.5, gt=0)
    """The penalty of the kernel ridge regression."""
    factors: int = Field(128, ge=1)
    """Singular vectors of the pairs."""
    parts: int = Field(8, ge=2)
    """The warm targets are dealt into this many parts, and a rehearsal hides one."""
    lists: int = Field(24_000, ge=1)
    """Rehearsals go on until the ranker has this many queries to learn from, or every part has been hidden."""
    hidden_size: HiddenSize = 64
    steps: int = Field(1600, ge=10)
    """The number of the ranker's training steps."""
    batch_size: int = Field(48, ge=1)
    """Queries per step."""
    learning_rate: float = Field(0.01, gt=0)
    """The peak of one cycle."""
    weight_decay: float = Field(0.05, ge=0)
    """Decoupled, as in AdamW."""
    popularity_discount: float = Field(0.25, ge=0)
    """Where targets are listed, a positive is divided by its target's number of hidden pairs to this power."""


class TrainingLists(NamedTuple):
    """What the ranker learns from: for each of n queries, slots for positives and then drawn negatives."""

    features: Tensor
    """(n, positives + negatives, features)"""
    weights: Tensor
    """(n, positives), with 0 in an unused slot."""
    log_counts: Tensor
    """(n, negatives) the logarithm of how many candidates each one stands for."""


def draw_positives(hidden: csr_array, generator: Generator) -> tuple[Tensor, Tensor]:
    """Evenly spaced columns of each row from a random start, and weights that sum to 1. No row may be empty."""
    counts, slots = torch.from_numpy(row_counts(hidden)).long()[:, None], torch.arange(_POSITIVES)
    used = counts.clamp(max=_POSITIVES)
    places = ((uniform(counts.shape, generator) * counts).long() + slots * counts // used) % counts
    columns = torch.from_numpy(hidden.indices)[torch.from_numpy(hidden.indptr[:-1, None]) + places]
    return columns.long(), (slots < used) / used


def draw_negatives(allowed: Tensor, likely: Tensor, shares: Tensor, generator: Generator) -> tuple[Tensor, Tensor]:
    """Columns where (n, candidates) `allowed` is 1, and the logarithm of how many each stands for.

    Each row of (kinds, candidates) `shares` gets its share of the draws: half uniformly, and half in proportion to
    `likely`, since the head of a list is decided among few candidates.
    """
    chances = torch.zeros_like(allowed)
    for weights in (allowed, allowed * likely):
        chances.addcmul_(weights, (weights @ (shares > 0).T.float()).clamp(min=1e-9).reciprocal() @ shares)
    ends = chances.cumsum(1)
    points = (torch.arange(_NEGATIVES) + uniform((len(allowed), _NEGATIVES), generator)) / _NEGATIVES * ends[:, -1:]
    drawn = torch.searchsorted(ends, points, right=True).clamp(max=allowed.shape[1] - 1)
    own = chances.gather(1, drawn)
    return drawn, torch.where(own > 0, (ends[:, -1:] / own / _NEGATIVES).log(), -30)


class Ranker(nn.Module):
    """One hidden layer, with an output for cold targets and one for warm ones. The last feature says which it is."""

    def __init__(self, features: int, hidden_size: int) -> None:
        super().__init__()
        self.mean, self.deviation = nn.Buffer(torch.zeros(features)), nn.Buffer(torch.ones(features))
        self.hidden, self.output = nn.Linear(features, hidden_size), nn.Linear(hidden_size, 2)

    def forward(self, features: Tensor) -> Tensor:
        """(n,) scores of (features, n) inputs."""
        weight = self.hidden.weight / self.deviation
        hidden = functional.silu(torch.addmm((self.hidden.bias - weight @ self.mean)[:, None], weight, features))
        cold, warm = torch.addmm(self.output.bias[:, None], self.output.weight, hidden)
        return cold.lerp(warm, features[-1])

    def loss(self, lists: TrainingLists) -> Tensor:
        """A softmax of each positive against all of its query's negatives, as estimated from the drawn ones."""
        scores = self(lists.features.flatten(0, 1).float().T).view(len(lists.features), -1)
        rivals = (scores[:, _POSITIVES:] + lists.log_counts).logsumexp(1, keepdim=True)
        return (functional.softplus(rivals - scores[:, :_POSITIVES]) * lists.weights).sum(1).mean()

    def fit(self, lists: TrainingLists, config: ColdStackConfig, generator: Generator) -> None:
        sample = lists.features[:: -(-len(lists.features) // 2000)].flatten(0, 1).float()
        self.mean.copy_(sample.mean(0))
        self.deviation.copy_(sample.std(0) + 0.01)
        lists = lists._replace(weights=lists.weights / lists.weights.sum(1).mean())
        optimizer = AdamW(self.parameters(), weight_decay=config.weight_decay, fused=True)
        schedule = OneCycleLR(optimizer, config.learning_rate, config.steps)
        pending: list[Tensor] = []
        for _ in range(config.steps):
            pending = pending or list(batches(len(lists.features), config.batch_size, generator, drop_last=True))
            batch = pending.pop()
            descend(optimizer, {"loss": self.loss(TrainingLists(*(part.index_select(0, batch) for part in lists)))})
            schedule.step()


def _without(group: Group, title: str, what: str) -> tuple[str, Preset]:
    preset = Preset(f"ColdStack w/o {title}", {"without": [group]}, f"ColdStack without {what}.")
    return f"coldstack-no-{group}", preset


class ColdStack(Model):
    name = "coldstack"
    title = "ColdStack"
    summary = "This project's own model: a small ranker weighs simple models, and is taught on rehearsed cold starts."
    Config = ColdStackConfig
    uses_gpu = False
    core_hours = 0.3
    space = {
        "neighbours": [100, 200, 400],
        "factors": [64, 128, 256],
        "hidden_size": [32, 64, 128],
        "learning_rate": Between(3e-3, 3e-2),
        "weight_decay": Between(0.01, 1),
        "popularity_discount": Between(0, 0.75, log=False),
    }
    presets = dict(
        [
            _without("neighbours", "neighbours", "the signals of nearest neighbours and of profiles"),
            _without("ridge", "ridge", "the signals of ridge regressions on content"),
            _without("other-users", "other users", "the signals that pass through users of like taste"),
            _without("items", "items", "the overlaps in items, which only bundles have"),
            _without("history", "history", "the signals from a warm target's own pairs"),
            _without("priors", "priors", "what is known of a user alone, and of a target alone"),
        ]
    )
    demo_settings = {
        "neighbours": 40,
        "factors": 8,
        "parts": 4,
        "lists": 150,
        "hidden_size": 16,
        "steps": 40,
        "batch_size": 24,
    }
    config: ColdStackConfig

    def __init__(self, config: ColdStackConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.groups = [group for group in _GROUPS if group not in config.without]
        count = feature_count(self.groups, bundles=data.kind == "bundles", friends=data.content.kind == "friends")
        self.ranker = Ranker(count, config.hidden_size)
        # In a list of users this bias cancels, and Adam would move it by rounding error alone.
        self.ranker.output.bias.requires_grad_(data.ranks_targets)
        self.warm_pairs = csr_array(data.pairs[:, data.warm])

    @classmethod
    def idle_settings(cls, *, ranks_targets: bool) -> set[str]:
        return set() if ranks_targets else {"popularity_discount"}

    @classmethod
    def resources(cls, size: Size) -> Resources:
        minutes = 30 + size.pairs // 50_000 + size.users * size.targets // 20_000_000
        return Resources(2500 + size.targets // 12 + size.users // 50 + size.pairs // 2000, minutes)

    @cached_property
    def targets(self) -> Targets:
        config, data, content = self.config, self.data, self.data.content
        near = nearest(content.tfidf, data.warm, config.neighbours)
        ridge: ExactRidge | LocalRidge
        if data.warm.sum() <= config.exact_ridge_limit:
            ridge = exact_ridge(content.tfidf, data.warm)
        else:
            ridge = local_ridge(content.tfidf, data.warm, near, config.ridge_neighbours)
        friends = csr_array(content.values[:, np.flatnonzero(data.warm)]) if content.kind == "friends" else None
        return Targets(data.warm, content.values, content.tfidf, content.dense, near, ridge, friends)

    def signals(self, pairs: csr_array, targets: Targets) -> Signals:
        """From some of the (users, warm targets) pairs."""
        data, config = self.data, self.config
        user_items = data.user_items if data.kind == "bundles" else None
        # Items that only restate the training bundles would give the hidden ones away.
        if user_items is not None and not (user_items != binary(data.pairs @ data.content.values)).nnz:
            user_items = binary(pairs @ data.content.values[data.warm])
        return Signals(
            pairs,
            targets,
            user_items,
            self.groups,
            ranks_targets=data.ranks_targets,
            factors=config.factors,
            l2=config.ridge_l2,
        )

    @cached_property
    def final_signals(self) -> Signals:
        """From all training pairs. They follow from the data, and are not stored."""
        return self.signals(self.warm_pairs, self.targets)

    def rehearsals(self, generator: Generator) -> Iterator[tuple[csr_array, csr_array]]:
        """For each part in turn, the pairs that are left and those that are hidden."""
        shape, parts, (users, targets) = self.warm_pairs.shape, self.config.parts, self.warm_pairs.nonzero()
        of_targets, of_pairs = (
            torch.randperm(count, generator=generator).numpy() % parts for count in (shape[1], len(users))
        )
        for part in range(min(parts, shape[1])):
            hidden = (of_targets[targets] == part) | (of_pairs == part)
            yield from_pairs(users[~hidden], targets[~hidden], shape), from_pairs(users[hidden], targets[hidden], shape)

    def lists(self, signals: Signals, hidden: csr_array, generator: Generator) -> Iterator[TrainingLists]:
        """Of one rehearsal: at most a third of all that are wanted."""
        config, by_query, warm = self.config, self.data.by_query(hidden), signals.warm
        queries = np.flatnonzero(row_counts(by_query))
        queries = queries[torch.randperm(len(queries), generator=generator).numpy()]
        if self.data.ranks_targets:
            shares = torch.from_numpy(np.stack([_COLD_SHARE * ~warm, (1 - _COLD_SHARE) * warm])).float()
            discounts = torch.from_numpy(column_counts(hidden)).float() ** -config.popularity_discount
        else:  # a warm query is the rarer case
            cold = queries[~warm[queries]]
            queries = np.concatenate([cold, queries[warm[queries]][: len(cold) // 3]])
            shares, discounts = torch.ones(1, self.data.n_users), torch.ones(self.data.n_users)
        for some in torch.from_numpy(queries[: -(-config.lists // 3)]).split(_queries_at_once(by_query.shape[1])):
            raw, own = signals.raw(some.numpy()), by_query[some.numpy()]
            likely = (raw[0] / (raw[0].square().mean(1, keepdim=True).sqrt() + 1e-9)).clamp_(0, 8).pow_(3)
            allowed = 1 - torch.from_numpy((signals.seen[some.numpy()] + own).toarray())
            positives, weights = draw_positives(own, generator)
            negatives, log_counts = draw_negatives(allowed, likely, shares, generator)
            chosen = torch.cat([positives, negatives], 1)
            features = signals.features(raw.gather(2, chosen.expand(len(raw), -1, -1)), some, chosen)
            yield TrainingLists(features.permute(1, 2, 0).half(), weights * discounts[positives], log_counts)

    def rehearse(self, generator: Generator) -> TrainingLists:
        found: list[TrainingLists] = []
        targets = self.targets.only_warm()
        for left, hidden in self.rehearsals(generator):
            found += self.lists(self.signals(left, targets), hidden, generator)
            if sum(len(lists.weights) for lists in found) >= self.config.lists:
                break
        return TrainingLists(*map(torch.cat, zip(*found, strict=True)))

    def solve(self, generator: Generator) -> None:
        self.ranker.fit(self.rehearse(generator), self.config, generator)
        _ = self.final_signals

    def scorer(self) -> Scorer:
        signals, candidates = self.final_signals, self.target_ids if self.data.ranks_targets else self.user_ids

        def score(queries: Tensor) -> Iterator[Tensor]:
            raw, step = signals.raw(queries.numpy()), max(1, _RANKER_CELLS // len(candidates))
            for some in (slice(start, start + step) for start in range(0, len(queries), step)):
                features = signals.features(raw[:, some], queries[some], None)
                yield self.ranker(features.flatten(1)).view(-1, len(candidates))

        step = _queries_at_once(len(candidates))
        return lambda queries: torch.cat([scores for some in queries.split(step) for scores in score(some)])


def _queries_at_once(candidates: int) -> int:
    return min(max(_SIGNAL_CELLS // candidates, 16), 128)

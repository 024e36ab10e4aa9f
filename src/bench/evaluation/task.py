"""A task: what is listed, the views, the metrics, the Ks, and the measure that selects.

It is made once, from a split and the user's choices, and passed down. Nothing else derives any of it.
"""

from collections.abc import Mapping
from typing import Literal, NamedTuple, Self

from bench.data.spec import LARGEST_K, Cutoff, Kind, SplitSpec, other_side
from bench.errors import BenchError
from bench.schema import Schema, Some

View = Literal["all", "cold", "warm"]
Metric = Literal["recall", "ndcg", "precision", "hit", "mrr", "map", "ndcg_hits"]

#: A record holds ranks down to this depth, or to `LARGEST_K` if its task has a larger K.
USUAL_DEPTH = 100

#: Raised whenever a change to the ranking or to the training loop moves results.
PROTOCOL_REVISION = 1

_METRIC_NAMES = {"ndcg": "NDCG", "ndcg_hits": "NDCG-hits", "mrr": "MRR", "map": "MAP"}
_ROUND_KS = (500, 200, 100, 50, 20, 10, 5, 2, 1)


class Measure(NamedTuple):
    candidates: View
    metric: Metric
    k: int

    def __str__(self) -> str:
        return f"{_METRIC_NAMES.get(self.metric, self.metric.capitalize())}@{self.k}"


class Selection(Schema):
    """The measure on which epochs and trials are picked, and which heads the findings."""

    candidates: View | None = None
    """Default: `cold` where targets are listed and some are held out whole, else `all`."""
    metric: Metric = "recall"
    k: Cutoff | None = None
    """Default: 20 where targets are listed, else 100."""


class TaskChoices(Schema):
    """What a user may say about a task."""

    rank: Kind | None = None
    """What a list holds. Default: bundles per user, users per cold item, items per cold user."""
    metrics: Some[Metric] = []
    """Default: `recall` and `ndcg`, and `ndcg_hits` where a query is the cold one."""
    ks: Some[Cutoff] = []
    """Default: 10 and 20, and also 50 and 100 where a query is the cold one."""
    select: Selection = Selection()


class Task(Schema):
    kind: Kind
    """What the targets are."""
    rank: Kind
    """What a list holds."""
    views: tuple[View, ...]
    """The candidate views in which the split can have a held-out pair."""
    metrics: tuple[Metric, ...]
    ks: tuple[int, ...]
    select: Measure
    """The selection measure that was asked for. `selection_among` gives the one that is used on given data."""
    shuffled: bool = False
    """Whether a model gets users, targets and items in a random order, under opaque ids.

    It does on built-in data, except on the released and random splits, on which the papers are reproduced.
    """

    @classmethod
    def of(cls, split: SplitSpec, choices: TaskChoices | None = None) -> Self:
        config, choices, name = split.dataset.config, choices or TaskChoices(), split.dataset.name
        kind, select = config.cold, choices.select
        rank = choices.rank or config.rank or cls.of_papers(kind).rank
        if rank not in (kind, other_side(kind)):
            raise BenchError(f"{name} has cold {kind}, so `rank` must be {kind} or {other_side(kind)}, and not {rank}")
        views: tuple[View, ...] = ("all",)
        if rank == kind:
            views = ("all", "cold") if split.holdout == "targets" else ("all", "cold", "warm")
        elif split.holdout == "both":
            raise BenchError(
                f"`holdout: both` on {name} needs `rank: {kind}`: in lists of {rank}, a query is itself the cold one, "
                "and there is no warm view"
            )
        view = select.candidates or ("cold" if "cold" in views and split.holdout != "pairs" else "all")
        if view not in views:
            remedy = "`holdout: both`" if rank == kind else f"`rank: {kind}`"
            raise BenchError(f"select: lists of {rank} on {name} have no view '{view}'. That needs {remedy}.")
        metrics, ks = cls.usual_measures(rank == kind)
        return cls(
            kind=kind,
            rank=rank,
            views=views,
            metrics=tuple(dict.fromkeys(choices.metrics)) or metrics,
            ks=tuple(sorted(set(choices.ks))) or ks,
            select=Measure(view, select.metric, select.k or config.select_k or ks[-1]),
            shuffled=not config.path and split.method not in ("released", "random"),
        )

    @classmethod
    def of_papers(cls, kind: Kind) -> Self:
        """DisCo's task for bundles, and JTCN's otherwise."""
        lists_targets = kind == "bundles"
        metrics, ks = cls.usual_measures(lists_targets)
        return cls(
            kind=kind,
            rank=kind if lists_targets else other_side(kind),
            views=("all", "cold") if lists_targets else ("all",),
            metrics=metrics,
            ks=ks,
            select=Measure("all", "recall", ks[-1]),
        )

    @staticmethod
    def usual_measures(lists_targets: bool) -> tuple[tuple[Metric, ...], tuple[int, ...]]:
        """The default metrics and Ks."""
        if lists_targets:
            return ("recall", "ndcg"), (10, 20)
        return ("recall", "ndcg", "ndcg_hits"), (10, 20, 50, 100)

    @property
    def ranks_targets(self) -> bool:
        return self.rank == self.kind

    @property
    def measures(self) -> list[Measure]:
        return [Measure(view, metric, k) for view in self.views for metric in self.metrics for k in self.ks]

    def selecting_among(self, view: View) -> Self:
        """This task, with its selection measure in another view."""
        return self.model_copy(update={"select": self.select._replace(candidates=view)})

    def joined(self, other: Self) -> Self:
        """This task, with the other task's metrics and Ks added."""
        metrics, ks = dict.fromkeys([*self.metrics, *other.metrics]), sorted({*self.ks, *other.ks})
        return self.model_copy(update={"metrics": tuple(metrics), "ks": tuple(ks)})

    @property
    def list_length(self) -> int:
        """The largest K that is reported or selects."""
        return max(*self.ks, self.select.k)

    @property
    def depth(self) -> int:
        return USUAL_DEPTH if self.list_length <= USUAL_DEPTH else LARGEST_K

    @property
    def exposure_k(self) -> int:
        """The K of the measures beyond accuracy."""
        return self.usual_measures(self.ranks_targets)[1][-1]

    def selection_among(self, candidates: Mapping[str, int]) -> Measure:
        """The measure that selects on given data. `candidates` counts those of each view with a validation positive.

        It is `select`, with two exceptions. If that view has no positive, `all` is used. If K is at least the number of
        candidates, every model would score 1, so a K that lists at most half of them is used.
        """
        view = self.select.candidates if self.select.candidates in candidates else "all"
        k, count = self.select.k, candidates[view]
        return Measure(
            view, self.select.metric, k if k < count else next(n for n in _ROUND_KS if 2 * n <= max(count, 2))
        )

"""What every model must do, checked on small generated data. The tests and `bench check` both run it."""

from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bench.catalog import find_dataset, find_split
from bench.data.order import OWN_ORDER
from bench.data.spec import Holdout, Kind, SplitSpec, other_side
from bench.data.split import Split
from bench.errors import BenchError, NonFiniteError
from bench.evaluation.ranking import rank
from bench.evaluation.selection import Selector
from bench.evaluation.task import Selection, Task, TaskChoices
from bench.importer.readers import read_dataset
from bench.models.base import Backbone, Factors, Model, Scorer, isolated
from bench.models.registry import Entry, Registry
from bench.runs.checkpoint import Checkpoint
from bench.runs.job import entry_of
from bench.runs.loop import Trainer
from bench.runs.pretraining import Pretraining
from bench.runs.run import build_model
from bench.runs.seeding import seeded
from bench.splitting import make_split
from bench.study.settings import model_spec, resolve

KINDS: tuple[Kind, ...] = ("bundles", "items")
_CPU = torch.device("cpu")
_STANDARD_ERRORS = 3


@cache
def demo_split(kind: Kind, holdout: Holdout | None = None) -> tuple[SplitSpec, Split]:
    spec = find_split(find_dataset(f"demo-{kind}"), holdout=holdout)
    return spec, make_split(read_dataset({}, spec.dataset.config), spec).validate()


def directions(kind: Kind) -> list[Kind]:
    """The sides that a task can list on this kind of data, with the default first."""
    return sorted([kind, other_side(kind)], key=lambda listed: listed != Task.of_papers(kind).rank)


def demo_task(kind: Kind, listed: Kind | None = None) -> Task:
    """A task on the generated data. It always selects over all candidates, so a change of default fails no model."""
    return Task.of(demo_split(kind)[0], TaskChoices(rank=listed, select=Selection(candidates="all")))


def fit_on_demo(
    entry: Entry,
    kind: Kind,
    seed: int,
    overrides: Mapping[str, Any] | None = None,
    factors: Factors | None = None,
    device: torch.device = _CPU,
    checkpoint: Checkpoint | None = None,
    task: Task | None = None,
    holdout: Holdout | None = None,
) -> Trainer:
    """Train in memory, with the model's settings for the generated data. `factors` stand in for its backbone's."""
    spec, split = demo_split(kind, holdout)
    registry = Registry([entry.plugin] if entry.plugin else [])
    task = task or demo_task(kind)
    resolved = resolve(entry, spec.dataset, [], overrides, ranks_targets=task.ranks_targets)
    model = model_spec(registry, entry, spec.dataset, [], resolved.settings, ranks_targets=task.ranks_targets)
    data = split.training(task.ranks_targets)
    if model.backbone and factors is None:
        build = partial(build_model, entry_of(model.backbone), model.backbone.settings, seed=seed)
        factors = Pretraining(build, data, OWN_ORDER, seed, _CPU, quiet=True).fit()[0]
    built = build_model(entry, model.settings, data, seed).to(device)
    selector = None if isinstance(built, Backbone) else Selector(task, data, split.held_out("validation"))
    trainer = Trainer(built, selector, seed, device, checkpoint, quiet=True)
    trainer.fit(factors)
    return trainer


@torch.no_grad()
def all_scores(model: Model, batch_size: int | None = None) -> Tensor:
    count = len(model.user_ids if model.data.ranks_targets else model.target_ids)
    queries = torch.arange(count, device=model.warm.device)
    with seeded(_CPU, 0, "score"):
        scorer = isolated(model.scorer())
        return torch.cat([scorer(some) for some in queries.split(batch_size or len(queries))])


def contract_faults(entry: Entry, task: Task, overrides: Mapping[str, Any] | None = None) -> dict[str, str]:
    """What the model gets wrong on a `demo_task`, by the name of the check. Empty if it passes."""
    try:
        model, again, other = (fit_on_demo(entry, task.kind, seed, overrides, task=task).model for seed in (0, 0, 1))
    except NonFiniteError as error:
        return {"finite": f"it diverges: {error}"}
    scores, faults = all_scores(model), {}
    if not scores.isfinite().all():
        return {"finite": "a score is not finite"}
    if not torch.equal(scores, all_scores(again)):
        faults["seed"] = "the same seed gives other scores"
    if torch.equal(scores, all_scores(other)) != entry.model.deterministic:
        faults["deterministic"] = f"`deterministic` is {entry.model.deterministic}, which a second seed contradicts"
    data = demo_split(task.kind)[1].training(task.ranks_targets)
    reloaded = build_model(entry, model.config.model_dump(mode="json"), data, 2)
    reloaded.load_state_dict(model.state_dict())
    if not torch.equal(scores, all_scores(reloaded.eval())):
        faults["reload"] = "reloading the state_dict changes the scores"
    tolerance = 1e-4 * float(scores.abs().max())
    if not all(torch.allclose(scores, all_scores(model, size), rtol=0, atol=tolerance) for size in (1, 7)):
        faults["batch"] = "a query's scores depend on the other queries of its batch"
    if entry.model.reads_content:
        group, gains = "cold", gains_on_chance(lambda queries: scores[queries], task)
    else:
        group, gains = "warm", _gains_on_warm_pairs(entry, task, overrides)
        cold = (scores if task.ranks_targets else scores.T)[:, ~data.warm]
        if not torch.allclose(cold, cold[:, :1], rtol=0, atol=tolerance):
            faults["content"] = f"`reads_content` is False, but it gives cold {task.kind} different scores"
    if gains.mean() <= _STANDARD_ERRORS * gains.std() / np.sqrt(len(gains)):
        faults["chance"] = (
            f"it does not clearly beat chance on planted {group} {task.kind} (recall differs by {gains.mean():+.3f})"
        )
    return faults


def _gains_on_warm_pairs(entry: Entry, task: Task, overrides: Mapping[str, Any] | None) -> np.ndarray:
    """Fit in the task's direction on a split that also holds out pairs of warm targets, and rank those for each user.

    Only lists of targets have a warm view, so the scores of the other direction are transposed.
    """
    spec, split = demo_split(task.kind, "both")
    scores = all_scores(fit_on_demo(entry, task.kind, 0, overrides, task=task, holdout="both").model)
    by_user = scores if task.ranks_targets else scores.T
    return _gains(lambda users: by_user[users], Task.of(spec, TaskChoices(rank=task.kind)), split, "warm", _CPU)


def gains_on_chance(scorer: Scorer, task: Task, device: torch.device = _CPU) -> np.ndarray:
    """For each test query of the generated data, the recall of cold targets minus that of equal scores."""
    return _gains(scorer, task, demo_split(task.kind)[1], task.views[-1], device)


def _gains(scorer: Scorer, task: Task, split: Split, view: str, device: torch.device) -> np.ndarray:
    data = split.training(task.ranks_targets)
    ours, chance = (
        rank(scores, data, split.held_out("test"), [view], device)[view].values("recall", task.select.k)
        for scores in (scorer, lambda queries: 0 * scorer(queries))
    )
    return ours - chance


def serves(entry: Entry, task: Task, overrides: Mapping[str, Any] | None = None) -> bool:
    """Whether the model can list the side that `task` lists. One that ignores `data.ranks_targets` may not."""
    try:
        model = fit_on_demo(entry, task.kind, 0, overrides, task=task).model
        data = demo_split(task.kind)[1].training(task.ranks_targets)
        return all_scores(model).shape == data.by_query(data.pairs).shape
    except NonFiniteError:
        return True
    except (BenchError, IndexError, RuntimeError):
        return False

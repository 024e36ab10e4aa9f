"""Opens the records and stores of the releases before 0.2.0.

Their records did not say all that a run is, and their keys were made in another way. `released_models.json` has what
those releases knew of each built-in model. It never changes.
"""

import json
import re
from contextlib import suppress
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from bench.data.audit import Audit
from bench.data.dataset import Dataset
from bench.data.split import Split
from bench.evaluation.metrics import Ranks
from bench.evaluation.task import Measure, Task
from bench.results.description import ModelSpec, RunInfo, Search
from bench.storage import digest
from bench.tuning.space import Between, Space

#: What followed the key in the name of a run's record, from the fullest record to the smallest.
FORMER_ENDINGS = ("-deep", "-warm", "", "-brief")
#: Settings that plug-ins may have inherited, and that entered no key at their defaults.
_UNKEYED = ("negatives_among", "content_pairs")
#: How many of the first parts of `Search.identity` those releases had.
_SEARCH_PARTS = 6


@cache
def _released_models() -> dict[str, dict[str, Any]]:
    return dict(json.loads(Path(__file__).with_name("released_models.json").read_bytes()))


def released_space(name: str) -> Space | None:
    """A built-in model's search space in the second release. None for an ablation, or a model that came later."""
    if (space := _released_models().get(name, {}).get("space")) is None:
        return None
    return {setting: own if isinstance(own, list) else Between(**own) for setting, own in space.items()}


def upgrade_record(
    meta: dict[str, Any], arrays: dict[str, np.ndarray], path: Path
) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    """Describe an older record as far as its header allows. A study that plans the run knows the rest."""
    for name in [name for name in arrays if name.endswith(".queries")]:  # format 1 listed the queries' ids
        of_counts = name.replace(".queries", ".counts")
        arrays[of_counts] = np.bincount(arrays.pop(name), arrays[of_counts]).astype(int)
    view, metric, k = meta["selected_on"]
    if "selection_value" not in meta and f"validation.{view}.counts" in arrays:  # format 1 left it to the ranks
        counts, above, tied = (arrays[f"validation.{view}.{column}"] for column in ("counts", "above", "tied"))
        ranks = Ranks(np.flatnonzero(counts), counts[counts > 0], above, tied)
        meta["selection_value"] = float(ranks.values(metric, k).mean())
    dataset, kind, label, name, revision, seed, rank = (
        meta.pop(key) for key in ("dataset", "kind", "split", "model", "revision", "seed", "rank")
    )
    model: dict[str, Any] = {"name": name, "base": name, "title": name, "origin": "plug-in", "revision": revision}
    model |= _released_models().get(name, {}) | {"settings": meta["settings"], "changed": list(meta["settings"])}
    model = {name: value for name, value in model.items() if name not in ("space", "first_space")}
    views = ["all", *(view for view in ("cold", "warm") if any(f".{view}." in name for name in arrays))]
    method, _, number = label.replace("fold", "folds").partition("-")
    split = {
        "dataset": dataset,
        "title": dataset,
        "dataset_key": dataset,
        "key": meta["data_digest"],
        "label": label,
        "method": method,
        "seed": int(number or 0),
        "holdout": "mixed" if "warm" in views else "targets",
        "is_fold": method == "folds",
        "usual_label": label,
        "usual_rank": Task.of_papers(kind).rank,
        "generated": dataset.startswith("demo-"),
    }
    metrics, ks = Task.usual_measures(rank == kind)
    task = Task(kind=kind, rank=rank, views=views, metrics=metrics, ks=ks, select=meta["selected_on"])
    about = {"split": split, "task": task, "model": model, "seed": seed}
    if trial := re.match(r"trial(\d+)-", path.name):
        search = {"model": model, "space": {}, "trials": trial[1], "at_once": 1, "prune": False}
        about |= {"role": "trial", "search": search}
    elif meta["provenance"].get("device") == "outside":
        about |= {"role": "outside", "model": model | {"origin": "outside", "changed": []}}
    return meta | {"about": about, "is_migrated": True}, arrays


def _former_settings(model: ModelSpec) -> dict[str, Any]:
    """Every setting that existed then entered a key. One that came later has no effect at its default."""
    known = None if model.plugin else _released_models().get(model.base, {}).get("settings")
    names = {*model.changed, *(set(model.settings) - set(_UNKEYED) if known is None else known)}
    return {name: value for name, value in model.settings.items() if name in names}


def _former_model(model: ModelSpec) -> list[Any]:
    backbone = model.backbone and _former_model(model.backbone)
    return [model.name, model.base, model.revision, _former_settings(model), backbone]


def _former_task(run: RunInfo, selection: Measure | None) -> list[Any]:
    """A key named the task only where it departed from the papers'."""
    papers, departures = Task.of_papers(run.task.kind), dict[str, Any]()
    if run.task.rank != papers.rank:
        departures["rank"] = run.task.rank
    if selection not in (None, papers.select):
        departures["select"] = selection
    found: list[Any] = [departures] if departures and run.role != "backbone" else []
    if run.role == "outside" and run.task.list_length != papers.list_length:
        found.append(run.task.list_length)
    if run.is_shuffled:  # those releases shuffled nothing, so none of their files is this run's
        found.append("shuffled")
    return found


def former_key(run: RunInfo, split_key: str) -> str:
    """The key that the run had in those releases. `split_key` is the one that its split had."""
    search = None
    if run.search:
        space = run.search.model_dump(mode="json", include={"space"})["space"]
        search = [_former_model(run.search.model), space, run.search.trials, run.pinned]
        if run.search.at_once > 1 or run.search.prune:
            search += [run.search.sampler, run.search.at_once, run.search.pruner if run.search.prune else None]
        search += run.search.identity[_SEARCH_PARTS:]  # no file of those releases has starts or a backbone's search
    task = _former_task(run, run.task.select if run.selects else None)
    identity = [run.protocol, split_key, _former_model(run.model), run.seed, run.role, search, *task]
    return f"{run.prefix}-{digest(identity)}"


def as_first_release(run: RunInfo) -> RunInfo:
    """From a run of the second release, the one that the same study gave in the first, whose defaults differed."""

    def then(model: ModelSpec) -> ModelSpec:
        settings = model.settings | ({"epochs": 60} if model.base == "bpr" and "epochs" not in model.changed else {})
        changed = [name for name in model.changed if name not in _UNKEYED]
        backbone = model.backbone and then(model.backbone)
        return model.model_copy(update={"settings": settings, "changed": changed, "backbone": backbone})

    task = run.task.model_copy(update={"select": Task.of_papers(run.task.kind).select})
    changes: dict[str, Any] = {"task": task, "model": then(run.model)}
    if search := run.search:
        space = _released_models().get(search.model.base, {}).get("first_space", search.space)
        changes["search"] = Search(model=then(search.model), space=space, trials=search.trials, at_once=1, prune=False)
        changes["pinned"] = [name for name in run.pinned if name in space]
    return run.model_copy(update=changes)


def former_identity(run: RunInfo, split_key: str, data_digest: str, selection: Measure) -> str:
    """What the run's weights and checkpoint were marked with. `selection` is the measure that selects on its data."""

    def of(model: ModelSpec, task: list[Any]) -> str:
        backbone = model.backbone and of(model.backbone, [])
        fitted = [model.base, model.revision, _former_settings(model), backbone]
        return digest([run.protocol, fitted, split_key, data_digest, run.seed, *task])

    return of(run.model, _former_task(run, selection if run.model.fits_on_validation else None))


def former_split(audit: Path) -> Split | None:
    """The split that this audit describes, if the audit's store still has it under any name of its data set."""
    store, wanted = audit.parents[1], Audit.load(audit).digest
    datasets = [path for path in store.glob("datasets/*.npz") if audit.name.startswith(path.name.rpartition("-")[0])]
    for split, dataset in product(store.glob(f"splits/{audit.name}"), datasets):
        with suppress(ValueError, IndexError):  # a split of other data has another shape
            if (found := Split.load(split, Dataset.load(dataset))).digest == wanted:
                return found
    return None

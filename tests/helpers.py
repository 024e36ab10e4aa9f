"""What several test files use."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import torch
import yaml
from scipy.sparse import csr_array

from bench.data.audit import audit
from bench.data.dataset import Content, Dataset
from bench.data.split import HeldOut, TrainingData
from bench.evaluation.selection import Selector
from bench.evaluation.task import Task
from bench.importer.readers.encoding import build_content
from bench.models.registry import Registry
from bench.prepare import load_split
from bench.runs.run import build_model
from bench.runs.worker import execute
from bench.study.contract import demo_split, demo_task
from bench.study.settings import AUTHORS, resolve

ROOT = Path(__file__).parents[1]
EXAMPLE, TROUBLED = ROOT / "examples/two_tower.py", ROOT / "tests/plugins/troubled.py"
BIN = Path(sys.executable).parent
CPU = torch.device("cpu")


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


def sparse(rows):
    return csr_array(np.array(rows, np.float32))


def random_binary(shape, density, seed=0):
    return sparse(np.random.default_rng(seed).random(shape) < density)


def training_data(pairs, content=None, kind="bundles", user_items=None, rank=None):
    """Without `content`, one that says nothing."""
    pairs = pairs if isinstance(pairs, csr_array) else sparse(pairs)
    ranks_targets = (rank or Task.of_papers(kind).rank) == kind
    if content is None:
        ones = sparse(np.ones((pairs.shape[1], 1)))
        return TrainingData(kind, pairs, Content("items", ones, ones, ones.toarray()), user_items, ranks_targets)
    built = build_content("items" if kind == "bundles" else "words", sparse(content), 8)
    return TrainingData(kind, pairs, built, user_items, ranks_targets)


def demo_data(kind="bundles", rank=None):
    return demo_split(kind)[1].training(demo_task(kind, rank).ranks_targets)


def selector_for(data, pairs=None):
    """By the papers' measure; without `pairs`, on the generated data's validation part."""
    return Selector(
        Task.of_papers(data.kind), data, HeldOut(demo_split(data.kind)[1].validation if pairs is None else pairs)
    )


def demo_model(name, kind="bundles", data=None, **settings):
    """An untrained model in its authors' form, sized for the generated data, with random factors for a backbone's."""
    spec, _ = demo_split(kind)
    entry = Registry()[name]
    model = build_model(entry, resolve(entry, spec.dataset, [AUTHORS], settings).settings, data or demo_data(kind), 0)
    if entry.model.backbone:
        model.user_factors.normal_(generator=generator(1))
        model.target_factors.normal_(generator=generator(2)).mul_(model.warm[:, None])
    return model


def add_setting(monkeypatch, name):
    model = Registry()[name].model

    class Later(model.Config):
        warm_up: int = 0

    monkeypatch.setattr(model, "Config", Later)


def run_epoch(model, stage=0, number=1):
    return list(model.train().stages()[stage].epoch(number, generator()))


def gradients(model):
    found = {name: p.grad.clone() for name, p in model.named_parameters() if p.grad is not None and p.grad.any()}
    model.zero_grad()
    return found


def assert_same_loss_and_gradients(model, fast, plain, **tolerance):
    results = []
    for compute in (fast, plain):
        loss = compute()
        if loss.requires_grad:
            loss.backward()
        results.append((loss.detach(), gradients(model)))
    assert results[1][1]
    for result, other in (results, results[::-1]):  # rounding decides whether a vanishing gradient is exactly zero
        result[1].update({name: torch.zeros_like(value) for name, value in other[1].items() if name not in result[1]})
    torch.testing.assert_close(*results, **tolerance)


def same_data(first: Dataset, second: Dataset):
    matrices = [[*d.parts.values(), d.content.values] for d in (first, second)]
    same = [a.shape == b.shape and (a != b).nnz == 0 for a, b in zip(*matrices, strict=True)]
    return all(same) and (first.users, first.targets) == (second.users, second.targets)


def carry_out(plan):
    """Run a plan's jobs in this process, as the workflow would in others."""
    store = plan.store
    for spec in plan.splits:
        split = load_split(spec, store.raw).validate()
        split.dataset.save(store.dataset(spec.dataset))
        split.save(store.split(spec))
        if not store.audit(spec).exists():
            audit(split, spec).save(store.audit(spec))

    def make(job):
        if not store.result(job).exists():
            for needed in job.needs:
                make(needed)
            execute(job, store, "cpu")

    for job in plan.recorded:
        make(job)


def jobs_of(plan, model, **where):
    """The jobs of a model's one row, by seed. `where` narrows the rows by `dataset`, `label` or `listed_as`."""

    def names(row):
        return {"dataset": row.about.split.dataset, "label": row.about.split.label, "listed_as": row.listed_as}

    [row] = [row for row in plan.rows if row.name == model and where.items() <= names(row).items()]
    return plan.rows[row]


def write_study(path="study.yaml", *, datasets, models, seeds=(0,), experiment=None, **keys):
    experiments = [
        {"name": "trial", "datasets": list(map(str, datasets)), "models": models, "seeds": list(seeds)}
        | (experiment or {})
    ]
    Path(path).write_text(yaml.safe_dump({"study": "s", "experiments": experiments, **keys}))
    return str(path)


def bench(*arguments, status=0, env=None, program=BIN / "bench"):
    """Run the command as a user would. Returns what it printed."""
    command = [program, *map(str, arguments)]
    done = subprocess.run(
        command, text=True, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, env=os.environ | (env or {})
    )
    assert done.returncode == status, done.stdout
    return done.stdout


def fake_cards(*cards):
    """The environment of a machine whose `nvidia-smi` lists these (name, driver, compute capability)."""
    script = Path("nvidia/nvidia-smi").absolute()
    script.parent.mkdir(exist_ok=True)
    names = "".join(f"echo '{name}, {driver}';" for name, driver, _ in cards)
    capabilities = "".join(f"echo '{capability}';" for *_, capability in cards)
    script.write_text(f'#!/bin/sh\ncase "$1" in *compute_cap) {capabilities}; *) {names}; esac\n')
    script.chmod(0o755)
    # An index that no real card has, so that torch finds none on any machine.
    return {"PATH": f"{script.parent}:{os.environ['PATH']}", "CUDA_VISIBLE_DEVICES": "99"}


def start_bench(*arguments):
    """In a process group of its own, so that it can be killed with all of its jobs."""
    with Path("started.log").open("a") as log:
        return subprocess.Popen([BIN / "bench", *map(str, arguments)], stdout=log, stderr=log, start_new_session=True)


def wait_for(path, process, seconds=300):
    deadline = time.monotonic() + seconds
    while not Path(path).exists():
        assert process.poll() is None, Path("started.log").read_text()
        assert time.monotonic() < deadline
        time.sleep(0.1)

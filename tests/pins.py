"""Ties each model's first losses and scores to its revision. Run this file after raising a revision."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from bench.models.base import Backbone, Factors
from bench.models.registry import Registry
from bench.study.contract import all_scores, demo_split, fit_on_demo
from bench.study.settings import resolve

PATH = Path(__file__).with_name("pins.json")


def exact_factors(entry, kind):
    """Stand-ins for a backbone, which has a pin of its own. Their inner products are exact in float32.

    A backbone's last digits vary with the processor. That reorders DropoutNet's best targets, and so its batches.
    """
    spec, split = demo_split(kind)
    data, size = split.training, resolve(entry, spec.dataset, []).settings["embedding_size"]
    random = np.random.default_rng(0)
    users, targets = (random.integers(-512, 512, (rows, size)) / 1024 for rows in (data.n_users, data.n_targets))
    return Factors(torch.tensor(users).float(), torch.tensor(targets * data.warm[:, None]).float())


def measure(name, settings=None):
    entry = Registry()[name]
    short = {key: 2 for key in ("epochs", "click_epochs") if key in entry.model.Config.model_fields}
    kind = "bundles" if entry.model.declines("items") else "items"
    factors = exact_factors(entry, kind) if entry.model.backbone else None
    trainer = fit_on_demo(entry, kind, 0, settings or short, factors)
    model = trainer.model
    scores = model.factors().users if isinstance(model, Backbone) else all_scores(model)
    return {
        "revision": entry.revision,
        "settings": model.config.model_dump(mode="json"),
        "losses": [float(f"{epoch['loss']:.6g}") for epoch in trainer.progress.history],
        "scores": [float(f"{value:.6g}") for value in scores.flatten()[7::397][:8].tolist()],
    }


def agrees(name, pinned):
    """The tolerance allows for other processors and library versions."""
    now = measure(name, pinned["settings"])
    scale = np.abs(pinned["scores"]).max()
    same_losses = len(now["losses"]) == len(pinned["losses"]) and np.allclose(
        now["losses"], pinned["losses"], rtol=1e-3
    )
    return same_losses and np.allclose(now["scores"], pinned["scores"], rtol=0, atol=0.005 * scale)


if __name__ == "__main__":
    torch.set_num_threads(1)
    pins = json.loads(PATH.read_text()) if PATH.exists() else {}
    for name, entry in Registry().entries.items():
        if name not in pins or pins[name]["revision"] < entry.revision:
            pins[name] = measure(name)
        elif not agrees(name, pins[name]):
            sys.exit(f"{name} gives other results: raise its revision first")
    lines = [f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in sorted(pins.items())]
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")

"""Ties each model's defaults, first losses and scores to its revision. Run this file after raising a revision."""

import json
import sys
from pathlib import Path

import numpy as np
import torch

from bench.models.base import Backbone, Factors
from bench.models.registry import Registry
from bench.study.contract import KINDS, all_scores, demo_split, demo_task, directions, fit_on_demo
from bench.study.settings import AUTHORS, resolve

PATH = Path(__file__).with_name("pins.json")


def exact_factors(kind, size):
    """Stand-ins for a backbone, which has a pin of its own. Their inner products are exact in float32.

    A backbone's last digits vary with the processor. That reorders DropoutNet's best targets, and so its batches.
    """
    split, random = demo_split(kind)[1], np.random.default_rng(0)
    users, targets = (random.integers(-512, 512, (rows, size)) / 1024 for rows in split.train.shape)
    return Factors(torch.tensor(users).float(), torch.tensor(targets * split.warm[:, None]).float())


def cases(entry):
    """Each kind of data and direction that the model serves, as `kind/listed`. A backbone has no direction."""
    kinds = [kind for kind in KINDS if not entry.model.declines(kind)]
    count = 1 if issubclass(entry.model, Backbone) else 2
    return [f"{kind}/{listed}" for kind in kinds for listed in directions(kind)[:count]]


def short_settings(entry, rules=(AUTHORS,), case=None):
    short = {key: 2 for key in ("epochs", "click_epochs") if key in entry.model.Config.model_fields}
    kind, listed = (case or cases(entry)[-1]).split("/")
    return resolve(
        entry, demo_split(kind)[0].dataset, rules, short, ranks_targets=bool(case) and listed == kind
    ).settings


def departures(entry):
    """By case, the default settings where they depart from the authors'. They reach code that those do not."""
    usual = {case: short_settings(entry, (), case) for case in ([] if entry.ablation else cases(entry)[-2:])}
    return {case: own for case, own in usual.items() if own != short_settings(entry, case=case)}


def defaults(entry):
    """The defaults of the model's config. A preset has none of its own, since its values enter a key as settings."""
    return {} if entry.parent else entry.model.Config().model_dump(mode="json")


def changed_defaults(entry, pinned):
    """One phrase for each pinned default that has changed or is gone. A new setting is allowed."""
    now = defaults(entry)
    return [
        f"the default of `{key}` went from {value!r} to {now[key]!r}" if key in now else f"the setting `{key}` is gone"
        for key, value in pinned["defaults"].items()
        if key not in now or now[key] != value
    ]


def fault(entry, pinned):
    """Why the model needs a new revision, or None. A key holds only the settings that differ from the defaults."""
    if changes := changed_defaults(entry, pinned):
        cause = f"{', and '.join(changes)}, so its stored runs would be taken for runs with other settings"
    elif not agrees(entry, pinned):
        cause = "its results have moved"
    else:
        return None
    return f"{entry.name}: {cause}. Raise the model's `revision`, then run `make schema`."


def measure(entry, case, settings):
    """A setting that is newer than the pin takes the default of its config, to show that this is neutral."""
    kind, listed = case.split("/")
    settings = entry.model.Config().model_dump(mode="json") | settings
    factors = exact_factors(kind, settings["embedding_size"]) if entry.model.backbone else None
    trainer = fit_on_demo(entry, kind, 0, settings, factors, task=demo_task(kind, listed))
    model = trainer.model
    scores = model.factors().users if isinstance(model, Backbone) else all_scores(model)
    return {
        "losses": [float(f"{epoch['loss']:.6g}") for epoch in trainer.progress.history],
        "scores": [float(f"{value:.6g}") for value in scores.flatten()[7::397][:8].tolist()],
    }


def agrees(entry, pinned):
    """The tolerance allows for other processors and library versions."""

    def same(now, then):
        losses = len(now["losses"]) == len(then["losses"]) and np.allclose(now["losses"], then["losses"], rtol=1e-3)
        return losses and np.allclose(now["scores"], then["scores"], rtol=0, atol=0.005 * np.abs(then["scores"]).max())

    results = [*pinned["results"].items(), *pinned.get("departures", {}).items()]
    return all(same(measure(entry, case, then.get("settings", pinned["settings"])), then) for case, then in results)


if __name__ == "__main__":
    torch.set_num_threads(1)
    pins = json.loads(PATH.read_text()) if PATH.exists() else {}
    for name, entry in Registry().entries.items():
        if name not in pins or pins[name]["revision"] < entry.revision:
            pins[name] = {"revision": entry.revision, "settings": short_settings(entry), "results": {}}
        elif message := fault(entry, pins[name]):
            sys.exit(message)
        pins[name]["defaults"] = defaults(entry)
        results = pins[name]["results"]
        results |= {case: measure(entry, case, pins[name]["settings"]) for case in cases(entry) if case not in results}
        for case, settings in departures(entry).items():
            if pins[name].setdefault("departures", {}).get(case, {}).get("settings") != settings:
                pins[name]["departures"][case] = {"settings": settings} | measure(entry, case, settings)
    lines = [f"{json.dumps(name)}: {json.dumps(pin)}" for name, pin in sorted(pins.items())]
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")

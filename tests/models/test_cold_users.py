"""Where users are cold, negatives are still items."""

import numpy as np
import pytest
import torch
from helpers import CPU, assert_same_loss_and_gradients, demo_model, generator, random_binary, training_data
from scipy.stats import spearmanr
from torch.nn import functional

from bench.catalog import find_dataset
from bench.models.registry import Registry
from bench.runs.loop import Trainer
from bench.runs.run import build_model
from bench.study.contract import all_scores
from bench.study.settings import AUTHORS, model_spec, resolve


def fitted(name, data, factors=None):
    """With the rules for cold users, at the sizes for generated data."""
    entry = Registry()[name]
    small = {"embedding_size": 16, **entry.model.demo_settings}
    model = build_model(entry, resolve(entry, find_dataset("lastfm"), [], small).settings, data, 0)
    Trainer(model, None, 0, CPU, quiet=True, epochs=[stage.epochs for stage in model.stages()]).fit(factors)
    return model


@pytest.mark.parametrize("name", ["aldi", "cb2cf", "clcrec", "cvar", "gar", "gorec", "heater"])
def test_a_cold_user_gets_the_popular_items_where_content_says_nothing(name):
    chances = np.geomspace(0.02, 0.6, 80)
    pairs = np.random.default_rng(0).random((80, 300)) < chances[:, None]
    pairs[:, 250:] = False
    data = training_data(pairs, random_binary((300, 40), 0.2).toarray(), kind="users")
    factors = fitted("bpr", data).factors() if Registry()[name].model.backbone else None
    scores = all_scores(fitted(name, data, factors))[250:]
    assert np.mean([spearmanr(own, chances).statistic for own in scores.numpy()]) > 0.7


def test_the_authors_keys_name_the_side_only_where_users_are_cold():
    registry = Registry()
    for dataset, named in (("lastfm", True), ("citeulike", False), ("youshu", False)):
        spec, heater = find_dataset(dataset), registry["heater"]
        settings = resolve(heater, spec, [AUTHORS]).settings
        identity = model_spec(registry, heater, spec, [AUTHORS], settings, ranks_targets=False).identity
        assert str(identity).count("negatives_among") == 2 * named


def test_clcrec_ranks_a_cold_users_items_by_its_formula():
    model = demo_model("clcrec", negatives_among="others", temperature=2, norm_weight=0.1, content_weight=0).double()
    batch = torch.arange(9)
    items, candidates = model.rivals.draw(batch, 5, generator())[0], model.examples.draw(batch, 5, generator())[1]
    replaced = torch.rand(candidates.shape, generator=generator()) < 0.5

    def plain():
        ids, vectors = model.target_table[candidates], model.user_table[items]
        own = torch.where(replaced[:, :1], model.encoder(candidates[:, 0]), ids[:, 0])
        ranking = functional.cross_entropy((own[:, None] * vectors).sum(2) / 2, torch.zeros_like(batch))
        return ranking + 0.1 * (vectors.norm(dim=2).mean() + ids.norm(dim=2).mean()) / 2

    assert_same_loss_and_gradients(model, lambda: model.losses(items, candidates, replaced)["loss"], plain)

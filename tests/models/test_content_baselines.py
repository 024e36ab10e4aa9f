import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import (
    assert_same_loss_and_gradients,
    demo_data,
    demo_model,
    generator,
    gradients,
    run_epoch,
    training_data,
)
from torch.nn import functional

from bench.blocks.optimizers import descend
from bench.models import dropoutnet
from bench.models.base import Factors
from bench.models.cvar import wasserstein
from bench.study.contract import KINDS, all_scores


def user_by_target(model):
    scores = all_scores(model.eval())
    return scores if model.data.ranks_targets else scores.T


def content_of(model):
    values = model.data.content.network_input
    return torch.tensor(values if isinstance(values, np.ndarray) else values.toarray())


def snapshot(module):
    return {name: value.clone() for name, value in module.state_dict().items()}


def changed(module, before):
    return {name.split(".")[0] for name, value in module.state_dict().items() if not torch.equal(value, before[name])}


@pytest.mark.parametrize("content_pairs", [True, False])
@pytest.mark.parametrize("kind", KINDS)
def test_fm_equals_the_double_sum_over_features(kind, content_pairs):
    model = demo_model("fm", kind, content_pairs=content_pairs)
    for parameter in model.parameters():
        parameter.data.normal_(generator=generator(parameter.numel()))
    table = torch.cat([model.user_table[3:4], model.feature_table])
    values = torch.cat([torch.ones(1), content_of(model)[5]])
    active = values.nonzero()[:, 0].tolist()
    pairs = [(a, b) for a, b in itertools.combinations(active, 2) if content_pairs or a == 0]
    pairwise = sum(table[a, 1:] @ table[b, 1:] * values[a] * values[b] for a, b in pairs)
    expected = (model.offset + values @ table[:, 0] + pairwise).item()
    assert model.predict(torch.tensor([3]), torch.tensor([5])).item() == pytest.approx(expected, abs=1e-3)
    assert user_by_target(model)[3, 5] == pytest.approx(expected, abs=1e-3)


def test_fm_on_two_ids_is_biased_matrix_factorisation():
    model = demo_model("fm", data=training_data(np.eye(3), np.eye(3)))
    users, targets = model.user_table, model.feature_table
    torch.testing.assert_close(
        user_by_target(model), model.offset + users[:, :1] + targets[:, 0] + users[:, 1:] @ targets[:, 1:].T
    )


@pytest.mark.parametrize("name", ["fm", "vbpr"])
def test_negatives_come_from_the_ranked_side(name):
    shapes = [
        [ids.shape[1] for ids in demo_model(name, kind).examples.draw(torch.arange(4), 1, generator())]
        for kind in KINDS
    ]
    assert shapes == [[1, 2], [2, 1]]


def test_vbpr_without_content_is_bpr_with_target_biases():
    model = demo_model("vbpr")
    model.projection.data.zero_()
    model.content_bias.data.zero_()
    model.bias.data.normal_(generator=generator())
    expected = model.user_factors @ model.target_factors.T + model.bias
    torch.testing.assert_close(user_by_target(model)[:, model.warm], expected[:, model.warm])


@pytest.mark.parametrize("kind", KINDS)
def test_vbprs_cold_score_is_linear_in_content_and_its_loss_is_that_of_its_scores(kind):
    model = demo_model("vbpr", kind)
    run_epoch(model)
    weights = model.user_tastes @ model.projection.T + (model.content_bias.T if kind == "bundles" else 0)
    expected = weights @ content_of(model).T + (0 if kind == "bundles" else model.bias[:, None])
    scores = user_by_target(model)
    torch.testing.assert_close(scores[:, ~model.warm], expected[:, ~model.warm])
    users, targets = model.examples.draw(torch.arange(30), 1, generator())
    torch.testing.assert_close(
        model.losses(users, targets)["bpr"], functional.softplus(scores[users, targets].diff()).sum()
    )
    for parameter in model.parameters():
        parameter.data.zero_()
    assert model.losses(users, targets)["loss"].item() == pytest.approx(30 * math.log(2))


def test_dropoutnet_with_full_dropout_does_not_see_the_factors():
    ids, losses = torch.arange(20), {}
    for rate, seed in itertools.product((0.5, 1), (1, 2)):
        model, factors = demo_model("dropoutnet", target_dropout=rate), torch.randn(20, 16, generator=generator(seed))
        [batch] = model.prepared(model.drawn(ids[None], ids[None], generator()))
        losses[rate, seed] = model.losses(batch, Factors(model.user_factors, factors))["loss"]
    assert losses[1, 1] == losses[1, 2]
    assert losses[0.5, 1] != losses[0.5, 2]


def test_a_block_of_dropoutnet_holds_each_users_best_warm_targets_whether_they_are_kept_or_not(monkeypatch):
    model = demo_model("dropoutnet")
    targets = model.warm_ids[model.block(model.best_targets(torch.tensor([4, 9])), generator())]
    assert targets.shape == (2, 40)
    assert targets[0, :20].tolist() == (model.user_factors[4] @ model.target_factors.T).topk(20).indices.tolist()
    kept = run_epoch(model)
    monkeypatch.setattr(dropoutnet, "_KEPT_TARGETS", 0)
    torch.testing.assert_close(run_epoch(demo_model("dropoutnet")), kept)


def plain_tower(tower, hidden):
    return tower.output(tower.norm(hidden).tanh())


def moved_off_zero(model):
    for parameter in model.double().parameters():
        parameter.data.normal_(std=0.3, generator=generator(parameter.numel()))
    return model


@pytest.mark.parametrize("settings", [{}, {"hidden_size": 8, "user_dropout": 0}, {"target_dropout": 0.9}], ids=str)
@pytest.mark.parametrize("padded", [False, True])
def test_dropoutnets_loss_equals_the_plain_one(settings, padded):
    model, rng = moved_off_zero(demo_model("dropoutnet", **settings)), generator()
    users, targets, config = torch.arange(60) % 25, model.warm_ids[:60], model.config
    inputs = Factors(2 * model.user_factors, 3 * model.target_factors)

    def plain():
        kept = [torch.rand(60, 1, generator=rng) >= rate for rate in (config.user_dropout, config.target_dropout)]
        left = plain_tower(model.user_tower, model.user_input(inputs.users[users] * kept[0]))
        hidden = (inputs.targets[targets] * kept[1]) @ model.factor_input + model.content_input(targets)
        goals = (model.user_factors @ model.target_factors.T)[users, targets]
        return ((left * plain_tower(model.target_tower, hidden)).sum(1) - goals).square().mean()

    def fast():
        drawn = model.drawn(users[None], targets[None], generator())
        if not padded:
            return model.losses(*model.prepared(drawn), inputs)["loss"]
        tables, losses = model.padded(drawn, inputs)
        return losses(*(table[0] for table in tables))["loss"]

    assert_same_loss_and_gradients(model, fast, plain)


def test_on_cuda_dropoutnets_replayed_steps_equal_those_that_are_launched_one_by_one(cuda, monkeypatch):
    def trained(replayed_from):
        monkeypatch.setattr(dropoutnet, "_REPLAYED_STEPS", replayed_from)
        settings = {"batch_size": 128, "block_users": 100, "decay_blocks": 1, "learning_rate": 0.002}
        model = demo_model("dropoutnet", "items", **settings).to(cuda)
        steps = model.train().stages()[0].epoch(1, torch.Generator(cuda).manual_seed(0))
        return [(step["loss"], step["loss"].item()) for step in steps], model.state_dict()

    (replays, weights), (steps, plain_weights) = trained(1), trained(math.inf)
    assert replays[4][0] is replays[5][0]  # one graph's output
    assert [value for _, value in replays] == pytest.approx([value for _, value in steps], rel=1e-4)
    torch.testing.assert_close(weights, plain_weights, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("hidden_size", [8, 32])
def test_heaters_loss_equals_the_plain_one(hidden_size):
    model, ids = moved_off_zero(demo_model("heater", hidden_size=hidden_size)), torch.arange(60) % 25
    users, factors, labels = model.user_factors[:60], model.target_factors[ids], (ids < 5).double()
    replaced = torch.arange(60)[:, None] % 3 == 0

    def plain():
        experts = model.experts(ids).tanh().view(60, 5, -1)
        mapped = (model.gate(ids).tanh()[:, :, None] * experts).sum(1).tanh()
        sides = (model.user_tower, users), (model.target_tower, torch.where(replaced, mapped, factors))
        left, right = (plain_tower(tower, first(inputs)) for (first, tower), inputs in sides)
        return ((left * right).sum(1) - labels).square().mean() + 1e-4 * (mapped - factors).square().sum()

    assert_same_loss_and_gradients(model, lambda: model.losses(users, ids, factors, labels, replaced)["loss"], plain)


@pytest.mark.parametrize("name", ["dropoutnet", "cb2cf", "heater", "gar", "cvar", "clcrec", "ccfcrec", "vbpr", "fm"])
def test_cold_targets_with_equal_content_get_equal_scores(name):
    data = demo_data("items")
    first, second = np.flatnonzero(~data.warm)[:2]
    order = np.arange(data.n_targets)
    order[second] = first
    content = replace(data.content, values=data.content.values[order], dense=data.content.dense[order])
    model = demo_model(name, "items", replace(data, content=content))
    model.solve(generator())
    run_epoch(model, -1)
    scores = user_by_target(model)
    torch.testing.assert_close(scores[:, first], scores[:, second])
    assert not torch.allclose(scores[:, first], scores[:, np.flatnonzero(~data.warm)[2]], atol=1e-9)


@pytest.mark.parametrize("name", ["dropoutnet", "cb2cf", "heater", "gar"])
def test_pretrained_factors_stay_frozen(name):
    model = demo_model(name)
    before = snapshot(model)
    run_epoch(model)
    assert changed(model, before)
    assert not changed(model, before) & {"user_factors", "target_factors"}


def test_cb2cf_recovers_a_linear_map_and_scores_warm_targets_by_their_factors():
    model = demo_model("cb2cf", "items", hidden_layers=0, learning_rate=0.05)
    true = torch.randn(12, 16, generator=generator())
    model.target_factors.copy_(content_of(model) @ true * model.warm[:, None])
    torch.testing.assert_close(
        user_by_target(model)[:, model.warm], model.user_factors @ model.target_factors[model.warm].T
    )
    stage = model.stages()[0]
    losses = [step["loss"] for number in range(80) for step in stage.epoch(number, generator(number))]
    assert losses[-1] < 1e-4 * losses[0]
    torch.testing.assert_close(model.network[0].weight, true, atol=0.02, rtol=0)


def test_heaters_mapper_is_bounded_and_vanishes_with_its_gate():
    model = demo_model("heater", "items")
    for parameter in model.parameters():
        parameter.data.normal_(std=5, generator=generator())
    assert 0.9 < model.mapped(model.target_ids).abs().max() <= 1
    assert model.inputs()[1].abs().max() == 1
    for parameter in model.gate.parameters():
        parameter.data.zero_()
    assert not model.mapped(model.target_ids).any()


def test_heater_ignores_a_cold_targets_factors():
    model = demo_model("heater")
    before = user_by_target(model)
    model.target_factors[~model.warm] = 3
    assert torch.equal(user_by_target(model)[:, ~model.warm], before[:, ~model.warm])


def test_heaters_similarity_is_a_sum_and_its_error_a_mean():
    model, ids = demo_model("heater"), torch.arange(10)
    batch = model.user_factors[ids], ids, model.target_factors[ids], (ids < 3).float(), (ids % 2 == 0)[:, None]
    once, twice = model.losses(*batch), model.losses(*(torch.cat([part, part]) for part in batch))
    torch.testing.assert_close([twice["error"], twice["similarity"]], [once["error"], 2 * once["similarity"]])


def test_gars_generator_loss_for_a_perfect_generator(monkeypatch):
    model, ids = demo_model("gar", similarity_weight=0.05), torch.arange(10)
    monkeypatch.setattr(model.forger, "forward", lambda targets, _=None: model.target_factors[targets])
    assert model.generator_loss(ids, ids, generator()).item() == pytest.approx(0.95 * math.log(2))


def test_each_of_gars_updates_leaves_the_other_network_alone():
    model, ids = demo_model("gar"), torch.arange(10)
    for_ranker, for_forger = model.stages()[0].optimizers
    before = snapshot(model)
    descend(for_ranker, {"loss": model.ranker_loss(ids, ids, ids + 10, generator())})
    assert changed(model, before) == {"ranker"}
    before = snapshot(model)
    descend(for_forger, {"loss": model.generator_loss(ids, ids, generator())})
    assert changed(model, before) == {"forger"}


def test_cvars_distance():
    assert wasserstein((torch.tensor(0.0), torch.tensor(1.0)), (torch.tensor(1.0), torch.tensor(3.0))) == 5
    assert wasserstein(*[(torch.ones(3), torch.ones(3))] * 2) == 0


def test_cvars_stages_train_separate_parts_and_a_cold_score_ignores_the_id():
    model, click_model = demo_model("cvar"), {"user_table", "target_table", "offset"}
    before = snapshot(model)
    run_epoch(model, 0)
    assert changed(model, before) == click_model
    before = snapshot(model)
    run_epoch(model, 1)
    assert changed(model, before) == {"id_encoder", "side_encoder", "decoder", "side_table"}
    scores = user_by_target(model)
    torch.testing.assert_close(
        scores[:, model.warm], model.predict(model.user_table[:, None], model.target_table[model.warm], model.offset)
    )
    model.target_table.data += 1
    assert torch.equal(user_by_target(model)[:, ~model.warm], scores[:, ~model.warm])


def clcrec_batch(model, rate=0.4):
    users, candidates = model.examples.draw(torch.arange(0, 300, 7), 16, generator())
    return users[:, 0], candidates, torch.rand(candidates.shape, generator=generator()) < rate


def test_clcrec_equals_its_formula():
    model = demo_model("clcrec", "items", temperature=2, norm_weight=0.1, content_weight=0.3).double()
    users, candidates, replaced = clcrec_batch(model)

    def plain():
        user, ids, encoded = model.user_table[users], model.target_table[candidates], model.encoder(candidates)
        cosines = functional.cosine_similarity(ids[:, :1], encoded, dim=2)
        products = (user[:, None] * torch.where(replaced[..., None], encoded, ids)).sum(2)
        content, ranking = (
            functional.cross_entropy(logits / 2, torch.zeros_like(users)) for logits in (cosines, products)
        )
        return 0.3 * content + 0.7 * ranking + 0.1 * (user.norm(dim=1).mean() + ids.norm(dim=2).mean()) / 2

    assert_same_loss_and_gradients(model, lambda: model.losses(users, candidates, replaced)["loss"], plain)


def test_clcrecs_terms():
    model = demo_model("clcrec", "items")
    before = model.losses(*clcrec_batch(model))["item_content"]
    for parameter in model.encoder[-1].parameters():
        parameter.data *= 7
    model.user_table.data.zero_()
    after = model.losses(*clcrec_batch(model))
    assert (after["item_content"].item(), after["user_item"].item()) == pytest.approx((before.item(), math.log(17)))


@pytest.mark.parametrize(
    ("settings", "idle"), [({"content_weight": 0}, "encoder"), ({"content_weight": 1, "norm_weight": 0}, "user_table")]
)
def test_clcrecs_weights_switch_parts_off(settings, idle):
    model = demo_model("clcrec", "items", **settings)
    model.losses(*clcrec_batch(model, rate=0))["loss"].backward()
    assert {name.split(".")[0] for name in gradients(model)} == {"encoder", "user_table", "target_table"} - {idle}


def ccfcrec_batch(model, negatives):
    model.solve(generator())
    candidates = torch.randint(200, (9, 3, 1 + negatives), generator=generator())
    candidates[:, 0, 0] = model.examples.targets[:9]
    return *model.examples.beside(torch.arange(9), model.rivals[:9, 1:]), candidates


@pytest.mark.parametrize(("side", "weighs"), [("others", False), ("targets", True)])
def test_ccfcrec_equals_its_formula(side, weighs):
    model = demo_model("ccfcrec", negatives_among=side, weigh_attributes=weighs).double()
    priors = torch.from_numpy(model.data.content.tfidf.toarray()).double() if weighs else content_of(model)
    users, targets, candidates = ccfcrec_batch(model, 8)

    def plain():
        logits = model.attribute_logit(model.attribute_table).T + priors[targets].log()
        content = model.network(logits.softmax(2) @ model.attribute_table)
        cosines = functional.cosine_similarity(content[:, :1, None], model.target_table[candidates], dim=3)
        terms = -(cosines / 0.1).log_softmax(2)[..., 0]
        scores = ((model.user_table[users] * own).sum(2) for own in (model.target_table[targets], content))
        assert (users.shape[1], targets.shape[1]) == ((2, 1) if side == "others" else (1, 2))
        ranking = sum(functional.softplus(own[:, 1] - own[:, 0]).sum() for own in scores)
        return 0.6 * (terms[:, 0].sum() + terms[:, 1:].mean(1).sum()) + 0.4 * ranking

    assert_same_loss_and_gradients(model, lambda: model.losses(users, targets, candidates)["loss"], plain)
    model.target_table.data.fill_(1)
    assert model.losses(*ccfcrec_batch(model, 40))["contrast"].item() == pytest.approx(9 * 2 * math.log(41))


def test_ccfcrecs_summary_of_one_attribute_and_of_none():
    model = demo_model("ccfcrec", data=training_data([[1, 1, 0], [0, 1, 0]], [[1, 1, 1], [0, 1, 0], [0, 0, 0]]))
    summary = model.summed_up(torch.arange(3))
    torch.testing.assert_close(summary[1:], torch.stack([model.attribute_table[1], torch.zeros(16)]))
    torch.testing.assert_close(model.summed_up(torch.tensor([0])), summary[:1])

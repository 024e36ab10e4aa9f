import math

import pytest
import torch
from helpers import assert_same_loss_and_gradients, demo_model, generator, run_epoch, sparse, training_data
from torch.nn import functional

from bench.blocks.bundle_graphs import Views
from bench.models.coheat import alignment_and_uniformity, uniformity
from bench.models.cvae import gaussian_kl
from bench.models.multicbr import perturb
from bench.study.contract import all_scores


def dense_layers(matrix, left, right, count):
    matrix = torch.tensor(matrix.toarray()).double()
    operator = matrix / (matrix.sum(1, keepdim=True).sqrt() + 1e-8) / (matrix.sum(0).sqrt() + 1e-8)
    layers = [(left, right)]
    for _ in range(count):
        layers.append((operator @ layers[-1][1], operator.T @ layers[-1][0]))
    return layers


def read_out(matrix, left, right, weights):
    layers = dense_layers(matrix, left, right, len(weights) - 1)
    return [
        sum(
            w * (functional.normalize(h[side]) if k else h[side])
            for k, (w, h) in enumerate(zip(weights, layers, strict=True))
        )
        for side in (0, 1)
    ]


def pool(matrix, vectors):
    matrix = torch.tensor(matrix.toarray()).double()
    return matrix @ vectors / (matrix.sum(1, keepdim=True) + 1e-8)


def plain_two_views(model):
    data, graphs, weights = model.data, model.graphs, [1] * (1 + model.config.layers)
    users, items = read_out(data.user_items, graphs.users, graphs.items, weights)
    return *read_out(data.pairs, graphs.users, graphs.bundles, weights), users, pool(data.content.values, items)


def nce(first, second, temperature):
    logits = functional.normalize(first) @ functional.normalize(second).T / temperature
    return (logits.logsumexp(1) - logits.diagonal()).mean()


def batch_of(model):
    users, bundles = model.examples.draw(torch.arange(0, 600, 3), 1, generator())
    assert len(users.unique()) < len(users)
    return users, bundles, users[:, 0], *bundles.T


CLOSE = {"atol": 1e-6, "rtol": 1e-5}  # the graphs' weights are float32


@pytest.mark.parametrize("layers", [1, 2])
def test_crosscbr_equals_its_formula_with_repeats_kept(layers):
    model = demo_model("crosscbr", layers=layers).double()
    users, bundles, u, b, negative = batch_of(model)

    def plain():
        ub, bb, ui, bi = plain_two_views(model)
        scores = ub @ bb.T + ui @ bi.T
        cross = (nce(ui[u], ub[u], 0.25) + nce(bi[b], bb[b], 0.25)) / 2
        return functional.softplus(scores[u, negative] - scores[u, b]).mean() + 0.04 * cross

    assert_same_loss_and_gradients(
        model, lambda: model.losses(users, bundles, model.graphs.drop())["loss"], plain, **CLOSE
    )


def test_crosscbr_leaves_a_cold_bundle_at_its_table_row():
    model = demo_model("crosscbr")
    shift = (model.graphs.two_views(1, model.graphs.drop())[1].history - model.graphs.bundles).norm(dim=1)
    assert not shift[~model.warm].any()
    torch.testing.assert_close(shift[model.warm], torch.ones(int(model.warm.sum())))


def test_coheat_equals_its_formula_with_repeats_kept():
    model = demo_model("coheat").double()
    model.heat(3)
    users, bundles, u, b, negative = batch_of(model)

    def both(first, second):
        first, second = functional.normalize(first), functional.normalize(second)
        i, j = torch.triu_indices(len(first), len(first), 1)
        spread = sum((-2 * (side[i] - side[j]).square().sum(1)).exp().mean().log() for side in (first, second))
        return (first - second).square().sum(1).mean() + spread / 2

    def plain():
        ub, bb, ui, bi = plain_two_views(model)
        gate = (torch.tensor(model.data.pairs.sum(axis=0)) / 10000 ** (3 / 12)).tanh()
        scores = gate * (ub @ bb.T) + (1 - gate) * (ui @ bi.T)
        return (
            functional.softplus(scores[u, negative] - scores[u, b]).mean()
            + 0.1 * (both(ui[u], ub[u]) + both(bi[b], bb[b])) / 2
        )

    assert_same_loss_and_gradients(
        model, lambda: model.losses(users, bundles, model.graphs.drop())["loss"], plain, **CLOSE
    )


def test_coheat_ignores_a_cold_bundles_table_row():
    model = demo_model("coheat")
    before = all_scores(model)
    model.graphs.bundles.data[~model.warm] += 5
    assert torch.equal(all_scores(model), before)


def test_coheats_gate_follows_popularity_and_the_schedule():
    model, ones = demo_model("coheat", epochs=100), Views(torch.ones(3, 1), torch.ones(3, 1))
    model.popularity[:3] = torch.tensor([0, 10, 50])
    gates = []
    for epoch in (50, 100):
        model.heat(epoch)
        gates.append(model.gated(ones, torch.arange(3))[:, 0].tolist())
    assert gates[0] == pytest.approx([0, 0.099668, math.tanh(0.5)], abs=1e-6)
    assert gates[1][1] == pytest.approx(math.tanh(10 / 10000))
    assert model.state_dict()["temperature"] == 10000
    assert model.stages()[0].patience is None


def test_alignment_and_uniformity_have_their_closed_forms():
    assert uniformity(torch.eye(2), torch.ones(2)) == pytest.approx(-4, abs=1e-4)
    turned = Views(torch.eye(2), torch.tensor([[0.6, 0.8], [-0.8, 0.6]]))
    assert alignment_and_uniformity(turned, torch.ones(2)) == pytest.approx(2 - 2 * 0.6 - 4, abs=1e-4)


@pytest.mark.parametrize(("name", "draws"), [("crosscbr", 1), ("coheat", 5)])
def test_edges_are_dropped_per_epoch_in_crosscbr_and_per_batch_in_coheat(name, draws, monkeypatch):
    model, calls = demo_model(name), []
    drop = model.graphs.drop
    monkeypatch.setattr(model.graphs, "drop", lambda *given: calls.append(given) or drop(*given))
    assert (len(run_epoch(model)), len(calls)) == (5, draws)


def test_multicbr_equals_its_formula_with_all_products_across_views():
    model = demo_model("multicbr").double()
    users, bundles, u, b, negative = batch_of(model)
    data, graphs = model.data, model.graphs

    def plain():
        history = read_out(data.pairs, graphs.users, graphs.bundles, (0.7, 0.2, 0.1))
        owning = read_out(data.user_items, graphs.users, graphs.items, (0.6, 0.2, 0.2))
        holding = read_out(data.content.values, graphs.bundles, graphs.items, (0.6, 0.1, 0.3))
        left = [0.35 * history[0], 0.15 * owning[0], 0.5 * pool(data.user_items, holding[1])]
        right = [0.35 * history[1], 0.15 * pool(data.content.values, owning[1]), 0.5 * holding[0]]
        scores = sum(one @ other.T for one in left for other in right)
        spread = nce(sum(left)[u], sum(left)[u], 0.23) + nce(sum(right)[b], sum(right)[b], 0.23)
        return functional.softplus(scores[u, negative] - scores[u, b]).mean() + 0.04 * spread / 2

    assert_same_loss_and_gradients(model, lambda: model.losses(users, bundles, None)["loss"], plain, **CLOSE)


def test_multicbrs_noise_has_its_length_and_flips_no_sign():
    vectors = torch.randn(50, 8, generator=generator())
    vectors[0] = 0
    moved = perturb(vectors, 0.2, generator(1))
    torch.testing.assert_close((moved - vectors).norm(dim=1)[1:], torch.full((49,), 0.2))
    assert torch.equal(moved.sign(), vectors.sign())


def test_cvaes_kl():
    assert gaussian_kl(torch.tensor([0.3, 0.9]), torch.tensor([0.3, 0.9])) == 0
    assert gaussian_kl(torch.tensor([1.0, 0]), torch.zeros(2)) == 0.5
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(1.0, math.exp(0.25)), normal(-2.0, math.exp(-0.5)))
    assert gaussian_kl(torch.tensor([1, 0.5]), torch.tensor([-2.0, -1])) == pytest.approx(expected)


@pytest.mark.parametrize("cells", [300 * 64, 1 << 19])
def test_cvaes_chunked_likelihood_equals_the_dense_one(monkeypatch, cells):
    monkeypatch.setattr("bench.blocks.decoder._CACHED_CELLS", cells)
    model = demo_model("cvae").double()
    users, bundles, inputs = model.pairs.owners[:300], model.pairs.columns[:300], []
    model.decoder_head.register_forward_hook(lambda *call: inputs.append(call[2].relu()))

    def plain():
        model.losses(users, bundles, generator())
        goal = model.bundles.take(bundles).dense(model.bundles.n_columns)
        return functional.binary_cross_entropy_with_logits(model.decoder(inputs[-1]), goal, reduction="sum") / 300

    assert_same_loss_and_gradients(model, lambda: model.losses(users, bundles, generator())["likelihood"], plain)


def test_cvae_scores_a_bundle_by_its_items_alone():
    data = training_data(
        [[1, 0, 0], [0, 1, 0]], [[1, 1, 0, 0], [0, 1, 1, 1], [1, 1, 0, 0]], user_items=sparse([[1, 0, 0, 1], [0] * 4])
    )
    model = demo_model("cvae", data=data)
    assert torch.equal(all_scores(model)[:, 0], all_scores(model)[:, 2])
    model.decoder.weight.data.zero_()
    assert all_scores(model).tolist() == [[1, 1.5, 1]] * 2
    assert model.losses(torch.arange(2), torch.arange(2), generator())["likelihood"].item() == pytest.approx(
        4 * math.log(2)
    )

"""ColdStack, and the blocks that compute its signals."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
import torch
from helpers import demo_data, demo_model, generator, random_binary, sparse, training_data
from scipy.sparse import csr_array

from bench.blocks.chains import Link, chain_rows, transposed
from bench.blocks.neighbours import exact_ridge, local_ridge, nearest
from bench.data.matrices import binary, column_counts, keep_columns
from bench.models.coldstack import ColdStackConfig, Ranker, TrainingLists, draw_negatives, draw_positives
from bench.models.registry import Registry
from bench.study.contract import all_scores


@pytest.mark.parametrize("density", [0.005, 0.5])
@pytest.mark.parametrize("dense", [(), (0,), (1,), (2,), (0, 1, 2)])
def test_rows_of_a_chain_are_those_of_its_product(density, dense):
    matrices = [random_binary(shape, density, seed) for seed, shape in enumerate([(300, 200), (200, 400), (400, 100)])]
    chain = tuple(Link(matrix.toarray() if place in dense else matrix) for place, matrix in enumerate(matrices))
    product, ids = reduce(np.matmul, [matrix.toarray() for matrix in matrices]), np.arange(5, 95)
    assert product[ids].any()
    np.testing.assert_allclose(chain_rows(chain, ids), product[ids], rtol=1e-6)
    np.testing.assert_allclose(chain_rows(transposed(chain), ids), product.T[ids], rtol=1e-6)


@pytest.mark.parametrize("local", [False, True])
def test_the_ridge_weights_solve_each_targets_own_system_without_itself(local):
    data = demo_data("items")
    content, warm_ids = data.content.tfidf, np.flatnonzero(data.warm)
    known, near = np.arange(len(warm_ids)) % 5 > 0, nearest(content, data.warm, 30)
    ridge = local_ridge(content, data.warm, near, 20) if local else exact_ridge(content, data.warm)
    found = csr_array(ridge.weights(known, 1.5)).toarray()
    cosines = (content @ content[data.warm].T).toarray()
    kernel = cosines**2 + 0.3 * cosines
    for target in range(20):
        used = known & (warm_ids != target)
        assert near.cosines[target].tolist() == pytest.approx(np.sort(cosines[target, warm_ids != target])[:-31:-1])
        if local:
            used &= np.isin(np.arange(len(used)), near.ids[target, :20]) & (cosines[target] > 0)
        exact = np.linalg.solve(kernel[data.warm][used][:, used] + 1.5 * np.eye(used.sum()), kernel[target, used])
        np.testing.assert_allclose(found[used, target], exact, atol=1e-5)
        assert not found[~used, target].any()


def all_features(signals):
    queries = torch.arange(signals.seen.shape[0])
    return signals.features(signals.raw(queries.numpy()), queries, None)


@pytest.mark.parametrize("rank", ["bundles", "users"])
@pytest.mark.parametrize("rebuilt", [False, True])
def test_other_pairs_in_place_of_the_hidden_ones_leave_the_signals_unchanged(rank, rebuilt):
    data = demo_data("bundles", rank)
    hidden = data.warm & (np.arange(data.n_targets) % 4 == 0)
    left, found = keep_columns(data.pairs, ~hidden), []
    for own in (data.pairs, keep_columns(random_binary(data.pairs.shape, 0.2), hidden)):
        pairs = binary(left + own)
        items = binary(pairs @ data.content.values) if rebuilt else data.user_items
        model = demo_model("coldstack", data=replace(data, pairs=pairs, user_items=items))
        found.append(all_features(model.signals(csr_array(left[:, data.warm]), model.targets.only_warm())))
    assert torch.equal(*found)


def test_rehearsals_hide_each_target_whole_once_and_a_like_share_of_the_other_pairs():
    model = demo_model("coldstack")
    times_cold = 0
    for left, hidden in model.rehearsals(generator()):
        assert (left + hidden != model.warm_pairs).nnz == 0
        cold = column_counts(left) == 0
        assert hidden[:, ~cold].nnz / model.warm_pairs[:, ~cold].nnz == pytest.approx(1 / 4, abs=0.04)
        times_cold += cold
    assert times_cold.min() == 1 == np.median(times_cold)


def test_with_one_signal_that_is_the_truth_the_ranker_finds_it():
    random = generator()
    features = torch.randn(200, 128, 6, generator=random)
    features[:, :16, 2] += 5
    features[..., -1] = features[..., -1] > 0
    ranker = Ranker(6, 8)
    ranker.fit(TrainingLists(features, torch.ones(200, 16), torch.zeros(200, 112)), ColdStackConfig(steps=100), random)
    fresh = torch.randn(6, 1000, generator=random)
    fresh[2, :20] += 5
    fresh[-1] = fresh[-1] > 0
    assert (ranker(fresh).topk(20).indices < 20).sum() >= 17


def test_drawn_negatives_estimate_the_sum_over_all_that_are_allowed():
    random = generator()
    allowed = (torch.rand(500, generator=random) < 0.8).float().expand(400, -1)
    values, kind = torch.rand(500, generator=random) ** 8, torch.arange(500) < 50
    shares = torch.stack([0.65 * kind, 0.35 * ~kind])
    drawn, log_counts = draw_negatives(allowed, values.sqrt().expand(400, -1), shares, random)
    assert allowed.gather(1, drawn).all()
    assert kind[drawn].float().mean() == pytest.approx(0.65, abs=0.01)
    assert (values[drawn] * log_counts.exp()).sum(1).mean() == pytest.approx((allowed[0] @ values).item(), rel=0.02)


def test_a_querys_positives_are_distinct_and_weigh_one_in_all():
    hidden = sparse(np.arange(50) < np.array([[1], [16], [50]]))
    columns, weights = draw_positives(hidden, generator())
    assert [len(own[used > 0].unique()) for own, used in zip(columns, weights, strict=True)] == [1, 16, 16]
    assert (columns.amax(1) < torch.tensor([1, 16, 50])).all()
    assert weights.sum(1).tolist() == [1, 1, 1]


@pytest.mark.parametrize("rank", ["items", "users"])
def test_a_cold_targets_content_changes_no_other_score(rank):
    data = demo_data("items", rank)
    target = np.flatnonzero(~data.warm)[0]
    ids = np.where(np.arange(data.n_targets) == target, np.flatnonzero(~data.warm)[1], np.arange(data.n_targets))
    content = replace(data.content, **{key: getattr(data.content, key)[ids] for key in ("values", "tfidf", "dense")})
    models = [demo_model("coldstack", "items", one) for one in (data, replace(data, content=content))]
    for model in models:
        model.solve(generator())
    before, after = (all_scores(model).T if rank == "items" else all_scores(model) for model in models)
    torch.testing.assert_close(after, before[ids], atol=1e-4, rtol=1e-4)
    assert not torch.allclose(after[target], before[target])


def test_it_does_not_push_warm_targets_down():
    """Shifting all warm scores either way lists the hidden pairs of a rehearsal no better."""
    model = demo_model("coldstack", steps=200, lists=600, popularity_discount=0)
    model.solve(generator())
    left, hidden = next(model.rehearsals(generator(1)))
    signals = model.signals(left, model.targets.only_warm())
    with torch.no_grad():
        scores = model.ranker(all_features(signals).flatten(1)).view(left.shape) - 1e9 * torch.tensor(left.toarray())
    tops = [(scores + shift * torch.tensor(signals.warm)).topk(10).indices for shift in (-3, 0, 3)]
    down, kept, up = (torch.tensor(hidden.toarray()).gather(1, top).sum() for top in tops)
    assert kept > max(down, up)
    assert 0.1 < signals.warm[tops[1]].mean() < 0.9


def test_a_cold_users_friends_are_a_signal():
    friends = random_binary((30, 30), 0.2).toarray()
    data = training_data(keep_columns(random_binary((20, 30), 0.3, 1), np.arange(30) < 25), friends, "items")
    models = [
        demo_model("coldstack", "items", replace(data, content=replace(data.content, kind=kind)))
        for kind in ("words", "friends")
    ]
    assert [len(all_features(model.final_signals)) for model in models] == [27, 28]
    raw = models[1].final_signals.raw(np.arange(25, 30))[5]
    assert np.array_equal(raw > 0, friends[25:, :25] @ data.pairs.toarray().T[:25] > 0)
    friends[29] = 1
    other = replace(data, content=replace(data.content, kind="friends", values=sparse(friends)))
    assert torch.equal(demo_model("coldstack", "items", other).final_signals.raw(np.arange(25, 29))[5], raw[:4])


def test_each_ablation_drops_inputs_of_its_own():
    entries = [entry for entry in Registry().entries.values() if entry.parent and entry.parent.name == "coldstack"]
    whole = len(demo_model("coldstack").ranker.mean)
    assert sum(whole - len(all_features(demo_model(entry.name).final_signals)) for entry in entries) == whole - 1

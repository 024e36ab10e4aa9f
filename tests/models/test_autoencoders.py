"""MARec and FEASE, against their full forms over all targets."""

import numpy as np
import pytest
import torch
from helpers import demo_model, generator, random_binary, sparse, training_data
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import MinMaxScaler

from bench.blocks import ease
from bench.errors import BenchError
from bench.models.marec import min_max_scaled
from bench.study.contract import all_scores

COLD = 5


@pytest.fixture(params=[(users, rank) for users in (12, 60) for rank in ("items", "users")])
def data(request):
    """With fewer users than warm targets, and with more."""
    users, rank = request.param
    pairs = random_binary((users, 30), 0.4).toarray()
    pairs[0], pairs[:, -COLD:] = 1, 0
    return training_data(pairs, random_binary((30, 9), 0.4, 1).toarray(), "items", rank=rank)


def scores(name, data, **settings):
    """(users, targets)"""
    model = demo_model(name, "items", data, **settings)
    model.solve(generator())
    return (all_scores(model, 7) if data.ranks_targets else all_scores(model, 7).T).numpy()


def with_zero_diagonal(system, right):
    inverse = np.linalg.inv(system)
    free = inverse @ right
    weights = free - inverse * (np.diag(free) / np.diag(inverse))
    assert np.abs(np.diag(weights)).max() < 1e-9
    return weights


def parts(data):
    pairs = data.pairs.toarray().astype(float)
    return pairs, pairs.T @ pairs, data.content.tfidf.toarray().astype(float), np.eye(data.n_targets)


def test_fease_is_its_full_form(data):
    pairs, gram, content, eye = parts(data)
    weights = with_zero_diagonal(gram + (3 + 2) * eye, gram + 2 * content @ content.T)
    np.testing.assert_allclose(scores("fease", data, l2=3, prior_weight=2), pairs @ weights, atol=2e-5)


def test_marec_is_its_full_form(data):
    pairs, gram, content, eye = parts(data)
    content = MinMaxScaler().fit(content[data.warm]).transform(content)
    lengths = np.linalg.norm(content, axis=1)
    similar = content @ content.T / (np.outer(lengths, lengths) + 4) * (1 - eye)
    x, y = (pairs @ similar)[:, data.warm].reshape(-1, 1), pairs[:, data.warm].ravel()
    [slope] = LinearRegression().fit(x, y, np.where(y, 1, 0.1)).coef_
    aligned = slope * gram @ similar * (6 * ~data.warm)
    weights = with_zero_diagonal(gram + 3 * eye + aligned, gram + 0.5 * aligned)
    found = scores("marec", data, l2=3, shrinkage=4, scale_columns=True, cold_weight=6 * 0.5)
    np.testing.assert_allclose(found, pairs @ weights, atol=1e-4)


@pytest.mark.parametrize(("name", "key"), [("marec", "cold_weight"), ("fease", "prior_weight")])
def test_without_content_each_is_ease_and_gives_cold_targets_nothing(data, name, key):
    pairs, gram, _, eye = parts(data)
    found = scores(name, data, l2=3, **{key: 0})
    np.testing.assert_allclose(found, pairs @ with_zero_diagonal(gram + 3 * eye, gram), atol=2e-5)
    assert not found[:, -COLD:].any()


def test_marecs_weight_scales_cold_scores_alone(data):
    once, twice = (scores("marec", data, cold_weight=weight) for weight in (1, 2))
    np.testing.assert_allclose(twice, once * np.where(data.warm, 1, 2), atol=1e-6)


def test_columns_with_negative_values_are_scaled_by_their_warm_range():
    scaled = min_max_scaled(sparse([[-1, 0, 2], [3, 0, 2], [0, 4, 2], [7, 2, 3]]), np.array([True, True, True, False]))
    assert scaled.toarray().tolist() == [[0, 0, 0], [1, 0, 0], [0.25, 1, 0], [2, 0.5, 1]]


def test_a_matrix_too_large_to_invert_is_refused(monkeypatch):
    monkeypatch.setattr(ease, "LARGEST_SIDE", 10)
    assert ease.Inverse(random_binary((10, 50), 0.3), 1).rows(torch.arange(2)).shape == (2, 50)
    with pytest.raises(BenchError, match=r"at most 10 users.*11 and 50"):
        ease.Inverse(random_binary((11, 50), 0.3), 1)

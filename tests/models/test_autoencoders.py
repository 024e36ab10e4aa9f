"""EASE, MARec and FEASE, against their full forms over all targets."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import demo_data, demo_model, generator, random_binary, sparse, training_data
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.preprocessing import MinMaxScaler

from bench.blocks import ease
from bench.errors import BenchError
from bench.importer.readers.encoding import build_content
from bench.models.marec import MARec, min_max_scaled
from bench.study.contract import all_scores
from bench.tuning.space import Between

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


def test_ease_is_a_ridge_regression_of_each_target_on_the_others(data):
    pairs, found = parts(data)[0], scores("ease", data, l2=3)
    for target in range(data.n_targets):
        others = np.delete(pairs, target, 1)
        expected = Ridge(3, fit_intercept=False).fit(others, pairs[:, target]).predict(others)
        np.testing.assert_allclose(found[:, target], expected, atol=2e-5)
    assert not found[:, -COLD:].any()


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


@pytest.mark.parametrize("scale_columns", [False, True])
def test_marec_with_the_collective_term_is_its_full_form_with_one_cold_target_at_a_time(data, scale_columns):
    vectors = np.random.default_rng(0).normal(size=(data.n_targets, 9))  # some cosines are negative
    data = replace(data, content=build_content("vectors", sparse(vectors), 8))
    pairs, gram, unit, eye = parts(data)
    content = MinMaxScaler().fit(unit[data.warm]).transform(unit) if scale_columns else unit
    lengths = np.linalg.norm(content, axis=1)
    cosines = content @ content.T / (np.outer(lengths, lengths) + 4) * (1 - eye)
    similar = cosines * np.abs(cosines)
    x, y = (pairs @ similar)[:, data.warm].reshape(-1, 1), pairs[:, data.warm].ravel()
    [slope] = LinearRegression().fit(x, y, np.where(y, 1, 0.1)).coef_
    right = gram + 6 * unit @ unit.T + slope * gram @ similar * (5 * ~data.warm)
    settings = {"l2": 3, "collective_ratio": 2, "exponent": 2, "shrinkage": 4, "cold_weight": 5}
    found, warm = scores("marec", data, scale_columns=scale_columns, **settings), np.flatnonzero(data.warm)
    for kept, checked in [(warm, slice(None)), *(([*warm, cold], -1) for cold in np.flatnonzero(~data.warm))]:
        own = right[np.ix_(kept, kept)]
        expected = pairs[:, kept] @ with_zero_diagonal(own + 3 * np.eye(len(kept)), own)
        np.testing.assert_allclose(found[:, kept][:, checked], expected[:, checked], atol=1e-4)


def share_reordered(key, values, **others):
    """The share of places among each user's five best cold targets that differ between two values of a setting."""
    data = demo_data("items", "items")
    first, second = (scores("marec", data, **others | {key: value})[:, ~data.warm].argsort(1) for value in values)
    return (first != second)[:, -5:].mean()


@pytest.mark.parametrize("scale_columns", [False, True])
@pytest.mark.parametrize("key", MARec.space)
def test_each_setting_that_marec_searches_reorders_the_cold_targets(key, scale_columns):
    values = MARec.space[key]
    ends = (values.low, values.high) if isinstance(values, Between) else values
    assert share_reordered(key, ends, scale_columns=scale_columns, collective_ratio=0.01) > 0.02


def test_marecs_shrinkage_acts_only_on_scaled_columns():
    plain, scaled = (share_reordered("shrinkage", (0, 300), scale_columns=own) for own in (False, True))
    assert plain < 0.002 < 0.02 < scaled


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
    with pytest.raises(BenchError, match=r"at most 10 users and features together.*12 and 50"):
        ease.Inverse(random_binary((10, 50), 0.3), 1, random_binary((50, 2), 0.3))

"""ALDI, GoRec, LightFM and EpicCBR."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import demo_data, demo_model, generator, random_binary, run_epoch, sparse, training_data
from torch.nn import functional

from bench.models.aldi import identification, taught
from bench.models.epiccbr import jaccard, mine_relations, popularity_weights
from bench.models.gorec import divergence, uniformity
from bench.models.lightfm import warp_weights
from bench.study.contract import all_scores


def test_aldi_scores_warm_targets_as_its_teacher_and_cold_ones_through_both_towers():
    model = demo_model("aldi").eval()
    scores, warm = all_scores(model), model.warm
    torch.testing.assert_close(scores[:, warm], model.user_factors @ model.target_factors[warm].T)
    students = model.user_tower(model.user_factors) @ model.target_tower(model.target_ids[~warm]).T
    torch.testing.assert_close(scores[:, ~warm], students.detach(), atol=1e-9, rtol=1e-4)


def test_a_student_that_agrees_with_the_teacher_learns_nothing():
    student = torch.tensor([-2.0, 0.3, 1.0], requires_grad=True)
    taught(student, torch.tensor([-2.0, 0.3, 3.0])).sum().backward()
    assert student.grad.tolist() == pytest.approx([0, 0, 1 / (1 + math.exp(-1)) - 1 / (1 + math.exp(-3))], abs=1e-6)


def test_identification_by_hand():
    assert identification(torch.tensor([[[1.0, 2], [0, 1]], [[2, 0], [0, 2]]])).tolist() == [2, 0]


def test_without_distillation_the_teachers_targets_do_not_matter():
    def moves(**settings):
        model = demo_model("aldi", **settings)
        triples = model.draw(torch.arange(50), generator())
        before = model.losses(*triples)["loss"]
        model.target_factors.mul_(2)
        return model.losses(*triples)["loss"] != before

    off = {"ranking_weight": 0, "identification_weight": 0, "rating_weight": 0}
    assert not moves(**off)
    assert all(moves(**off | {key: 1}) for key in off)


def test_aldis_trust_grows_with_a_targets_users():
    data = training_data([[1, 1, 1, 1, 0]] + [[1, 0, 0, 0, 0]] * 9)
    trust = demo_model("aldi", data=data, weigh_teaching=True).trust
    assert trust.tolist() == pytest.approx([math.tanh(4), *[math.tanh(4 * 0.25 * 5 / 10)] * 3, 0])


def test_aldi_draws_users_uniformly_only_where_targets_are_listed():
    pairs = [[1] * 9, [1] + [0] * 8]
    for rank, share in (("bundles", 0.5), ("users", 0.1)):
        model = demo_model("aldi", data=training_data(pairs, rank=rank))
        users, _ = model.draw(torch.arange(10).repeat(200), generator())
        assert users.float().mean() == pytest.approx(share, abs=0.04)


def test_gorecs_terms_by_hand():
    assert uniformity(torch.ones(3, 4)) == pytest.approx(0, abs=1e-6)
    assert uniformity(torch.tensor([[2.0, 0], [-1, 0]])) == pytest.approx(-8)
    sample = torch.randn(5, 4, generator=generator())
    assert divergence(sample, sample) == 0
    expected = (0.5 * math.log(0.5 / 0.75) + 0.5 * math.log(0.5 / 0.25)) / 2
    assert divergence(torch.tensor([[math.log(3), 0]]), torch.zeros(1, 2)) == pytest.approx(expected)


def test_gorec_decodes_the_mean_warm_factors_of_the_nearest_cluster_and_ignores_cold_rows():
    model, other = demo_model("gorec").eval(), demo_model("gorec").eval()
    other.target_factors[~other.warm] = 100
    for one in (model, other):
        one.solve(generator())
    assert torch.equal(all_scores(model), all_scores(other))
    clusters = model.clusters(model.target_ids)
    assert torch.equal(clusters, torch.cdist(model.content, model.centres).argmin(1))
    members = model.warm & (clusters == clusters[0])
    torch.testing.assert_close(model.cluster_factors[clusters[0]], model.target_factors[members].mean(0))


def test_warps_weight_by_hand():
    assert warp_weights(101, torch.tensor([1, 3, 200])).tolist() == pytest.approx([math.log(100), math.log(33), 0])
    assert warp_weights(10**6, torch.tensor([1])).item() == 10


def lightfm_with_biases(biases):
    """One user who has targets 0 and 1, and a second who keeps the rest warm. A score is the target's bias."""
    model = demo_model("lightfm", data=training_data([[1, 1, 0, 0, 0], [0, 0, 1, 1, 1]], np.eye(5)))
    model.features.data.zero_()[:, -1] = torch.tensor(biases)
    return model


def test_warp_takes_the_first_rival_within_the_margin_and_counts_a_positive_as_a_try():
    model = lightfm_with_biases([2.0, 9, 0.5, 1.5, 3])
    loss = model.losses(torch.tensor([0]), torch.tensor([[1, 3, 4, 2]]))["loss"]
    assert loss.item() == pytest.approx(math.log(4 // 2) * (1 - 2 + 1.5))


def test_a_pair_that_leads_by_the_margin_changes_nothing():
    model = lightfm_with_biases([2.0, 9, 0.5, 0.9, 0])
    model.losses(torch.tensor([0]), torch.tensor([[1, 2, 3, 4]]))["loss"].backward()
    assert not any(parameter.grad.any() for parameter in model.parameters())


def test_lightfm_is_linear_in_content_and_learns_activity_only_where_users_are_listed():
    for rank in ("items", "users"):
        model = demo_model("lightfm", "items", demo_data("items", rank))
        run_epoch(model)
        users, features = model.users.detach(), model.features.detach()
        linear = (users[:, :-1] @ features[:, :-1].T + features[:, -1]) @ torch.tensor(
            model.data.content.tfidf.toarray()
        ).T
        scores = all_scores(model) if rank == "items" else all_scores(model).T
        torch.testing.assert_close(scores, linear + users[:, -1:])
        if rank == "users":
            assert np.corrcoef(users[:, -1], model.data.pairs.sum(axis=1))[0, 1] > 0.5
        else:
            assert users[:, -1].abs().max() < 1e-6


@torch.no_grad()
def test_epiccbrs_score_is_that_of_its_halves_under_squared_weights():
    model = demo_model("epiccbr", warm_share=0.3)
    warm, cold = (users @ bundles.T for users, bundles in (model.fused(), model.cold_half()))
    torch.testing.assert_close(all_scores(model), 0.3**2 * warm + 0.7**2 * cold)


def test_without_its_warm_half_bundles_with_equal_items_score_alike():
    owned = sparse([[1, 1, 0], [0, 1, 1]])
    data = training_data([[1, 0, 0], [0, 1, 0]], [[1, 1, 0], [0, 1, 1], [1, 1, 0]], user_items=owned)
    alike = [torch.equal(*all_scores(demo_model("epiccbr", data=data, warm_share=k)).T[[0, 2]]) for k in (0, 0.1)]
    assert alike == [True, False]


def test_popularity_stays_up_to_five_and_then_goes_by_quintiles():
    counts = np.array([0, 0, 3, 5, 10, 20, 30, 40, 50, 60])
    owned = sparse(np.arange(60)[:, None] < counts)
    pairs = np.zeros((60, 2))
    pairs[:4, 0] = 1
    # The warm bundle holds item 1. The cold one, with item 0, has no training pair to add.
    data = replace(training_data(pairs, np.eye(10)[[1, 0]]), user_items=owned)
    assert popularity_weights(data) == pytest.approx([2, 1, 3, 5, 5 + 1 / 3, 6, 7, 8, 9, 10])


def test_relations_follow_the_percentiles_of_both_similarities():
    matrices, items = (random_binary((40, 30), 0.2), random_binary((25, 30), 0.15, 1)), np.arange(30)
    y, z = (jaccard(matrix, items).toarray() for matrix in matrices)
    first, second = matrices[0].toarray().T[[3, 7]]
    assert y[3, 7] == pytest.approx((first * second).sum() / np.maximum(first, second).sum())
    (y5, y20, y95), (z5, z20, z95) = (np.percentile(j[j > 0], [5, 20, 95], method="lower") for j in (y, z))
    expected = (y >= y95) & (z <= z20), (z >= z95) & (y <= y20), (y + z > 0) & (y <= y5) & (z <= z5)
    for found, wanted in zip(mine_relations(*matrices), expected, strict=True):
        assert wanted.any()
        assert np.array_equal(found.toarray(), wanted)


def test_the_contrast_of_items_leaves_out_those_without_enough_opponents():
    model = demo_model("epiccbr")
    partners, opponents = np.zeros((2, 3, len(model.cold_items)))
    partners[0, [5, 6]] = opponents[0, [7, 8]] = partners[1, [5, 6]] = opponents[1, 7] = opponents[2, 7] = 1
    model.partners, model.opponents = (type(model.partners)(sparse(links)) for links in (partners, opponents))
    logits = functional.cosine_similarity(model.cold_items[:1], model.cold_items[5:9]) / 0.23
    torch.testing.assert_close(model.item_contrast(torch.arange(3), generator()), -logits.log_softmax(0)[:2].mean())

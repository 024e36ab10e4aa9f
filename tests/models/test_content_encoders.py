"""SEMCo and Content ELSA."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import assert_same_loss_and_gradients, demo_data, demo_model, generator, random_binary, run_epoch
from torch import nn

from bench.blocks.sparse import Sparse
from bench.blocks.tensors import unit
from bench.models.elsa import reconstruction_loss
from bench.models.semco import plain_loss, sparsemax, sparsemax_loss
from bench.study.contract import all_scores


def sorted_sparsemax(values):
    """As in Martins and Astudillo (2016)."""
    ordered = values.sort(1, descending=True).values
    sums = ordered.cumsum(1)
    count = (1 + torch.arange(1, values.shape[1] + 1) * ordered > sums).sum(1, keepdim=True)
    return (values - (sums.gather(1, count - 1) - 1) / count).relu()


def test_sparsemax_by_hand_and_by_sorting():
    assert sparsemax(torch.tensor([[1, 0.5, -1]])).tolist() == [[0.75, 0.25, 0]]
    for scale in (1e-3, 0.1, 10):
        values = scale * torch.randn(20, 300, generator=generator())
        torch.testing.assert_close(sparsemax(values), sorted_sparsemax(values))


def loss_of_distinct_pairs(cosines, temperature):
    return sparsemax_loss(cosines, torch.arange(len(cosines)), torch.arange(len(cosines)), temperature)


@pytest.mark.parametrize("loss", [plain_loss, loss_of_distinct_pairs])
def test_semcos_loss_by_hand(loss):
    assert loss(torch.full((5, 5), 0.3), 12.0) == pytest.approx((1 - 1 / 5) / 2)
    assert loss(torch.eye(2), 2.0) == pytest.approx(0.046875)


@pytest.mark.parametrize("temperature", [0.5, 4.0, 12.0])
def test_semcos_fast_loss_is_the_plain_one_where_users_and_targets_repeat(temperature):
    held = nn.ParameterDict({"cosines": 2 * torch.rand(150, 90, generator=generator(), dtype=torch.float64) - 1})
    pairs = torch.rand(150, 90, generator=generator()) < 0.02
    pairs[torch.arange(150), torch.arange(150) % 90] = True
    users, targets = pairs.nonzero().T
    assert_same_loss_and_gradients(
        held,
        lambda: 3 * sparsemax_loss(held["cosines"], users, targets, temperature),
        lambda: 3 * plain_loss(held["cosines"][users][:, targets], temperature),
    )


def test_semcos_step_is_the_plain_loss_of_each_pairs_user_against_every_pairs_target():
    model, batch = demo_model("semco").double(), torch.arange(0, 600, 2)
    pairs = torch.from_numpy(model.data.pairs[:, model.data.warm].toarray()).double()
    users, targets = pairs.nonzero()[batch].T

    def plain():
        vectors = unit(model.encoder.of_warm())
        return plain_loss(unit(pairs @ vectors)[users] @ vectors[targets].T, model.config.temperature)

    assert_same_loss_and_gradients(model, lambda: model.losses(batch, 0)["loss"], plain)


def test_a_user_of_semco_is_the_unit_mean_of_their_targets_and_is_scaled_by_activity_where_users_are_listed():
    by_user, by_target = (demo_model("semco", data=demo_data("bundles", rank)) for rank in ("bundles", "users"))
    pairs, targets = torch.from_numpy(by_user.data.pairs.toarray()), unit(by_user.encoder.of_all()).detach()
    torch.testing.assert_close(all_scores(by_user), unit(pairs @ targets) @ targets.T)
    torch.testing.assert_close(all_scores(by_target).T, all_scores(by_user) * pairs.sum(1, keepdim=True).sqrt())


def test_the_encoder_scores_warm_targets_as_it_trains_them_whatever_the_cold_content():
    data = demo_data("items")
    tfidf = data.content.tfidf.multiply(np.where(data.warm, 1, 9)[:, None]).tocsr()
    model, other = (
        demo_model("semco", "items", one) for one in (data, replace(data, content=replace(data.content, tfidf=tfidf)))
    )
    torch.testing.assert_close(other.encoder.of_all()[model.warm], model.encoder.of_warm())


def test_semcos_rate_falls_along_a_cosine():
    model = demo_model("semco", epochs=4, batch_size=10**6)
    [stage], rates = model.stages(), []
    for number in range(1, 5):
        list(stage.epoch(number, generator()))
        rates.append(stage.optimizers[0].param_groups[0]["lr"])
    assert rates == pytest.approx([1e-3, 0.853553e-3, 0.5e-3, 0.146447e-3], rel=1e-5)


def test_a_sparse_code_has_unit_length_and_ever_fewer_coordinates():
    model, outputs = demo_model("semco-sparse", nonzeros=4), torch.randn(9, 64, generator=generator())
    for progress, count in [(0, 64), (0.25, 16), (0.5, 4), (1, 4)]:
        codes = model.codes(outputs, progress)
        assert codes.count_nonzero(1).tolist() == [count] * 9
        torch.testing.assert_close(codes, unit(outputs * (outputs.abs() >= outputs.abs().topk(count).values[:, -1:])))


def test_sparse_semco_that_keeps_every_coordinate_is_semco():
    models = demo_model("semco"), demo_model("semco-sparse", nonzeros=48)
    for model in models:
        run_epoch(model)
    assert torch.equal(*map(all_scores, models))


def test_with_sharpening_the_sign_of_the_outputs_changes_no_score():
    model, outputs = demo_model("semco-sparse", nonzeros=4, sharpening=2.0), torch.randn(9, 16, generator=generator())
    codes, negated = model.codes(outputs), model.codes(-outputs)
    torch.testing.assert_close(negated, codes.roll(16, 1))
    assert codes.min() == 0


def test_elsas_loss_is_the_squared_error_of_unit_rows():
    matrix = random_binary((12, 30), 0.2)
    matrix = matrix[np.diff(matrix.indptr) > 0]
    held, owned = nn.ParameterDict({"a": torch.randn(30, 5, generator=generator())}), torch.tensor(matrix.toarray())

    def plain():
        vectors = unit(held["a"])
        return (unit((owned @ vectors @ vectors.T - owned).relu()) - unit(owned)).square().mean()

    taken = Sparse(matrix).take(torch.arange(len(owned)))
    assert_same_loss_and_gradients(held, lambda: reconstruction_loss(taken, unit(held["a"])), plain)
    # Orthonormal vectors predict nothing, so only the unit rows' own squares are left.
    assert reconstruction_loss(taken, torch.eye(30)) == pytest.approx(1 / 30)


def test_scaling_elsas_encoder_changes_nothing():
    model = demo_model("elsa")
    before = all_scores(model)
    for parameter in model.encoder.output.parameters():
        parameter.data *= 7
    torch.testing.assert_close(all_scores(model), before)


def test_elsa_on_the_content_itself_is_knn_with_all_neighbours(monkeypatch):
    model, knn = demo_model("elsa"), demo_model("knn", exponent=1)
    monkeypatch.setattr(model.encoder, "of_all", lambda: torch.from_numpy(model.data.content.tfidf.toarray()))
    torch.testing.assert_close(all_scores(model)[:, ~model.warm], all_scores(knn)[:, ~model.warm])


def test_elsa_predicts_its_users_own_targets_and_others_up_to_the_limit(monkeypatch):
    model, users, seen = demo_model("elsa", columns=60), torch.arange(3), []
    monkeypatch.setattr("bench.models.elsa.reconstruction_loss", lambda *given: seen.extend(given))
    model.losses(users, generator())
    (owned, vectors), every = seen, unit(model.encoder.of_warm())
    assert len(vectors) == 60 < len(every)
    torch.testing.assert_close(owned.times(vectors), model.pairs.take(users).times(every))

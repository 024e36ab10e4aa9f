from dataclasses import replace

import pytest
import torch
from helpers import assert_same_loss_and_gradients, demo_model, generator, gradients, random_binary
from torch.nn import functional

from bench.blocks.sparse import Sparse
from bench.models.jtcn import route, squash
from bench.study.contract import all_scores


def plain_route(entries, logits, bilinear, rounds):
    """Equations 1 to 4 for one history."""
    mapped = entries @ bilinear.T
    for _ in range(rounds):
        sums = logits.softmax(1).T @ mapped
        length = sums.norm(dim=1, keepdim=True)
        capsules = length**2 / (1 + length**2) * sums / length
        logits = logits + mapped @ capsules.T
    return capsules


def test_squash_keeps_the_direction_below_length_one_and_has_a_gradient_at_zero():
    vectors = torch.tensor([[3.0, 4], [0.03, -0.04], [0, 0]], requires_grad=True)
    squashed = squash(vectors)
    torch.testing.assert_close(
        squashed[:2], torch.tensor([[0.6, 0.8], [0.6, -0.8]]) * torch.tensor([[25 / 26], [0.0025 / 1.0025]])
    )
    assert torch.autograd.grad(squashed.sum(), vectors)[0].isfinite().all()


def test_routing_depends_on_neither_the_order_of_a_history_nor_the_batch():
    histories, rng = Sparse(random_binary((5, 40), 0.4)), generator()
    table, logits, bilinear = (torch.randn(shape, generator=rng).double() for shape in ((40, 6), (40, 3), (6, 6)))

    def capsules(targets, flip=False):
        history = histories.take(torch.tensor(targets))
        users = history.columns.flip(0) if flip else history.columns
        found, couplings = route(table[users], history, logits[users], bilinear / 9, 3)
        torch.testing.assert_close(couplings.sum(1), torch.ones(len(users)).double())
        return found

    torch.testing.assert_close(capsules([4, 2, 0])[1:2], capsules([2]))
    torch.testing.assert_close(capsules([2], flip=True), capsules([2]))


def test_one_pass_per_target_equals_a_loop_over_its_pairs():
    model = demo_model("jtcn", "items", dropout=0).double()
    targets = model.warm_ids[:6]
    history = model.histories.take(targets)

    def plain():
        logits, losses = torch.randn(len(history.columns), 5, generator=generator()).double(), []
        for owner, user in zip(history.owners, history.columns, strict=True):
            own, target = history.owners == owner, targets[owner][None]
            capsules = plain_route(model.user_table[history.columns[own]], logits[own], model.bilinear, 3)
            preference = model.attention(capsules).softmax(0).T @ capsules
            fused = model.fusion(torch.cat([model.content_net(target).relu(), preference], 1)).relu()
            mimic = (preference - model.preference_net(target).relu()).square().sum()
            losses.append(functional.cross_entropy(fused @ model.user_table.T, user[None]) + mimic / 2)
        return torch.stack(losses).mean()

    assert history.starts.diff().max() > 8
    assert_same_loss_and_gradients(model, lambda: model.losses(targets, generator())["loss"], plain)


def test_a_score_depends_on_content_alone():
    model = demo_model("jtcn", "items")
    other = demo_model("jtcn", "items", replace(model.data, pairs=random_binary(model.data.pairs.shape, 0.05)))
    assert torch.equal(all_scores(model), all_scores(other))


def test_bundles_are_scored_by_their_log_probabilities_over_users():
    torch.testing.assert_close(all_scores(demo_model("jtcn")).logsumexp(0), torch.zeros(200), atol=1e-5, rtol=0)


@pytest.mark.parametrize(
    ("name", "gone"),
    [
        ("jtcn-no-mimic", {"preference_net"}),
        ("jtcn-no-capsules", {"bilinear", "attention"}),
        ("jtcn-content-only", {"preference_net", "bilinear", "attention"}),
    ],
)
def test_each_ablation_removes_its_part(name, gone):
    moved = []
    for model in (demo_model("jtcn", "items"), demo_model(name, "items")):
        model.losses(model.warm_ids, generator())["loss"].backward()
        moved.append({key.split(".")[0] for key in gradients(model)})
    assert moved[0] - moved[1] == gone


@pytest.mark.parametrize("stop", [False, True])
def test_the_mimic_gradient_can_be_kept_from_the_preference(stop):
    model = demo_model("jtcn", "items", stop_mimic_gradient=stop)
    model.losses(model.warm_ids, generator())["mimic"].backward()
    assert ("user_table" in gradients(model)) != stop

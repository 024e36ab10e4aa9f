import math

import numpy as np
import pytest
import torch
from helpers import generator, random_binary, sparse, training_data
from torch.nn import functional

from bench.blocks.diffusion import Schedule, encoded_noise
from bench.blocks.graph import Graph
from bench.blocks.losses import click, contrast
from bench.blocks.sampling import Examples, Negatives, batches, positives
from bench.blocks.solvers import solve_shifted
from bench.blocks.sparse import Sparse, sampled_dots
from bench.blocks.tensors import tanh, unit
from bench.features.scaling import standardise


def leaf(*shape, seed=0):
    return torch.randn(shape, dtype=torch.float64, generator=generator(seed), requires_grad=True)


def assert_agree(fast, plain, *inputs):
    weights = leaf(*plain.shape, seed=9).detach()
    torch.testing.assert_close(fast, plain)
    torch.testing.assert_close(*(torch.autograd.grad((out * weights).sum(), inputs) for out in (fast, plain)))


def test_sparse_products_equal_dense_ones():
    matrix = sparse(random_binary((9, 7), 0.3).toarray() * np.arange(7))
    block, dense = Sparse(matrix), torch.tensor(matrix.toarray()).double()
    right, left, ids = leaf(7, 3), leaf(9, 3), torch.tensor([8, 0, 0, 3])
    assert_agree(block.times(right), dense @ right, right)
    assert_agree(block.transposed_times(left), dense.T @ left, left)
    assert_agree(block.take(ids).times(right), dense[ids] @ right, right)
    assert torch.equal(block.take(ids).dense(7).double(), dense[ids])


def test_sampled_dots_equal_gathered_ones():
    anchors, table, ids = leaf(5, 4), leaf(8, 4, seed=1), torch.randint(7, (5, 6), generator=generator())
    assert_agree(sampled_dots(anchors, table, ids), (anchors[:, None] * table[ids]).sum(-1), anchors, table)


def test_unit_equals_normalize():
    vectors = leaf(5, 4)
    vectors.data[0] = 0
    assert_agree(unit(vectors), functional.normalize(vectors), vectors)


def test_propagation_is_the_symmetric_operator_on_what_survives():
    graph = Graph(random_binary((60, 50), 0.3))
    edges, left, right = graph.edges(0.4, generator()), leaf(60, 3), leaf(50, 3, seed=1)
    adjacency = torch.zeros(110, 110, dtype=torch.float64)
    adjacency[graph.owners, 60 + graph.columns] = (edges.to_rows > 0).double()
    adjacency[60 + graph.columns, graph.owners] = (edges.to_columns > 0).double()
    assert not torch.equal(adjacency, adjacency.T)
    assert adjacency.sum() / (2 * len(graph.columns)) == pytest.approx(0.6, abs=0.04)
    operator = adjacency / (adjacency.sum(1, keepdim=True).sqrt() + 1e-8) / (adjacency.sum(0).sqrt() + 1e-8)
    expected = operator @ torch.cat([left, right])
    torch.testing.assert_close(torch.cat(graph.propagate(left, right, edges)), expected, atol=1e-6, rtol=1e-5)


def test_pooling_averages_and_leaves_an_empty_row_at_zero():
    graph = Graph(sparse([[1, 1, 0], [0, 0, 0]]))
    assert graph.times(torch.tensor([[2.0], [4], [9]]), graph.mean_weights()).flatten().tolist() == [3, 0]


def test_contrast_has_its_closed_forms():
    assert contrast(torch.eye(2), torch.eye(2), torch.ones(2), 0.25) == pytest.approx(0.018150, abs=1e-6)
    assert contrast(torch.eye(2), torch.eye(2), torch.ones(2), 0.2) == pytest.approx(0.006715, abs=1e-6)
    assert contrast(torch.ones(1, 3), torch.ones(1, 3), torch.tensor([5]), 0.25) == pytest.approx(math.log(5))


def test_click_is_binary_cross_entropy():
    scores = leaf(4, 3)
    labels = torch.tensor([1.0, 0, 0]).double().expand(4, 3)
    assert_agree(click(scores), functional.binary_cross_entropy_with_logits(scores, labels), scores)


def test_negatives_are_uniform_over_exactly_what_a_row_lacks():
    matrix, pool = random_binary((12, 15), 0.5), np.array([0, 1, 2, 4, 5, 7, 8, 9, 13, 14])
    drawn = Negatives(matrix, pool).draw(torch.arange(12), 6000, generator())
    for row, columns in zip(matrix.toarray(), drawn, strict=True):
        values, counts = columns.unique(return_counts=True)
        assert values.tolist() == [column for column in pool if not row[column]]
        assert (counts * len(values) / 6000).tolist() == pytest.approx([1] * len(values), abs=0.15)


def test_a_user_with_every_warm_target_does_not_stall_sampling():
    data = training_data([[1, 1, 1, 1, 1, 0], [1, 0, 0, 0, 0, 0]])
    for side, cold_drawn in (("targets", False), ("all-targets", True)):
        users, targets = Examples(data, side).draw(torch.arange(6), 200, generator())
        assert (targets == 5).any() == cold_drawn
        assert 0 not in targets[users[:, 0] == 1, 1:]


def test_positives_come_from_the_row():
    drawn = positives(Sparse(sparse([[0, 1, 0, 1], [1, 0, 0, 0]])), torch.tensor([1, 0]), 50, generator())
    assert [set(row) for row in drawn.tolist()] == [{0}, {1, 3}]


@pytest.mark.parametrize(
    ("count", "drop", "sizes"), [(10, False, [4, 4, 2]), (10, True, [4, 4]), (3, True, [3]), (8, True, [4, 4])]
)
def test_batches(count, drop, sizes):
    found = batches(count, 4, generator(), drop_last=drop)
    assert [len(batch) for batch in found] == sizes
    assert len(torch.cat(found).unique()) == sum(sizes)


def test_shifted_systems_equal_direct_solves():
    root, right, shifts = leaf(12, 5).detach(), leaf(12, 3, seed=1).detach(), torch.tensor([0.1, 1, 30]).double()
    right[:, 1] = 0
    direct = [
        torch.linalg.solve(root @ root.T + s * torch.eye(12), column) for s, column in zip(shifts, right.T, strict=True)
    ]
    torch.testing.assert_close(
        solve_shifted(lambda x: root @ (root.T @ x), shifts, right, 1e-10), torch.stack(direct, 1)
    )


def test_the_posterior_is_the_product_of_its_two_gaussians():
    schedule, beta = Schedule(100, 1e-5, 0.2), np.linspace(1e-5, 0.2, 100)
    for index in (1, 40, 99):
        before = np.prod(1 - beta[:index])
        variance = 1 / ((1 - beta[index]) / beta[index] + 1 / (1 - before))
        mean = variance * (np.sqrt(1 - beta[index]) / beta[index] * -0.7 + np.sqrt(before) / (1 - before) * 2)
        found = schedule.posterior_mean(torch.tensor([[2.0]]), torch.tensor([[-0.7]]), torch.tensor([index]))
        assert found.item() == pytest.approx(mean, rel=1e-5)
    assert (schedule.from_clean[0], schedule.from_noisy[0]) == pytest.approx((1, 0), abs=1e-6)


@pytest.mark.parametrize("items", [5, 40])
def test_encoded_noise_has_the_covariance_of_noise_times_weight(items):
    weight = leaf(items, 3)
    drawn, expected = encoded_noise(weight, 200_000, generator()), weight.T @ weight
    torch.testing.assert_close(drawn.T.cov(), expected, atol=0.02 * items, rtol=0)
    sampled, exact = (torch.autograd.grad(matrix.square().sum(), weight)[0] for matrix in (drawn.T.cov(), expected))
    assert (sampled - exact).norm() < 0.03 * exact.norm()


def test_standardising_keeps_zero_rows_at_zero_and_clips():
    assert standardise(np.array([[0, 0], [1, 7], [3, 7.0]])).tolist() == [[0, 0], [-1, 0], [1, 0]]
    assert standardise(np.array([[1.0]] * 99 + [[1000]])).max() == 5


def test_the_fast_tanh_is_torchs():
    values = leaf(300, 200)
    assert_agree(tanh(3 * values), (3 * values).tanh(), values)
    assert (tanh(values.float()) - values.tanh()).abs().max() < 3e-7

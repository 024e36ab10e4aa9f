import itertools
import math
import platform
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from helpers import CPU, ROOT, generator, random_binary, sparse, training_data
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csr_array

from bench.errors import NonFiniteError
from bench.evaluation.evaluate import evaluate
from bench.evaluation.labels import Labels
from bench.evaluation.protocol import DEPTH, protocol_for
from bench.evaluation.ranking import rank, top_values
from bench.study.contract import KINDS, demo_split


def ranks_of(scores, positives, train=None, view="all", **options):
    scores = torch.tensor(scores, dtype=torch.float32)
    data = training_data(np.zeros(scores.shape) if train is None else train)
    return rank(lambda queries: scores[queries], data, sparse(positives), [view], CPU, **options)[view]


def gain(rank):
    return 1 / math.log2(rank + 1)


def test_hand_worked_user_with_three_positives():
    ranks = ranks_of([[5, 4, 3, 2, 1]], [[0, 1, 1, 0, 1]])
    assert ranks.values("recall", 2) == pytest.approx([1 / 3])
    assert ranks.values("ndcg", 2) == pytest.approx([gain(2) / (gain(1) + gain(2))])
    assert ranks.values("ndcg_hits", 2) == pytest.approx([gain(2)])
    # K above the number of candidates
    assert ranks.values("recall", 50) == pytest.approx([1])
    assert ranks.values("ndcg", 50) == pytest.approx([(gain(2) + gain(3) + gain(5)) / (gain(1) + gain(2) + gain(3))])
    assert ranks.values("ndcg_hits", 1) == [0]


@pytest.mark.parametrize("width", [100, 5000])
@pytest.mark.parametrize("where", [slice(0, 3), slice(-3, None)])
def test_constant_scores_give_chance_wherever_the_positives_are(width, where):
    positives = np.zeros((1, width))
    positives[0, where] = 1
    ranks = ranks_of(np.zeros((1, width)), positives)
    assert ranks.values("recall", 20) == pytest.approx([20 / width], rel=1e-12)
    expected = 3 / width * sum(map(gain, range(1, 21))) / sum(map(gain, range(1, 4)))
    assert ranks.values("ndcg", 20) == pytest.approx([expected], rel=1e-12)


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from("+-t")), max_size=5), st.integers(0, 2), st.integers(1, 7))
def test_ties_equal_the_mean_over_all_orders(others, own, k):
    candidates = [(own, "+"), *others]
    live, count = [c for c in candidates if c[1] != "t"], sum(role == "+" for _, role in candidates)
    recalls, ndcgs = [], []
    for order in itertools.permutations(live):
        hits = [place for place, (_, role) in enumerate(sorted(order, key=lambda c: -c[0])[:k], 1) if role == "+"]
        recalls.append(len(hits) / count)
        ndcgs.append(sum(map(gain, hits)) / sum(map(gain, range(1, min(k, count) + 1))))
    scores, roles = zip(*candidates, strict=True)
    ranks = ranks_of([scores], [[role == "+" for role in roles]], [[role == "t" for role in roles]])
    assert ranks.values("recall", k) == pytest.approx([np.mean(recalls)])
    assert ranks.values("ndcg", k) == pytest.approx([np.mean(ndcgs)])
    assert 0 <= ranks.values("ndcg_hits", k)[0] <= 1 + 1e-12


@pytest.mark.parametrize("levels", [3, 40, 10**6])
def test_ranks_equal_plain_counting_in_any_batch_size(levels):
    scores = np.random.default_rng(0).integers(levels, size=(30, 4003)).astype(float)
    positives, train = random_binary(scores.shape, 0.03, 1).toarray(), random_binary(scores.shape, 0.02, 2).toarray()
    masked = np.where(train * (1 - positives), -np.inf, scores)
    rows, columns = positives.nonzero()
    own = masked[rows, columns, None]
    above, tied = (masked[rows] > own).sum(1), (masked[rows] == own).sum(1)
    for batch_size in (1, 7, 30):
        ranks = ranks_of(scores, positives, train * (1 - positives), batch_size=batch_size)
        assert np.array_equal(ranks.above, np.minimum(above, 100))
        assert np.array_equal(ranks.tied, np.where(above < 100, tied, 1))


@pytest.mark.parametrize("width", [7, 3200, 3209, 9001])
def test_top_values_equal_a_sort(width):
    scores = torch.randn(5, width, generator=generator())
    scores[0, -1] = scores[1, :300] = 9
    assert torch.equal(top_values(scores, 100), scores.sort(descending=True).values[:, :100])


@pytest.mark.skipif(platform.machine() == "aarch64", reason="trec_eval has no wheel for Arm Linux")
@pytest.mark.parametrize("k", [1, 10, 100])
def test_agrees_with_trec_eval(k):
    import ir_measures

    rng = np.random.default_rng(0)
    scores, positives = np.stack([rng.permutation(300) for _ in range(40)]), random_binary((40, 300), 0.05).toarray()
    ranks = ranks_of(scores, positives)
    truth = {str(q): {str(c): 1 for c in np.flatnonzero(positives[q])} for q in ranks.queries}
    run = {str(q): {str(c): float(score) for c, score in enumerate(scores[q])} for q in ranks.queries}
    for metric, measure in (("recall", ir_measures.R @ k), ("ndcg", ir_measures.nDCG @ k)):
        theirs = {int(found.query_id): found.value for found in ir_measures.iter_calc([measure], truth, run)}
        assert ranks.values(metric, k) == pytest.approx([theirs[q] for q in ranks.queries])


def test_the_cold_view_ranks_and_counts_cold_targets_alone():
    # Targets 0 and 1 are warm. User 1's only positive is warm, so that user is no query of the cold view.
    scores, positives = [[9, 8, 1, 2], [9, 8, 1, 2], [0, 0, 0, 0]], [[1, 0, 1, 0], [0, 1, 0, 0], [0, 0, 0, 0]]
    ranks = ranks_of(scores, positives, [[0, 0, 0, 0], [0, 0, 0, 0], [1, 1, 0, 0]], view="cold")
    assert ranks.queries.tolist() == [0]
    assert (ranks.values("recall", 1), ranks.values("recall", 2)) == ([0], [1])


def test_cold_items_are_queries_and_users_are_ranked():
    data = training_data([[1, 0], [0, 0], [0, 0]], kind="items")
    ranks = rank(lambda items: torch.tensor([[3.0, 2, 1]]), data, sparse([[0, 0], [0, 1], [0, 0]]), ["all"], CPU)["all"]
    assert (ranks.queries.tolist(), ranks.above.tolist()) == ([1], [1])


def test_the_shuffle_gives_tied_positives_different_places():
    ranks = ranks_of(np.zeros((2000, 4)), np.tile([1, 1, 0, 0], (2000, 1)))
    values = ranks.values("ndcg_hits", 2)
    assert set(values.round(6)) == {0, round(gain(2), 6), 1}
    assert (values == 0).mean() == pytest.approx(1 / 6, abs=0.03)


@pytest.mark.parametrize("bad", [math.nan, math.inf, -math.inf])
def test_a_score_that_is_not_finite_fails(bad):
    with pytest.raises(NonFiniteError):
        ranks_of([[1, 2, bad]], [[1, 0, 0]])


def test_huge_finite_scores_pass():
    assert ranks_of([[3e38, 3.1e38, 3.2e38]], [[0, 0, 1]]).values("recall", 1) == [1]


def test_coverage_and_cold_share_are_expectations_over_ties():
    # 10 warm targets lead, and the other 10 places go to any of 40 tied cold ones.
    train, positives = np.zeros((3, 50)), np.zeros((3, 50))
    train[2, :10] = positives[:2, 10] = 1
    scores = torch.tensor(train[2]).float().expand(3, -1)
    beyond = evaluate(lambda users: scores[users], training_data(train), sparse(positives), CPU).beyond
    assert beyond["cold_share"] == pytest.approx(0.5)
    assert beyond["coverage"] == pytest.approx((10 + 40 * (1 - 0.75**2)) / 50)
    assert beyond["by_size"] == [{"low": 1, "high": 1, "positives": 2, "hit_rate": 0.25}]


def test_a_six_gigabyte_score_matrix_is_ranked_exactly_in_under_two():
    program = """
import resource, numpy as np, torch
from helpers import CPU, training_data
from bench.data.matrices import from_pairs
from bench.evaluation.ranking import rank
shape = 50_000, 30_000
users = np.arange(shape[0])
scores = -torch.arange(shape[1]).float()
test = from_pairs(users, users % 200, shape)
ranks = rank(lambda q: scores.expand(len(q), -1), training_data(from_pairs([], [], shape)), test, ["all"], CPU)["all"]
print(ranks.values("recall", 20).mean(), int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) / 2**20)
"""
    if sys.platform != "linux":
        pytest.skip("reads the peak memory from /proc")
    recall, gigabytes = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT / "tests").split()
    assert float(recall) == pytest.approx(0.1)
    assert float(gigabytes) < 2


@pytest.mark.parametrize("metric", ["recall", "ndcg", "ndcg_hits"])
def test_the_positives_terms_add_up_to_each_querys_share_of_the_mean(metric):
    scores = np.random.default_rng(0).integers(20, size=(40, 300))
    ranks = ranks_of(scores, random_binary((40, 300), 0.05).toarray())
    shares = np.bincount(ranks.owners, ranks.terms(metric, 50))
    assert shares * len(shares) == pytest.approx(ranks.values(metric, 50))


@pytest.mark.parametrize("kind", KINDS)
def test_labels_follow_the_order_of_the_ranks(kind):
    split = demo_split(kind)[1]
    width = split.training.by_query(split.test).shape[1]
    scores = torch.randperm(width, generator=generator()).float()  # one order for all, so a rank names a candidate
    nothing_seen = replace(split.training, pairs=csr_array(split.train.shape))
    nothing_seen.__dict__["warm"] = split.training.warm
    views = protocol_for(kind).views
    for view, ranks in rank(lambda ids: scores.expand(len(ids), -1), nothing_seen, split.test, views, CPU).items():
        exact = ranks.above < DEPTH
        labels, above = Labels.of(split).candidates["test", view][exact], ranks.above[exact]
        assert len(set(zip(labels, above, strict=True))) == len(set(labels)) == len(set(above)) < len(labels)

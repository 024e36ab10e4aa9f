"""What simple models say about each user and target: the inputs of ColdStack's ranker.

X is users by warm targets, and N is X over the roots of its row and column sums. F holds the unit rows of content. k
holds each target's cosines with its nearest warm targets, and a its kernel ridge weights. Powers are
elementwise. No signal of a target depends on any other cold target.
"""

from collections.abc import Callable, Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import torch
from scipy.sparse import csr_array, diags_array, eye_array
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits
from torch import Tensor

from bench.blocks.chains import Chain, Link, chain_rows, transposed
from bench.blocks.neighbours import ExactRidge, LocalRidge, Neighbours
from bench.blocks.solvers import solve_shifted
from bench.blocks.sparse import csr_times
from bench.data.matrices import binary, column_counts, row_counts

Group = Literal["neighbours", "ridge", "other-users", "items", "history", "priors"]

_SCALE_SAMPLE = 256


class Targets(NamedTuple):
    """What is known about some targets apart from their pairs. The warm ones among them are the columns of X."""

    warm: np.ndarray
    values: csr_array
    tfidf: csr_array
    dense: np.ndarray
    neighbours: Neighbours
    ridge: ExactRidge | LocalRidge
    friends: csr_array | None
    """(targets, warm targets), where the targets are users whose content is each other."""

    def only_warm(self) -> "Targets":
        ids = np.flatnonzero(self.warm)
        rows = self.warm[ids], self.values[ids], self.tfidf[ids], self.dense[ids]
        friends = None if self.friends is None else self.friends[ids]
        return Targets(*rows, self.neighbours.of(ids), self.ridge.of(ids), friends)


def _scaled(matrix: csr_array, row_power: float, column_power: float) -> csr_array:
    """`matrix` divided by its row sums to the power `row_power`, and by its column sums to `column_power`."""
    rows, columns = (np.maximum(matrix.sum(axis=axis), 1) for axis in (1, 0))
    return csr_array(diags_array(rows**-row_power) @ matrix @ diags_array(columns**-column_power), dtype=np.float32)


def _lengths(chain: Chain) -> np.ndarray:
    """The length of each row of the chain's product, or 1 for an empty row."""
    ids = np.arange(chain[0].matrix.shape[0])
    lengths = torch.cat([chain_rows(chain, some).norm(dim=1) for some in np.split(ids, ids[256::256])])
    return np.where(lengths > 0, lengths, 1)


def _regression(content: csr_array, warm_content: csr_array, values: np.ndarray, l2: float) -> np.ndarray:
    """Fit a ridge regression of `values` on `warm_content`, and predict for each row of `content`."""
    by_feature = csr_array(warm_content.T)
    dual = solve_shifted(
        lambda vectors: csr_times(warm_content, csr_times(by_feature, vectors)),
        l2,
        torch.tensor(values).contiguous(),
        1e-3,
    )
    return csr_times(content, csr_times(by_feature, dual)).numpy()


class _Inputs(NamedTuple):
    """The ranker's inputs of one group."""

    pairs: Sequence[Chain] = ()
    """Signals of a user and a target together. Each chain's product is users by targets."""
    users: Sequence[np.ndarray] = ()
    targets: Sequence[np.ndarray] = ()


class _Formulas:
    """One method for each group of signals."""

    def __init__(self, pairs: csr_array, targets: Targets, factors: int, l2: float) -> None:
        self.pairs, self.targets, self.counts = pairs, targets, column_counts(pairs)
        near, known = targets.neighbours, self.counts > 0
        self.cosines = near.cosines * torch.from_numpy(known)[near.ids]
        self.k2, self.k6 = (Link(near.matrix(self.cosines**power, len(known))) for power in (2, 6))
        self.a = Link(targets.ridge.weights(known, l2))
        self.x, self.n, self.by_rarity = Link(pairs), Link(_scaled(pairs, 0.5, 0.5)), Link(_scaled(pairs, 0, 0.5))
        self.content = Link(targets.tfidf.T)
        self.itself = Link(eye_array(len(targets.warm), format="csr")[targets.warm])
        """Maps each column of X to its position among all targets."""
        with threadpool_limits(1):  # the same bytes whatever the machine's thread count
            _, self.spectrum, right = randomized_svd(
                self.n.matrix, min(factors, *pairs.shape), n_iter=4, random_state=0
            )
        self.v = right.T * (self.spectrum >= 1e-4 * self.spectrum[0])
        self.tastes = Link(pairs @ self.v)

    def _profile(self, vectors: np.ndarray) -> Chain:
        """The cosine between a target's vector and the sum of those of the user's targets."""
        vectors = normalize(vectors)
        return Link(normalize(self.pairs @ vectors[self.targets.warm])), Link(vectors.T)

    def neighbours(self) -> _Inputs:
        x, targets = self.x, self.targets
        warm_content = Link(targets.tfidf[targets.warm])
        profile = Link(diags_array(1 / _lengths((x, warm_content))) @ self.pairs), warm_content, self.content
        chains = [profile, (x, self.k2), (x, self.k6), (self.by_rarity, self.k2), self._profile(targets.dense)]
        if targets.friends is not None:
            chains.append((self.by_rarity, Link(_scaled(targets.friends, 0.5, 0).T)))
        return _Inputs(chains)

    def ridge(self) -> _Inputs:
        """The kernel ridge score, and a profile of the singular vectors that a regression predicts from content."""
        content, known = self.targets.tfidf, self.counts > 0
        guessed = _regression(content, content[self.targets.warm][known], normalize(self.v * self.spectrum)[known], 1)
        return _Inputs([(self.x, self.a), self._profile(guessed)])

    def other_users(self) -> _Inputs:
        walk = self.x, self.n.T, self.n
        return _Inputs([(*walk, self.a), (*walk, self.k2), (self.tastes, Link(self.v.T @ self.a.matrix))])

    def items(self, user_items: csr_array) -> _Inputs:
        values = self.targets.values
        owned, spread = Link(user_items), Link(_scaled(user_items, 0.5, 0.5))
        shares, through_bundles = Link(_scaled(values, 1, 0).T), self.pairs @ values[self.targets.warm]
        chains = [
            (Link(binary(through_bundles)), shares),
            (Link(through_bundles), Link(values.T)),
            (owned, self.content),
            (owned, shares),
            (owned, spread.T, spread, self.content),
        ]
        popularity = [np.log1p(matrix.sum(axis=0)) @ shares.matrix for matrix in (user_items, through_bundles)]
        return _Inputs(chains, [np.log1p(row_counts(user_items))], popularity)

    def history(self) -> _Inputs:
        """Signals from a target's own pairs. They are 0 for a cold target."""
        step, itself = (self.n.T, self.n), self.itself
        chains = [
            (self.x, *step, itself),
            (self.by_rarity, *step, *step, itself),
            (self.tastes, Link(self.v.T @ itself.matrix)),
            (self.x, Link(self.k2.matrix[:, self.targets.warm]), *step, itself),
        ]
        return _Inputs(chains, targets=[np.log1p(self.counts) @ itself.matrix])

    def priors(self) -> _Inputs:
        """A user's activity; a target's expected popularity, its size, and how near its neighbours are."""
        a, k2, logarithms = self.a.matrix, self.k2.matrix, np.log1p(self.counts)
        popularity = [np.arcsinh(self.counts @ a), logarithms @ a, logarithms @ k2 / (k2.sum(axis=0) + 1e-3)]
        nearness = [a.sum(axis=0), self.cosines.amax(1).numpy(), self.cosines.sum(1).log1p().numpy()]
        content, known = self.targets.tfidf, self.counts > 0
        warm_content = content[self.targets.warm][known]
        regressed = _regression(
            content, warm_content, np.stack([self.counts, logarithms], 1, dtype=np.float32)[known], 6
        )
        cold = (self.counts @ self.itself.matrix) == 0  # a warm target's own count is among what was regressed
        popularity += [np.arcsinh(regressed[:, 0]) * cold, regressed[:, 1] * cold]
        nearness.append(np.arcsinh(content @ warm_content.sum(axis=0)))
        size = np.log1p(row_counts(self.targets.values))
        return _Inputs((), [np.log1p(row_counts(self.pairs))], [*popularity, size, *nearness])


def feature_count(groups: Collection[Group], *, bundles: bool, friends: bool) -> int:
    """How many features `Signals.features` returns for these groups of signals."""
    counts = {"ridge": 2, "other-users": 3, "history": 5, "priors": 11}
    counts |= {"neighbours": 6 if friends else 5, "items": 8 if bundles else 0}
    return 1 + sum(counts[group] for group in groups)


class Signals:
    """The signals that follow from the (users, warm targets) `pairs`. A target without a pair there counts as cold.

    `user_items` is given for bundles only. Signals are scaled by statistics of users and warm targets alone.
    """

    def __init__(
        self,
        pairs: csr_array,
        targets: Targets,
        user_items: csr_array | None,
        groups: Collection[Group],
        *,
        ranks_targets: bool,
        factors: int,
        l2: float,
    ) -> None:
        formulas = _Formulas(pairs, targets, factors, l2)
        makers: dict[Group, Callable[[], _Inputs]] = {
            "neighbours": formulas.neighbours,
            "ridge": formulas.ridge,
            "other-users": formulas.other_users,
            "items": lambda: _Inputs() if user_items is None else formulas.items(user_items),
            "history": formulas.history,
            "priors": formulas.priors,
        }
        inputs, seen = [makers[group]() for group in groups], csr_array(pairs @ formulas.itself.matrix)
        self.warm = column_counts(seen) > 0
        self.seen = seen if ranks_targets else csr_array(seen.T)
        """The known pairs, as a (queries, candidates) matrix."""
        self._ranks_targets = ranks_targets
        self._chains = [chain if ranks_targets else transposed(chain) for some in inputs for chain in some.pairs]
        of_users = [values for some in inputs for values in some.users]
        self._of_users = torch.tensor(np.array(of_users, np.float32).reshape(-1, pairs.shape[0]))
        self._of_targets = torch.tensor(
            np.array([*(v for some in inputs for v in some.targets), self.warm], np.float32)
        )
        counted = torch.from_numpy(self.warm) if ranks_targets else torch.ones(pairs.shape[0])
        self._mean = counted / counted.sum().clamp(min=1)
        active = torch.from_numpy(np.flatnonzero(row_counts(self.seen)))
        sample = active[:: len(active) // _SCALE_SAMPLE + 1]
        totals = torch.stack([(self.raw(some.numpy()).abs_() @ self._mean).sum(1) for some in sample.split(128)]).sum(0)
        self._magnitudes = (totals / max(1, len(sample))).clamp(min=1e-9)[:, None, None]

    def raw(self, queries: np.ndarray) -> Tensor:
        """The unscaled (signals, queries, candidates) values. They are 0 where query and candidate are a known pair."""
        raw = torch.empty(len(self._chains), len(queries), len(self._mean))
        for signal, chain in zip(raw, self._chains, strict=True):
            signal.copy_(chain_rows(chain, queries))
        owners, columns = self.seen[queries].nonzero()
        raw[:, owners, columns] = 0
        return raw

    def features(self, raw: Tensor, queries: Tensor, candidates: Tensor | None) -> Tensor:
        """(features, n, m), from the `raw` signals of n `queries` at their (n, m) `candidates`, or at all.

        A signal is divided by its mean magnitude, and squashed to be linear near 0 and logarithmic far from it. The
        last feature is 1 for a warm target.
        """
        squashed = raw.abs().div_(self._magnitudes).add_(1).log_().copysign_(raw)
        sides = [(slice(None), queries[:, None]), (slice(None), candidates)]
        at_users, at_targets = sides if self._ranks_targets else sides[::-1]
        alone = self._of_users[at_users], self._of_targets[at_targets]
        return torch.cat([squashed, *(values.expand(-1, *raw.shape[1:]) for values in alone)])

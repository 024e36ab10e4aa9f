"""The order and the ids under which a model gets the data.

Ids are often given out in order of first appearance, so they and the order of the rows can tell who is paired with
what. Only the model sees the shuffled order. Splits, ranks and lists stay in the data's own.
"""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import Content
from bench.data.matrices import binary, matrix_digest
from bench.data.spec import other_side
from bench.data.split import HeldOut, TrainingData
from bench.features.categories import Members
from bench.features.encoder import Encoder
from bench.features.forms import CountForms
from bench.storage import digest


class Order:
    """The data's own order and ids."""

    @staticmethod
    def of(data: TrainingData, *, shuffled: bool) -> "Order":
        """The order for a model that is trained on the split whose training data this is."""
        return Shuffle.draw(data) if shuffled else OWN_ORDER

    def show(self, data: TrainingData) -> TrainingData:
        """The data as a model gets it. It shares nothing that can be changed with `data`."""
        return deepcopy(data)

    def show_held_out(self, held_out: HeldOut) -> HeldOut:
        """Held-out pairs that fit the data that `show` gives."""
        return held_out

    def ids(self, data: TrainingData) -> tuple[Sequence[str], Sequence[str]]:
        """The ids under which a model knows the users and the targets, in the data's own order."""
        return data.users, data.targets

    def places(self, data: TrainingData) -> tuple[np.ndarray, np.ndarray] | None:
        """Where the model has each of the data's queries, and each of its candidates. None if nothing has moved."""
        return None


OWN_ORDER = Order()


@dataclass(frozen=True)
class Shuffle(Order):
    """A random order, with opaque ids. Each array holds the data's own index for each place in the model's order.

    It fits any data with the same users, targets and features. Targets that were added later come last, as they are.
    """

    users: np.ndarray
    targets: np.ndarray
    members: np.ndarray | None
    """The order of the features, if they are a bundle's items or a user's friends."""
    tag: str
    """A part of every opaque id, and of none of the data's own. It differs between splits."""

    @classmethod
    def draw(cls, data: TrainingData) -> Self:
        """The seed is a digest of the training pairs in their own order, which no model knows.

        Stored weights fit this one order, so the draw must never change. NumPy keeps the stream of `RandomState` fixed.
        """
        seed = matrix_digest({"pairs": binary(data.pairs)})
        random = np.random.RandomState(np.array(divmod(int(seed, 16), 2**32), np.uint32))
        users, targets, members = random.permutation(data.n_users), random.permutation(data.n_targets), None
        content = data.content
        if content.kind in ("items", "friends"):
            members = random.permutation(content.values.shape[1])
        if members is not None and content.kind == "friends":  # those that are targets come first, in the same order
            place = {data.targets[own]: at for at, own in enumerate(targets.tolist())}
            places = [place.get(content.vocabulary[own], len(place)) for own in members.tolist()]
            members = members[np.argsort(places, kind="stable")]
        tag, own_ids = digest(seed)[:6], "\n".join([*data.users, *data.targets])
        while f"-{tag}-" in own_ids:
            tag = digest(tag)[:6]
        return cls(users, targets, members, tag)

    def show(self, data: TrainingData) -> TrainingData:
        targets, (user_ids, target_ids) = self._targets(data), self._shown_ids(data)
        return replace(
            data,
            pairs=_taken(data.pairs, self.users, targets),
            content=self._content(data),
            user_items=None if data.user_items is None else _taken(data.user_items, self.users, self.members),
            users=user_ids,
            targets=target_ids,
        )

    def show_held_out(self, held_out: HeldOut) -> HeldOut:
        pairs, excluded, groups, masked = held_out
        return HeldOut(
            _taken(pairs, self.users, self.targets),
            None if excluded is None else excluded[self.targets],
            groups and {name: members[self.targets] for name, members in groups.items()},
            None if masked is None else _taken(masked, self.users, self.targets),
        )

    def ids(self, data: TrainingData) -> tuple[Sequence[str], Sequence[str]]:
        users, targets = self._shown_ids(data)
        return [users[at] for at in np.argsort(self.users)], [targets[at] for at in np.argsort(self._targets(data))]

    def places(self, data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
        users, targets = np.argsort(self.users), np.argsort(self._targets(data))
        return (users, targets) if data.ranks_targets else (targets, users)

    def _targets(self, data: TrainingData) -> np.ndarray:
        return np.concatenate([self.targets, np.arange(len(self.targets), data.n_targets)])

    def _opaque(self, side: str, count: int) -> list[str]:
        """Ids such as `user-3fa9c1-17`, which hold their place in the model's order. `side` is a plural."""
        return [f"{side[:-1]}-{self.tag}-{place}" for place in range(count)]

    def _shown_ids(self, data: TrainingData) -> tuple[list[str], list[str]]:
        return self._opaque(other_side(data.kind), data.n_users), self._opaque(data.kind, data.n_targets)

    def _content(self, data: TrainingData) -> Content:
        """A form that has not been computed yet is left to the copy's encoder."""
        content, rows = data.content, self._targets(data)
        tfidf, dense = (vars(content).get(name) for name in ("tfidf", "dense"))
        return Content(
            content.kind,
            _taken(content.values, rows, self.members),
            None if tfidf is None else _taken(tfidf, rows, self.members),
            None if dense is None else dense[rows],
            self._encoder(data),
            content.raw and deepcopy(content.raw.take(rows)),
        )

    def _encoder(self, data: TrainingData) -> Encoder | None:
        content = data.content
        if self.members is None or content.encoder is None:
            return deepcopy(content.encoder)
        names = self._opaque(content.kind, len(self.members))
        if content.kind == "friends":
            known = dict(zip(data.targets[: len(self.targets)], self.ids(data)[1], strict=False))
            names = [known.get(content.vocabulary[own], name) for own, name in zip(self.members, names, strict=True)]
        [forms] = content.encoder.forms
        assert isinstance(forms, CountForms)
        return Encoder([Members(content.kind, names)], [_with_features(forms, self.members)])


def _taken(matrix: csr_array, rows: np.ndarray, columns: np.ndarray | None) -> csr_array:
    """A copy with its rows and columns in these orders. The entries of each row are sorted anew."""
    taken = matrix[rows]
    if columns is not None:
        places = np.argsort(columns).astype(taken.indices.dtype)
        taken = csr_array((taken.data, places[taken.indices], taken.indptr), shape=taken.shape)
    taken.sort_indices()
    return taken


def _with_features(forms: CountForms, features: np.ndarray) -> CountForms:
    """A copy for the features in another order. All of its arrays but two have a row for each feature."""
    parts = {name: part for name, part in vars(forms).items() if part is not None}
    moved = {name: part.copy() if name in ("mean", "deviation") else part[features] for name, part in parts.items()}
    return replace(forms, **moved)

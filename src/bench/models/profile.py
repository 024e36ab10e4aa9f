"""The cosine between a target and the sum of a user's training targets: unit(X F) F^T, with F the tf-idf rows."""

import torch
from torch import Tensor

from bench.blocks.sparse import Sparse
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.counts import CountingModel
from bench.schema import Schema


class Profile(CountingModel):
    name = "profile"
    title = "Profile"
    summary = "The cosine between a target's content and the sum of the content of the user's training targets."

    def __init__(self, config: Schema, data: TrainingData) -> None:
        super().__init__(config, data)
        self.features, self.pairs = Sparse(data.content.tfidf), Sparse(data.pairs)

    def profiles(self, users: Tensor) -> Tensor:
        """(users, features) rows of X F. The whole product is nearly dense, and too large to keep."""
        return torch.from_numpy((self.data.pairs[users.numpy()] @ self.data.content.tfidf).toarray())

    def scorer(self) -> Scorer:
        lengths = torch.cat([self.profiles(some).norm(dim=1) for some in self.user_ids.split(256)])
        lengths[lengths == 0] = 1  # a user with no pair, or no content in them, scores 0

        def score_targets(users: Tensor) -> Tensor:
            return self.features.times(self.profiles(users).T).T / lengths[users, None]

        def score_users(targets: Tensor) -> Tensor:
            cosines = self.features.times(self.features.dense_rows(targets).T)
            return self.pairs.times(cosines).T / lengths

        return score_targets if self.data.ranks_targets else score_users

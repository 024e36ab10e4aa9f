"""Models that read no content, and score by where a target stands among the others."""

import numpy as np
import torch

from bench import Model


class ByRows(Model):
    """A target scores high if it stands next to one of the user's training targets."""

    name = "by-rows"
    uses_gpu = False
    deterministic = True

    def places(self):
        return np.arange(self.data.n_targets)

    def scorer(self):
        places = self.places()

        def score(users):
            rows = (places[self.data.pairs[[user]].indices] for user in users.tolist())
            gaps = [np.abs(places[:, None] - own).min(1, initial=len(places)) for own in rows]
            return -torch.tensor(np.stack(gaps), dtype=torch.float32)

        return self.from_user_scores(score)


class ByIds(ByRows):
    """The same, with the targets sorted by their ids."""

    name = "by-ids"

    def places(self):
        ids = self.data.targets
        return np.argsort(sorted(range(len(ids)), key=lambda target: (len(ids[target]), ids[target])))

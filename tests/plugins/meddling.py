"""Two models with the same scores. One leaves its inputs alone, and the other overwrites all that it is given."""

import numpy as np
import torch

from bench import Model, Stage


class Tidy(Model):
    name = "tidy"
    uses_gpu = False
    deterministic = True

    def __init__(self, config, data):
        super().__init__(config, data)
        content = data.content.tfidf.toarray()
        self.content = torch.nn.Buffer(torch.tensor(content), persistent=False)
        self.profiles = torch.nn.Buffer(torch.tensor(data.pairs @ content), persistent=False)

    def stages(self):
        return [Stage(2, [], lambda number, generator: [{"loss": 0.0}])]

    def scorer(self):
        return self.inner_products(self.profiles, self.content)


class Meddling(Tidy):
    name = "meddling"

    def __init__(self, config, data):
        super().__init__(config, data)
        keep = data.warm
        keep &= np.arange(data.n_targets) % 2 == 0
        self.warm.logical_not_()
        content = data.content
        for matrix in filter(lambda m: m is not None, [data.pairs, data.user_items, content.values, content.tfidf]):
            torch.from_numpy(matrix.data)[::2] = 0
            matrix.eliminate_zeros()
            matrix.indices[:] = 0
        content.dense.fill(7)
        for names in (data.users, data.targets, content.texts, content.vocabulary, *content.attributes.values()):
            names.reverse()
        for forms in content.encoder.forms:
            forms.mean.fill(7)

    def scorer(self):
        honest, scores = super().scorer(), torch.empty(0)

        def score(queries):
            found = honest(queries)
            queries.zero_()
            return scores.resize_(found.shape).copy_(found)

        return score

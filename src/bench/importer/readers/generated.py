"""Small generated data with planted topics, so that content predicts who likes a cold target."""

import numpy as np
from scipy.sparse import csr_array

from bench.data.matrices import from_pairs
from bench.data.spec import DatasetConfig, Files
from bench.importer.readers.pairs import numbered
from bench.importer.readers.raw import Counts, RawData

_TOPICS = 8


def read(files: Files, config: DatasetConfig) -> RawData:
    """Users, targets and features each have a topic, and mostly pick what shares it."""
    assert config.about.size is not None
    size, rng = config.about.size, np.random.RandomState(0)
    users, targets, features = (rng.randint(_TOPICS, size=n) for n in (size.users, size.targets, size.features))

    def pick(owners: np.ndarray, options: np.ndarray, mean: float, loyalty: float) -> csr_array:
        rows = np.repeat(np.arange(len(owners)), 1 + rng.poisson((mean - 1) * rng.gamma(4, 1 / 4, len(owners))))
        topics = np.where(rng.rand(len(rows)) < loyalty, owners[rows], rng.randint(_TOPICS, size=len(rows)))
        appeal, columns = rng.gamma(3, size=len(options)), np.zeros(len(rows), int)
        for topic in range(_TOPICS):
            pool, drawn = np.flatnonzero(options == topic), topics == topic
            columns[drawn] = rng.choice(pool, drawn.sum(), p=appeal[pool] / appeal[pool].sum())
        return from_pairs(rows, columns, (len(owners), len(options)))

    parts = {"train": pick(users, targets, size.pairs / size.users, 0.85)}
    ids = numbered(size.users), numbered(size.targets)
    if config.cold == "bundles":
        items = Counts("items", pick(targets, features, 8, 0.8), numbered(size.features))
        return RawData(*ids, parts, items, user_items=pick(users, features, 10, 0.7))
    words = [f"word{number}" for number in range(size.features)]
    return RawData(*ids, parts, Counts("words", pick(targets, features, 14, 0.7), words))

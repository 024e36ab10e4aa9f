"""Last.fm as Heater released it: three tables of numbered pairs, and each user's friends as a SciPy matrix."""

from collections.abc import Mapping
from pathlib import Path

from scipy.sparse import csr_array, load_npz

from bench.data.dataset import PARTS
from bench.data.spec import DatasetConfig
from bench.importer.readers.numbered import read_numbered_pairs
from bench.importer.readers.pairs import MAX_IDS, merged, numbered
from bench.importer.readers.raw import Counts, RawData


def read_lastfm(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    """The users are cold, so they are the data set's targets."""
    friends = csr_array(load_npz(files["friends"]))
    limits = {"iid": MAX_IDS, "uid": friends.shape[0]}
    pairs = {part: read_numbered_pairs(files[part], limits) for part in PARTS}
    shape = 1 + max(int(artists.max(initial=0)) for artists, _ in pairs.values()), friends.shape[0]
    notes: dict[str, int] = {}
    parts = {part: merged(*ids, shape, notes, files[part].name) for part, ids in pairs.items()}
    content = Counts("friends", friends, numbered(friends.shape[1]))
    return RawData(numbered(shape[0]), numbered(shape[1]), parts, content, notes)

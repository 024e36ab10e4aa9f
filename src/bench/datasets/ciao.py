"""Product reviews on Ciao. The users are cold, and a user's content is whom they trust."""

import numpy as np

from bench.citation import cite
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.errors import BenchError
from bench.importer.readers.pairs import merged, note
from bench.importer.readers.raw import Counts, RawData


class Ciao(BuiltinDataset):
    name = "ciao"
    revision = 1
    layout = "ciao"
    options = {"cold": "users", "core": 5}
    about = About(
        title="Ciao",
        credit="Tang, Gao and Liu, WSDM 2012",
        licence=NO_LICENCE,
        note="Only users who trust someone are kept. The links are as of the crawl, and may be later than the pairs.",
        size=Size(users=10356, targets=5426, pairs=135824, features=7297),
    )
    citations = [
        cite(
            "tang2012mtrust",
            "Tang, Jiliang; Gao, Huiji; Liu, Huan",
            "mTrust: Discerning Multi-Faceted Trust in a Connected World",
            "WSDM",
            2012,
        )
    ]
    files = downloads(
        "ciao",
        "https://raw.githubusercontent.com/Wang-Shuo/GraphRec_PyTorch/5768c61f66b238dc057c09535b00eec687daac2c/datasets/Ciao",
        ratings=("rating.mat", "aa793568686285a93286ba9e56954fcce347370ad2e58c785760362ab12d2c2c"),
        friends=("trustnetwork.mat", "0a8963ed22e6b534ce8d14e478f54ce0af6f5a3440a67ed5a35e62486580ce3a"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        """Any rating is a pair. The columns of `rating` are the user, product, category, rating and helpfulness."""
        from scipy.io import loadmat

        if config.min_rating is not None:
            raise BenchError("every rating of Ciao counts as a pair, so it takes no `min_rating`")
        ratings, links = loadmat(files["ratings"])["rating"], loadmat(files["friends"])["trustnetwork"]
        kept = ratings[np.isin(ratings[:, 0], links[:, 0])]
        notes: dict[str, int] = {}
        note(notes, "ratings dropped because their user trusts no one", len(ratings) - len(kept))
        products, rows = np.unique(kept[:, 1], return_inverse=True)
        (users, trusting), (trusted, columns) = (np.unique(side, return_inverse=True) for side in links.T)
        shape = len(products), len(users)
        pairs = merged(rows, np.searchsorted(users, kept[:, 0]), shape, notes, files["ratings"].name)
        trust = merged(trusting, columns, (len(users), len(trusted)), notes, files["friends"].name)
        content = Counts("friends", trust, list(map(str, trusted)))
        return RawData(list(map(str, products)), list(map(str, users)), {"train": pairs}, content, notes)

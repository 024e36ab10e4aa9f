"""A sample of the ratings on MyAnimeList: two tab-separated tables in one archive."""

import csv
import zipfile

from bench.citation import cite
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.importer.readers.raw import RawData

#: The table's `rating` and `members` sum up the users' pairs, and would leak.
_CONTENT = {"name": "text", "genre": "categories", "type": "category"}


class Anime(BuiltinDataset):
    name = "anime"
    revision = 1
    layout = "anime"
    options = {"cold": "items", "min_rating": 8}
    about = About(
        title="Anime",
        credit="MyAnimeList, as collected by CooperUnion; sampled by the Case Recommender project",
        licence=NO_LICENCE,
        note="A pair is a rating of 8 or more. A title's mean rating and number of members are left out.",
        size=Size(users=4687, targets=5820, pairs=254581, features=2899),
    )
    citations = [
        cite(
            "cooperunion2016anime",
            "{CooperUnion}",
            "Anime Recommendations Database",
            "Kaggle",
            2016,
            "misc",
            "Sampled by Arthur Fortes da Costa for the Case Recommender project",
        )
    ]
    files = downloads(
        "anime",
        "https://raw.githubusercontent.com/caserec/Datasets-for-Recommender-Systems/4180b4dc4103452c591a1718560d29bdf1f48540/Processed%20Datasets/Anime",
        metadata=("anime.zip", "99882032ba25342e7e15e9669f93d596ae1ce1d95ed40dd6199b27e943f9a925"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        import pandas as pd

        from bench.importer.readers.interactions import Interactions
        from bench.importer.readers.metadata import with_metadata

        path = files["metadata"]
        with zipfile.ZipFile(path) as archive:
            ratings, info = (
                pd.read_csv(archive.open(name), sep="\t", quoting=csv.QUOTE_NONE, dtype=str, na_filter=False)
                for name in ("anime/anime_ratings.dat", "anime/anime_info.dat")
            )
        pairs = Interactions.of_rows(ratings.to_numpy(), ["user", "item", "rating"], path, config)
        rows = info.assign(genre=info.genre.str.split(",")).set_index("anime_ids")
        return with_metadata(pairs, zip(rows.index, rows.to_dict("records"), strict=True), path, config, _CONTENT)

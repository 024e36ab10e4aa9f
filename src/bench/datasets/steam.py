"""Games on Steam and the users who reviewed them, with the times of the reviews."""

from typing import Any

from bench.citation import cite
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets import seqrec
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.importer.lines import read_json_lines
from bench.importer.readers.raw import RawData

#: What a game's makers state. The catalogue's `tags`, `sentiment` and `metascore` come from players, and would leak.
_CONTENT = {
    "title": "text",
    "genres": "categories",
    "specs": "categories",
    "developer": "category",
    "publisher": "category",
}


class Steam(BuiltinDataset):
    name = "steam"
    revision = 1
    layout = "steam"
    has_times = True
    options = {"cold": "items"}
    about = About(
        title="Steam",
        credit="Kang and McAuley, ICDM 2018; 5-core of a sample of users by Yang et al., NeurIPS 2024",
        licence=NO_LICENCE,
        note="The content is as of the crawl. Players' tags and scores are left out.",
        size=Size(users=10369, targets=3593, pairs=124189, features=2319),
    )
    citations = [
        cite(
            "kang2018sasrec",
            "Kang, Wang-Cheng; McAuley, Julian",
            "Self-Attentive Sequential Recommendation",
            "ICDM",
            2018,
        ),
        seqrec.PAPER,
    ]
    files = downloads(
        "steam",
        "https://raw.githubusercontent.com/Tiny-Snow/SeqRecBenchmark-Datasets/3bc413edfdf5c8bf408efe63db7b63f0f8d37503/data/steam_100000",
        pairs=("proc.zip", "1a286b7c035b773b07b3bcd29c45c6173b13a0ba1a029c61a7f46b21195518e3"),
    ) | downloads(
        "steam",
        "https://raw.githubusercontent.com/k-phantastic/Steam_Recommender_Study/32a0f6ea79ce39a06ff627d0396a994743d9d5c7/data",
        metadata=("steam_games.json.gz", "717f4653a26585fec8f463f59311a654127c2ed66b07b9f78b4c0ce64961c740"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        """The archive and the catalogue have no id in common, so they are joined by title."""
        from bench.importer.readers.metadata import with_metadata

        pairs, titles = seqrec.read_pairs_and_titles(files["pairs"], config)
        games: dict[str | None, list[dict[str, Any]]] = {}
        for _, game in read_json_lines(files["metadata"]):
            for title in {game.get("title"), game.get("app_name")}:
                games.setdefault(title, []).append(game)
        rows = ((item, game | {"title": title}) for item, title in titles.items() for game in games.get(title, [{}]))
        return with_metadata(pairs, rows, files["metadata"], config, _CONTENT)

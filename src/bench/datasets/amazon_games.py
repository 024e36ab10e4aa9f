"""Amazon's category Video Games of 2018, with times, and with titles as the only content."""

from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets import seqrec
from bench.datasets.amazon import Amazon
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.importer.readers.raw import RawData


class AmazonGames(BuiltinDataset):
    name = "amazon-games"
    revision = 1
    layout = "seqrec"
    has_times = True
    options = {"cold": "items", "core": 10}
    about = About(
        title="Amazon Games",
        credit="Ni, Li and McAuley, EMNLP 2019; 5-core by Yang et al., NeurIPS 2024",
        licence=NO_LICENCE,
        note="By default, the repeated 10-core of the published 5-core. `core: 0` keeps all of it.",
        size=Size(users=5921, targets=3784, pairs=103362, features=1625),
    )
    citations = [*Amazon.citations, seqrec.PAPER]
    files = downloads(
        "amazon-games",
        "https://raw.githubusercontent.com/Tiny-Snow/SeqRecBenchmark-Datasets/3bc413edfdf5c8bf408efe63db7b63f0f8d37503/data/amazon2018-game",
        metadata=("proc.zip", "61e683906378924ffb9bfba719afab4c5adf29c287942deba521f69ee6f17bf4"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        from bench.importer.readers.metadata import with_metadata

        pairs, titles = seqrec.read_pairs_and_titles(files["metadata"], config)
        rows = ((item, {"title": title}) for item, title in titles.items())
        return with_metadata(pairs, rows, files["metadata"], config, {"title": "text"})

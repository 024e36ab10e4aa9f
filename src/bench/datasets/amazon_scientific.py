"""Amazon's category Industrial and Scientific: JSON of each user's items, and of each item's text."""

from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.amazon import Amazon
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.importer.lines import read_json
from bench.importer.readers.raw import RawData


class AmazonScientific(BuiltinDataset):
    name = "amazon-scientific"
    revision = 1
    layout = "amazon-lists"
    options = {"cold": "items", "text": Amazon.options["text"]}
    about = About(
        title="Amazon Scientific",
        credit="Ni, Li and McAuley, EMNLP 2019; 5-core as released with CollisionGenRec",
        licence=NO_LICENCE,
        note="Another Amazon category than the paper's. Its results do not compare with the paper's.",
        size=Size(users=8317, targets=4344, pairs=58492, features=10000),
    )
    citations = Amazon.citations
    files = downloads(
        "amazon-scientific",
        "https://raw.githubusercontent.com/Nishikata97/CollisionGenRec/505d5be3166f7c38ae67957daf8a3b7ec7092577/data/Scientific",
        lists=("Scientific.inter.json", "32c6c01876ebecebdfabd2dbd358594be36655e9e7b168772a7a3aa3624ee1b4"),
        metadata=("Scientific.item.json", "ad24200106868dac2b544d812305d61a11bf07fed78b2f7cdca41d66f3418e71"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        from bench.importer.readers.interactions import Interactions
        from bench.importer.readers.metadata import with_metadata

        listed = [(user, str(item)) for user, items in read_json(files["lists"]).items() for item in items]
        pairs = Interactions.of_rows(listed, ["user", "item"], files["lists"], config)
        return with_metadata(pairs, read_json(files["metadata"]).items(), files["metadata"], config)

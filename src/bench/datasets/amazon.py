"""Amazon's category Movies and TV of 2018, filtered as in JTCN's paper."""

from bench.citation import cite
from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads


class Amazon(BuiltinDataset):
    name = "amazon"
    revision = 1
    layout = "amazon"
    options = {
        "cold": "items",
        "min_rating": 5,
        "core": 10,
        "text_columns": ["title", "description", "feature"],  # as in JTCN's loader; its paper names the first two
        "text": {"words": 10000, "min_texts": 10, "max_share": 0.1, "tokens": "simple"},
    }
    about = About(
        title="Amazon Movies and TV",
        credit="Ni, Li and McAuley, EMNLP 2019",
        licence=NO_LICENCE,
        note="The paper does not say which ratings file it filtered, or how often, "
        "and the metadata was revised after it.",
        paper=Size(users=14850, targets=23232, pairs=548296, features=10000),
        size=Size(users=100000, targets=40000, pairs=2500000, features=10000),
    )
    citations = [
        cite(
            "ni2019amazon",
            "Ni, Jianmo; Li, Jiacheng; McAuley, Julian",
            "Justifying Recommendations using Distantly-Labeled Reviews and Fine-Grained Aspects",
            "EMNLP",
            2019,
        )
    ]
    files = downloads(
        "amazon-movies",
        "https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall",
        ratings=("Movies_and_TV.csv", "c7a6ca7769a34fd0d335e1cd25e359c18a8fcd474515f8b62986297e35b5fc4f"),
    ) | downloads(
        "amazon-movies",
        "https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/metaFiles2",
        metadata=("meta_Movies_and_TV.json.gz", "b7362b6c0bf92a6c47fbbb7855aea2bffd45042f6f10af73bc3afa3d8716c3e9"),
    )
    other_files = downloads(
        "amazon-movies",
        "https://mcauleylab.ucsd.edu/public_datasets/data/amazon_v2/categoryFilesSmall",
        ratings=("Movies_and_TV_5.json.gz", "e6d4cd6d67d0ca773a414f74e19c1cd260376bf45208a003bf6e59a4a250acf7"),
    )

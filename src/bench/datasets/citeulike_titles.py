"""The pairs and the split of `citeulike`, with the articles' titles as the only text."""

from bench.data.spec import About, Size
from bench.datasets.base import NO_LICENCE, downloads
from bench.datasets.citeulike import CiteULike


class CiteULikeTitles(CiteULike):
    name = "citeulike-titles"
    revision = 1
    options = {"cold": "items", "text": {"words": 8000, "tokens": "simple"}}
    about = About(
        title="CiteULike titles",
        credit="citeulike-a, Wang, Chen and Li, IJCAI 2013; titles from TopicModelsVB.jl; test items from JTCN",
        licence=NO_LICENCE,
        note="A stand-in for CiteULike with titles as the only text. Its results do not compare with the paper's.",
        size=Size(users=5551, targets=16980, pairs=204986, features=8000),
    )
    files = {role: CiteULike.files[role] for role in ("users", "test")} | downloads(
        "citeulike-a",
        "https://raw.githubusercontent.com/ericproffitt/TopicModelsVB.jl/a91ae62af7fac40d27eb4776be8c79c59bac96b7/datasets/citeu",
        titles=("citeutitles.txt", "bd4a62711f732185595348c06e6a5baa470e1ee4f61b981f13b25e1822d1e7ed"),
    )

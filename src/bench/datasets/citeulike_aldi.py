"""ALDI's split of `citeulike`: tables of pairs, with a warm and a cold one for each held-out part."""

from bench.citation import cite
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import NO_LICENCE, downloads
from bench.datasets.citeulike import PAPER, CiteULike, read_words
from bench.importer.readers.raw import RawData


class CiteULikeAldi(CiteULike):
    name = "citeulike-aldi"
    revision = 1
    layout = "aldi"
    options = {"cold": "items", "holdout": "both", "rank": "items"}
    about = About(
        title="CiteULike (ALDI's split)",
        credit="citeulike-a, Wang, Chen and Li, IJCAI 2013; split by Huang et al., SIGIR 2023",
        licence=NO_LICENCE,
        size=Size(users=5551, targets=16980, pairs=204986, features=8000),
    )
    citations = [
        PAPER,
        cite(
            "huang2023aldi",
            "Huang, Feiran; Wang, Zefan; Huang, Xiao; Qian, Yufeng; Li, Zhetao; Chen, Hao",
            "Aligning Distillation for Cold-start Item Recommendation",
            "SIGIR",
            2023,
        ),
    ]
    files = downloads(
        "citeulike-aldi",
        "https://raw.githubusercontent.com/zfnWong/ALDI/87f9fe369427402bd989728c4d27b543b2d19cd4/data/CiteULike",
        train=("warm_emb.csv", "d79b02d3a3232321973b3a2f9f32dbf56ade7f9093c16f0da592aa3a0d7870f6"),
        validation=("cold_item_val.csv", "ee3516b2577856536ef43160dc79134e8ce9ef2bca4345af514b5ae888e3a164"),
        warm_validation=("warm_val.csv", "4835073fbf00edd4584723853f63414eb705af54805085ab28c88f930e32a29a"),
        test=("cold_item_test.csv", "c3a6975c1656af699de01bae28a7789fa9559b0a3d8b3b7611fc2c47619cef90"),
        warm_test=("warm_test.csv", "da03704c86b9b09d9fef8aecfbc5ac21f0d0ba01038d38137916b222e94c4e10"),
    ) | {role: CiteULike.files[role] for role in ("words", "vocabulary")}

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        from bench.importer.readers.numbered import read_numbered_parts

        held_out = {part: [files[part], files[f"warm_{part}"]] for part in ("validation", "test")}
        return read_numbered_parts({"train": [files["train"]], **held_out}, ("user", "item"), read_words(files))

"""Reads the archives of SeqRecBenchmark-Datasets, each of which holds two pickled data frames."""

import pickle
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bench.citation import cite
from bench.data.spec import DatasetConfig
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.importer.readers.interactions import Interactions

PAPER = cite(
    "yang2024psl",
    "Yang, Weiqin; Chen, Jiawei; Xin, Xin; Zhou, Sheng; Hu, Binbin; Feng, Yan; Chen, Chun; Wang, Can",
    "PSL: Rethinking and Improving Softmax Loss from Pairwise Perspective for Recommendation",
    "NeurIPS",
    2024,
)
#: By module, all that a plain data frame is made of. A pickle that names anything else could run code.
_ALLOWED = {
    "builtins": {"slice"},
    "numpy": {"dtype", "ndarray"},
    "numpy._core.multiarray": {"_reconstruct"},
    "numpy._core.numeric": {"_frombuffer"},
    "pandas._libs.internals": {"_unpickle_block"},
    "pandas.core.frame": {"DataFrame"},
    "pandas.core.indexes.base": {"Index", "_new_Index"},
    "pandas.core.indexes.range": {"RangeIndex"},
    "pandas.core.internals.managers": {"BlockManager"},
}


class _FrameUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if name not in _ALLOWED.get(module, ()):
            raise pickle.UnpicklingError(f"it names {module}.{name}, which is no part of a plain data frame")
        return super().find_class(module, name)


def read_pairs_and_titles(path: Path, config: DatasetConfig) -> tuple["Interactions", dict[str, str]]:
    """The pairs with their times, and each item's title. The caller must have verified the archive's checksum."""
    from bench.importer.readers.interactions import Interactions

    try:
        with zipfile.ZipFile(path) as archive:
            lists, titles = (_FrameUnpickler(archive.open(name)).load() for name in ("user2item.pkl", "item2title.pkl"))
    except (zipfile.BadZipFile, KeyError, pickle.UnpicklingError) as error:
        raise BenchError(f"cannot read {path}: {error}") from None
    rows = lists.explode(["ItemID", "Timestamp"])[["UserID", "ItemID", "Timestamp"]].to_numpy()
    pairs = Interactions.of_rows(rows, ["user", "item", "time"], path, config)
    return pairs, dict(zip(map(str, titles.ItemID), titles.Title, strict=True))

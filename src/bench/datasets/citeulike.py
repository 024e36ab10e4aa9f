"""The articles of citeulike-a, with JTCN's test items.

Line n of its files lists user n's articles, or article n's words, after their count.
"""

from collections.abc import Mapping
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from bench import citation
from bench.citation import cite
from bench.data.matrices import keep_columns
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.errors import LineError
from bench.features.attributes import Attributes
from bench.importer.lines import read_lines, whole_numbers
from bench.importer.readers.pairs import merged, numbered
from bench.importer.readers.raw import Counts, RawData

PAPER = cite(
    "wang2013citeulike",
    "Wang, Hao; Chen, Binyi; Li, Wu-Jun",
    "Collaborative Topic Regression with Social Regularization for Tag Recommendation",
    "IJCAI",
    2013,
)


class CiteULike(BuiltinDataset):
    name = "citeulike"
    revision = 1
    layout = "citeulike"
    options: Mapping[str, Any] = {"cold": "items"}
    about = About(
        title="CiteULike",
        credit="citeulike-a, Wang, Chen and Li, IJCAI 2013; test items from JTCN (Liang et al., SIGIR 2020)",
        licence=NO_LICENCE,
        paper=Size(users=5551, targets=16980, pairs=204986, features=8000),
    )
    citations = [PAPER, citation.JTCN]
    files = downloads(
        "citeulike-a",
        "https://raw.githubusercontent.com/js05212/citeulike-a/91b603922d7f2d3db18071d4798bf78c9c5d1680",
        users=("users.dat", "53211d82c14ff261e595634d285ed9fbf8049cf81dcb751d924d695b9612a02c"),
        words=(
            "mult.dat",
            "5df76b81fd9814116ed143bda6e8e843ba167123",
            "861676db9adeb1dff0486dbf749164f31140119c0caac8597559f411561e3244",
        ),
        vocabulary=("vocabulary.dat", "f3ffa75f7524a9ff2ecc2a0cb1a0f29f4d46e32f17bc8e2f8472a1c7c814f319"),
    ) | downloads(
        "citeulike-a",
        "https://raw.githubusercontent.com/liangtt677/JTCN/9ffa1a75e4fe558ae835dd83f1baad8245c07213/data/CiteU/cold",
        test=("test_item_ids.csv", "ef7af432445a002a011bea59d7da251c4b723135b574ca531a66a4f60de5cec4"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        content: Counts | Attributes
        if "titles" in files:
            titles = [title.strip() for title in read_lines(files["titles"])]
            n_items, content = len(titles), Attributes(len(titles), {"title": "text"}, {"title": titles})
        else:
            content = read_words(files)
            n_items = content.values.shape[0]
        notes: dict[str, int] = {}
        libraries = _read_lists(files["users"], "article", n_items)
        pairs = merged(*_flattened(libraries), (len(libraries), n_items), notes, files["users"].name)
        parts = {"train": pairs}
        if "test" in files:
            test = _read_test_items(files["test"], n_items)
            parts = {"train": keep_columns(pairs, ~test), "test": keep_columns(pairs, test)}
        return RawData(numbered(pairs.shape[0]), numbered(n_items), parts, content, notes)


def read_words(files: Files) -> Counts:
    names = [line.strip() for line in read_lines(files["vocabulary"])]
    return Counts("words", read_word_counts(files["words"], len(names)), names)


def _read_lists(path: Path, what: str, limit: int, *, with_counts: bool = False) -> list[list[int]]:
    """The numbers of each line, without the length that comes first. With counts, ids and counts alternate.

    A line's position is an id, so an empty line is an error and not something to skip.
    """
    lists = []
    for line, text in enumerate(read_lines(path), 1):
        length, *entries = text.split() or [""]
        if whole_numbers([length], path, line) != [len(entries)]:
            raise LineError(path, line, f"announces {length} entries but holds {len(entries)}")
        if with_counts and any(entry.count(":") != 1 for entry in entries):
            raise LineError(path, line, "every entry must have the form word:count")
        fields = [field for entry in entries for field in entry.split(":")] if with_counts else entries
        lists.append(numbers := whole_numbers(fields, path, line))
        if (largest := max(numbers[::2] if with_counts else numbers, default=-1)) >= limit:
            raise LineError(path, line, f"{what} {largest} is out of range: there are {limit:,}")
    return lists


def _flattened(lists: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """The index of each entry's list, and the entries."""
    return np.repeat(np.arange(len(lists)), list(map(len, lists))), np.fromiter(chain(*lists), np.int64)


def read_word_counts(path: Path, n_words: int) -> csr_array:
    lists = _read_lists(path, "word", n_words, with_counts=True)
    articles, numbers = _flattened(lists)
    places = articles[::2].astype(np.int32), numbers[::2].astype(np.int32)
    matrix = csr_array((numbers[1::2].astype(np.float32), places), shape=(len(lists), n_words))
    matrix.eliminate_zeros()
    return matrix


def _read_test_items(path: Path, n_items: int) -> np.ndarray:
    """JTCN's list counts articles from one."""
    test = np.zeros(n_items, bool)
    for line, text in enumerate(read_lines(path), 1):
        for item in whole_numbers(text.split(), path, line):
            if not 1 <= item <= n_items:
                raise LineError(path, line, f"article {item} is out of range: ids run from 1 to {n_items:,}")
            test[item - 1] = True
    return test

"""CiteULike: line n lists user n's articles, or article n's words, after their count."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from bench.data.dataset import PARTS
from bench.data.matrices import keep_columns
from bench.data.spec import DatasetConfig
from bench.errors import LineError
from bench.features.attributes import Attributes
from bench.importer.lines import read_lines, whole_numbers
from bench.importer.readers.numbered import read_numbered_pairs
from bench.importer.readers.pairs import MAX_IDS, merged, numbered
from bench.importer.readers.raw import Counts, RawData


def read_citeulike(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    content: Counts | Attributes
    if "titles" in files:
        titles = [title.strip() for title in read_lines(files["titles"])]
        n_items, content = len(titles), Attributes(len(titles), {"title": "text"}, {"title": titles})
    else:
        content = _words(files)
        n_items = content.values.shape[0]
    notes: dict[str, int] = {}
    pairs = _read_libraries(files["users"], n_items, notes)
    parts = {"train": pairs}
    if "test" in files:
        test = _read_test_items(files["test"], n_items)
        parts = {"train": keep_columns(pairs, ~test), "test": keep_columns(pairs, test)}
    return RawData(numbered(pairs.shape[0]), numbered(n_items), parts, content, notes)


def read_aldi(files: Mapping[str, Path], config: DatasetConfig) -> RawData:
    """ALDI's split of the same data: tables of pairs, with a warm and a cold one for each held-out part."""
    words = _words(files)
    limits = {"user": MAX_IDS, "item": words.values.shape[0]}
    roles = {part: [part] if part == "train" else [part, f"warm_{part}"] for part in PARTS}
    pairs = {part: np.hstack([read_numbered_pairs(files[role], limits) for role in own]) for part, own in roles.items()}
    shape = 1 + max(int(ids[0].max(initial=0)) for ids in pairs.values()), limits["item"]
    notes: dict[str, int] = {}
    parts = {part: merged(ids[0], ids[1], shape, notes, part) for part, ids in pairs.items()}
    return RawData(numbered(shape[0]), numbered(shape[1]), parts, words, notes)


def _words(files: Mapping[str, Path]) -> Counts:
    names = [line.strip() for line in read_lines(files["vocabulary"])]
    return Counts("words", read_word_counts(files["words"], len(names)), names)


def _counted_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """A line's position is an id, so an empty line is an error and not something to skip."""
    for line, text in enumerate(read_lines(path), 1):
        count, *entries = text.split() or [""]
        if whole_numbers([count], path, line) != [len(entries)]:
            raise LineError(path, line, f"announces {count} entries but holds {len(entries)}")
        yield line, entries


def _check_range(ids: list[int], count: int, what: str, path: Path, line: int) -> None:
    if ids and max(ids) >= count:
        raise LineError(path, line, f"{what} {max(ids)} is out of range: there are {count:,}")


def read_word_counts(path: Path, n_words: int) -> csr_array:
    words: list[int] = []
    counts: list[int] = []
    starts = [0]
    for line, entries in _counted_lines(path):
        if any(entry.count(":") != 1 for entry in entries):
            raise LineError(path, line, "every entry must have the form word:count")
        numbers = whole_numbers([field for entry in entries for field in entry.split(":")], path, line)
        _check_range(numbers[::2], n_words, "word", path, line)
        words += numbers[::2]
        counts += numbers[1::2]
        starts.append(len(words))
    parts = np.array(counts, np.float32), np.array(words, np.int32), np.array(starts, np.int32)
    matrix = csr_array(parts, shape=(len(starts) - 1, n_words))
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix


def _read_libraries(path: Path, n_items: int, notes: dict[str, int]) -> csr_array:
    users: list[int] = []
    items: list[int] = []
    line = 0
    for line, entries in _counted_lines(path):
        library = whole_numbers(entries, path, line)
        _check_range(library, n_items, "article", path, line)
        users += [line - 1] * len(library)
        items += library
    return merged(np.array(users), np.array(items), (line, n_items), notes, path.name)


def _read_test_items(path: Path, n_items: int) -> np.ndarray:
    """JTCN's list counts articles from one."""
    test = np.zeros(n_items, bool)
    for line, text in enumerate(read_lines(path), 1):
        for item in whole_numbers(text.split(), path, line):
            if not 1 <= item <= n_items:
                raise LineError(path, line, f"article {item} is out of range: ids run from 1 to {n_items:,}")
            test[item - 1] = True
    return test

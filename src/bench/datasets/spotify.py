"""Spotify's playlists, with their songs and the users who follow them. Each line is an id, a tab and a JSON list."""

import re
from pathlib import Path

import numpy as np

from bench.citation import cite
from bench.data.spec import About, DatasetConfig, Files, Size
from bench.datasets.base import NO_LICENCE, BuiltinDataset, downloads
from bench.errors import BenchError
from bench.importer.lines import read_lines, whole_numbers
from bench.importer.readers.pairs import merged, numbered
from bench.importer.readers.raw import Counts, RawData


class Spotify(BuiltinDataset):
    name = "spotify"
    revision = 1
    layout = "spotify"
    options = {"cold": "bundles"}
    about = About(
        title="Spotify",
        credit="He, Wang, Niu and Caverlee, CIKM 2019",
        licence=NO_LICENCE,
        note="It has no user-song pairs, so a user's songs are those of their training playlists.",
        size=Size(users=10183, targets=7787, pairs=91254, features=49434),
    )
    citations = [
        cite(
            "he2019attlist",
            "He, Yun; Wang, Jianling; Niu, Wei; Caverlee, James",
            "A Hierarchical Self-Attentive Model for Recommending User-Generated Item Lists",
            "CIKM",
            2019,
        )
    ]
    files = downloads(
        "spotify",
        "https://raw.githubusercontent.com/heyunh2015/AttList/9771fbfe67aa097f81d5a006f61431bbd5c3774e/AttList_cikm2019/data/spotify",
        pairs=("userList_spotify.txt", "4d55e790c2f4d3a2cd86cfbeea78638233db49be217407cf0cf9f120b6f2c6f8"),
        bundle_items=("listItem_spotify.txt", "94fbc6737730d2012c8b2d40b56c45f5a487f6d8978fcbf56936f5b8073a4fcf"),
    )

    def load(self, files: Files, config: DatasetConfig) -> RawData:
        (users, followed), (lists, songs) = _read_links(files["pairs"]), _read_links(files["bundle_items"])
        n_users, n_lists = 1 + int(users.max()), 1 + int(max(followed.max(), lists.max()))
        names, songs = np.unique(songs, return_inverse=True)
        notes: dict[str, int] = {}
        pairs = merged(users, followed, (n_users, n_lists), notes, files["pairs"].name)
        contents = merged(lists, songs, (n_lists, len(names)), notes, files["bundle_items"].name)
        content = Counts("items", contents, list(map(str, names)))
        return RawData(numbered(n_users), numbered(n_lists), {"train": pairs}, content, notes)


def _read_links(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """Each entry of the lines' lists, and before it the id of its line."""
    links = []
    for line, text in enumerate(read_lines(path), 1):
        numbers = whole_numbers(re.findall(r"[^\s\[\],]+", text), path, line)
        links += [(numbers[0], entry) for entry in numbers[1:]]
    if not links:
        raise BenchError(f"{path} has no list with an entry")
    owners, entries = np.array(links).T
    return owners, entries

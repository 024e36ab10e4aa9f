"""A split that comes as tables of pairs, whose ids are row numbers."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bench.importer.readers.pairs import MAX_IDS, merged, numbered
from bench.importer.readers.raw import Counts, RawData
from bench.importer.tables.header import Heading
from bench.importer.tables.table import InputTable


def read_numbered_parts(files: Mapping[str, Sequence[Path]], headers: tuple[str, str], content: Counts) -> RawData:
    """`files` are those of each part. `headers` name the user and the target, whose id is its row of `content`."""
    n_targets, notes = content.values.shape[0], dict[str, int]()

    def read(path: Path) -> list[np.ndarray]:
        table = InputTable(path, Heading(headers))
        user, target = map(table.position, headers)
        rows = table.columns([user, target])
        return [rows.positions(user, MAX_IDS), rows.positions(target, n_targets)]

    pairs = {part: np.hstack([read(path) for path in paths]) for part, paths in files.items()}
    n_users = 1 + max(int(users.max(initial=0)) for users, _ in pairs.values())
    parts = {part: merged(ids[0], ids[1], (n_users, n_targets), notes, part) for part, ids in pairs.items()}
    return RawData(numbered(n_users), numbered(n_targets), parts, content, notes)

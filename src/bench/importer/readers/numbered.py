"""Tables of pairs whose ids are positions in other files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bench.importer.tables.header import Heading
from bench.importer.tables.table import InputTable


def read_numbered_pairs(path: Path, limits: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The two columns that `limits` names. Each id is a whole number below its limit, perhaps written as `520.0`."""
    table = InputTable(path, Heading(list(limits)))
    rows = table.columns([table.position(name) for name in limits])
    first, second = (rows.positions(table.position(name), limit) for name, limit in limits.items())
    return first, second

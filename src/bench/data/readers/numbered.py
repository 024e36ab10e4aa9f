"""Tables of pairs whose ids are positions in other files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bench.data.delimited import DelimitedFile
from bench.errors import LineError


def read_numbered_pairs(path: Path, limits: Mapping[str, int]) -> tuple[np.ndarray, np.ndarray]:
    """The two columns that `limits` names. Each id is a whole number below its limit, perhaps written as `520.0`."""
    table, ids = DelimitedFile(path, list(limits)), []
    positions = {name: table.position(name) for name in limits}
    for line, cells in table.rows():
        for name, position in positions.items():
            value = table.number(cells, position, line)
            if not (value.is_integer() and 0 <= value < limits[name]):
                raise LineError(path, line, f"{name} {cells[position]} is no whole number below {limits[name]:,}")
            ids.append(value)
    pairs = np.array(ids, np.int32).reshape(-1, 2)
    return pairs[:, 0], pairs[:, 1]

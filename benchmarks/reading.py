"""What it takes to read a user's tables and to score new items: `python benchmarks/reading.py [OTHER_SRC]`.

With the `src` folder of another checkout, such as that of 0.1.0, the pairs are read by that one too, and the ratio of
the two is given. All data is generated. Times are CPU seconds after the imports.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv

import bench

SRC = Path(__file__).parents[1] / "src"
_READ = """
import json, sys, time
from pathlib import Path
import pandas, sklearn.feature_extraction.text
from bench import load_data
started = time.process_time()
split = load_data(sys.argv[1])._split
seconds = time.process_time() - started
digest = split.digest
peak = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9
print(json.dumps([seconds, peak, digest]))
"""


def read(folder: Path, src: Path = SRC) -> tuple[float, float, str]:
    """The seconds from the files to the split, the process's peak in GB, and the data's digest."""
    environment = os.environ | {"PYTHONPATH": str(src), "OMP_NUM_THREADS": "1"}
    return tuple(json.loads(subprocess.check_output([sys.executable, "-P", "-c", _READ, folder], env=environment)))


def write_pairs(folder: Path, count: int, users: int, items: int) -> None:
    rng = np.random.default_rng(0)
    ids = {side: (n * rng.random(count) ** 2).astype(int) for side, n in {"user": users, "item": items}.items()}
    columns = {
        side: pa.array([f"{side[0]}{n}" for n in range(numbers.max() + 1)]).take(numbers)
        for side, numbers in ids.items()
    }
    csv.write_csv(pa.table(columns), folder / "interactions.csv", csv.WriteOptions(quoting_style="none"))


def pairs(other: Path | None = None) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as name:
        folder, items = Path(name), 20_000
        write_pairs(folder, 5_000_000, 200_000, items)
        titles = [f"word{n % 97} word{n % 89} word{n % 83}" for n in range(items)]
        pd.DataFrame({"item": [f"i{n}" for n in range(items)], "title": titles}).to_csv(
            folder / "items.csv", index=False
        )
        seconds, peak, digest = read(folder)
        yield f"5 million pairs (generated): {seconds:.1f} s, {peak:.2f} GB"
        if other:
            before, peak, other_digest = read(folder, other)
            same = "the same data" if digest == other_digest else "OTHER DATA"
            yield f"the other checkout: {before:.1f} s, {peak:.2f} GB, {same}"
            yield f"this one takes {seconds / before:.2f} of its time"


def vectors(count: int = 200_000, size: int = 768) -> Iterator[str]:
    values = np.random.default_rng(0).standard_normal((count, size), np.float32)
    ids = pa.array([f"i{n}" for n in range(count)])
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_pairs(folder, 1_000_000, 50_000, count)
        csv.write_csv(pa.table({"item": ids}), folder / "items.csv")
        for file in ("vectors.npy", "vectors.csv"):
            if file.endswith(".npy"):
                np.save(folder / file, values)
            else:
                table = pa.table({"item": ids} | {f"e{n}": column for n, column in enumerate(values.T)})
                csv.write_csv(table, folder / file, csv.WriteOptions(quoting_style="none"))
            seconds, peak, _ = read(folder)
            yield f"{count:,} vectors of {size} numbers (generated) in {file}: {seconds:.0f} s, {peak:.2f} GB"
            (folder / file).unlink()


def new_targets(items: int = 20_000, added: int = 1000) -> Iterator[str]:
    rng = np.random.default_rng(0)
    titles = [" ".join(f"word{n}" for n in rng.integers(2000, size=20)) for _ in range(items + added)]
    content = pd.DataFrame({"item": [f"i{n}" for n in range(items + added)], "title": titles})
    with tempfile.TemporaryDirectory() as name:
        write_pairs(Path(name), 500_000, 50_000, items)
        content[:items].to_csv(Path(name, "items.csv"), index=False)
        bench.train(bench.load_data(name), "ridge", out=Path(name, "run"))
        started = time.process_time()
        bench.load_run(Path(name, "run")).recommend(new=content[items:])
    yield f"{added:,} new items for 50,000 users (generated), by ridge: {time.process_time() - started:.1f} s"


if __name__ == "__main__":
    for case in (pairs(*map(Path, sys.argv[1:2])), vectors(), new_targets()):
        for line in case:
            print(line, flush=True)

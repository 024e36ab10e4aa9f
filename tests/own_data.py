"""Small generated folders of a user's own data."""

from pathlib import Path

import numpy as np
import pandas as pd
import yaml

import bench
from bench.catalog import find_dataset, find_split
from bench.data.audit import audit
from bench.prepare import load_split

TOPICS = [
    ["star", "planet", "orbit", "comet"],
    ["pasta", "sauce", "basil", "oven"],
    ["goal", "match", "league", "team"],
]


def shop(users=45, items=30):
    """Pairs and items as data frames. Users and items have one of three topics, and mostly pair within it."""
    rng = np.random.default_rng(0)
    liked = [(u, i) for u in range(users) for i in range(items) if rng.random() < (0.6 if u % 3 == i % 3 else 0.02)]
    pairs = pd.DataFrame([(f"u{u}", f"i{i}") for u, i in liked], columns=["user", "item"])
    titles = [" ".join(rng.choice(TOPICS[i % 3], 3)) for i in range(items)]
    return pairs, pd.DataFrame({"item": [f"i{i}" for i in range(items)], "title": titles})


def vectors_for(items, size=6):
    values = np.random.default_rng(1).normal(size=(len(items), size)).round(4)
    return pd.concat([items[["item"]], pd.DataFrame(values).add_prefix("e")], axis=1)


def bundle_shop(users=60, bundles=40, items=200):
    """The pairs and the bundles' items."""
    rng = np.random.default_rng(0)
    pairs = [(f"u{u}", f"b{b}") for u in range(users) for b in rng.choice(bundles, 5, replace=False)]
    contents = [(f"b{b}", f"i{i}") for b in range(bundles) for i in rng.choice(items, 4, replace=False)]
    return pd.DataFrame(pairs, columns=["user", "bundle"]), pd.DataFrame(contents, columns=["bundle", "item"])


def write(files, folder="own"):
    """A file's contents are text, bytes, an array, or a data frame, which is saved as the name's ending says."""
    Path(folder).mkdir(exist_ok=True)
    for name, contents in files.items():
        path = Path(folder, name)
        if isinstance(contents, np.ndarray):
            np.save(path, contents)
        elif not isinstance(contents, pd.DataFrame):
            path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        elif path.suffix in (".parquet", ".xlsx"):
            (contents.to_parquet if path.suffix == ".parquet" else contents.to_excel)(path, index=False)
        else:
            contents.to_csv(path, index=False, sep="," if path.suffix == ".csv" else "\t")
    return folder


def spec_of(files, folder="own", /, **config):
    return find_split(find_dataset("own", {"own": {"path": write(files, folder), **config}}))


def split_of(files, folder="own", /, **config):
    return load_split(spec_of(files, folder, **config), Path("raw"))


def audit_of(files, folder="own", /, **config):
    spec = spec_of(files, folder, **config)
    return audit(load_split(spec, Path("raw")), spec)


def study_of(files, folder="own", /, **config):
    """The file of a study whose data set `own` is this folder."""
    experiments = [{"name": "a", "datasets": ["own"], "models": ["ridge"]}]
    study = {"study": "s", "data": {"own": {"path": write(files, folder), **config}}, "experiments": experiments}
    Path("study.yaml").write_text(yaml.safe_dump(study))
    return "study.yaml"


def trained(files, model="ridge", /, rank=None, **config):
    return bench.train(bench.load_data("own", study=study_of(files, **config)), model, out="run", rank=rank)

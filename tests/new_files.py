"""A copy of the package with one more model, data set and splitter, each added as one file and nothing else."""

import shutil
from pathlib import Path

from helpers import ROOT

NEW_FILES = {
    "models/cosine.py": """
from bench.models.profile import Profile


class Cosine(Profile):
    name = "cosine"
    title = "Cosine"
    summary = "The profile under another name."
""",
    "datasets/stripes.py": """
import numpy as np
from scipy.sparse import csr_array

from bench.data.spec import About, Size
from bench.datasets.base import BuiltinDataset
from bench.importer.readers.pairs import numbered
from bench.importer.readers.raw import Counts, RawData


class Stripes(BuiltinDataset):
    name = "stripes"
    revision = 1
    layout = "stripes"
    options = {"cold": "items", "components": 3}
    about = About(title="Stripes (generated)", size=Size(users=300, targets=80, pairs=3000, features=4))

    def load(self, files, config):
        alike = np.arange(300)[:, None] % 4 == np.arange(80) % 4
        pairs = csr_array(alike & (np.random.default_rng(0).random(alike.shape) < 0.5), dtype=np.float32)
        words = csr_array(np.eye(4, dtype=np.float32)[np.arange(80) % 4])
        return RawData(numbered(300), numbered(80), {"train": pairs}, Counts("words", words, numbered(4)), {})
""",
    "splitting/last.py": """
import numpy as np

from bench.data.matrices import keep_columns
from bench.data.split import usual_groups
from bench.splitting.base import Parts, Splitter


class Last(Splitter):
    name = "last"
    revision = 1
    explanation = "The last fifth of the targets is the test."

    def divide(self, dataset, spec):
        part = np.digitize(np.arange(len(dataset.targets)) / len(dataset.targets), [0.6, 0.8])
        train, validation, test = (keep_columns(dataset.pairs, part == number) for number in range(3))
        return Parts(train, validation, test, usual_groups(train))
""",
}


def with_new_files():
    """The environment in which commands use that copy."""
    copy = Path("checkout").absolute()
    shutil.copytree(ROOT / "src", copy / "src")
    for folder in ("config", "workflow", "results"):
        (copy / folder).symlink_to(ROOT / folder)
    for name, text in NEW_FILES.items():
        (copy / "src/bench" / name).write_text(text)
    return {"PYTHONPATH": str(copy / "src")}

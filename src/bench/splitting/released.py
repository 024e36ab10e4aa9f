"""The parts that a data set's files give."""

from bench.data.dataset import Dataset
from bench.data.spec import SplitSpec
from bench.errors import BenchError
from bench.importer.folders import releases_split
from bench.splitting.base import Parts, Splitter
from bench.splitting.draws import Generator, single_split


class ReleasedSplitter(Splitter):
    """If the files give no validation part, an eighth of training becomes one."""

    name = "released"
    revision = 1

    def check(self, spec: SplitSpec) -> None:
        if not releases_split(spec.dataset.config):
            raise BenchError(f"{spec.dataset.name} has no released split; use `split: random`")

    def divide(self, dataset: Dataset, spec: SplitSpec) -> Parts:
        return single_split(dataset, spec.holdout, Generator(0), keep_released=True)

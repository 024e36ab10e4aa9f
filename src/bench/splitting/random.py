"""A seeded 7:1:2 split of all pairs, whatever parts the files give."""

from bench.data.dataset import Dataset
from bench.data.spec import SplitSpec
from bench.splitting.base import Parts, Splitter
from bench.splitting.draws import Generator, single_split


class RandomSplitter(Splitter):
    name = "random"
    revision = 1
    is_numbered = True

    def divide(self, dataset: Dataset, spec: SplitSpec) -> Parts:
        return single_split(dataset, spec.holdout, Generator(spec.seed), keep_released=False)

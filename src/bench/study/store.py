"""Where things are kept. Runs are stored once, outside any study, so that studies share them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bench.data.audit import Audit, require_same_data
from bench.data.dataset import Dataset
from bench.data.spec import DatasetSpec, SplitSpec
from bench.data.split import Split

if TYPE_CHECKING:  # jobs import torch, which the jobs that make data do without
    from bench.study.jobs import Job

STORE = Path("results/_store")


@dataclass(frozen=True)
class Store:
    """A folder in `reuse` is read only, and has the same `records/` and `audits/` as the store."""

    root: Path = STORE
    reuse: Sequence[Path] = ()

    def _reused(self, *names: str) -> Path:
        """The first that exists, else the place in the store where the last name would be written."""
        places = [folder / name for name in names for folder in (*self.reuse, self.root)]
        return next((place for place in places if place.exists()), places[-1])

    @property
    def raw(self) -> Path:
        return self.root / "raw"

    def downloaded(self, spec: DatasetSpec) -> Path:
        """Marks that the files were verified."""
        return self.root / "downloaded" / spec.key

    def data_log(self, step: str, key: str) -> Path:
        return self.root / "logs" / f"_{step}" / f"{key}.log"

    def dataset(self, spec: DatasetSpec) -> Path:
        return self.root / "datasets" / f"{spec.key}.npz"

    def split(self, spec: SplitSpec) -> Path:
        return self.root / "splits" / f"{spec.key}.npz"

    def has_split(self, spec: SplitSpec) -> bool:
        return self.split(spec).exists() and self.dataset(spec.dataset).exists()

    def load_split(self, spec: SplitSpec) -> Split:
        return Split.load(self.split(spec), Dataset.load(self.dataset(spec.dataset)))

    def own_audit(self, spec: SplitSpec) -> Path:
        return self.root / "audits" / f"{spec.key}.npz"

    def audit(self, spec: SplitSpec) -> Path:
        return self._reused(f"audits/{spec.key}.npz")

    def check_against_audit(self, spec: SplitSpec, split: Split) -> None:
        """Refuse a split whose data is not that of its audit, which may be a reused one."""
        if (path := self.audit(spec)).exists():
            require_same_data(spec, {split.digest, Audit.load(path).digest})

    def own_labels(self, spec: SplitSpec) -> Path:
        return self.root / "audits" / f"{spec.key}-labels.npz"

    def labels(self, spec: SplitSpec) -> Path:
        return self._reused(f"audits/{spec.key}-labels.npz")

    def factors(self, job: Job) -> Path:
        return self.root / "factors" / f"{job.key}.safetensors"

    def folder(self, job: Job) -> Path:
        """The job's weights and checkpoint."""
        return self.root / "runs" / job.key

    def own_record(self, job: Job) -> Path:
        return self.root / "records" / f"{record_name(job)}.npz"

    def record(self, job: Job) -> Path:
        """A full record also serves a study that wants validation alone."""
        return self._reused(*dict.fromkeys([f"records/{job.key}.npz", f"records/{record_name(job)}.npz"]))

    def result(self, job: Job) -> Path:
        """What the job is to make: a backbone's factors, or a record."""
        return self.factors(job) if job.role == "backbone" else self.record(job)

    def log(self, job: Job) -> Path:
        return self.root / "logs" / f"{record_name(job)}.log"


def record_name(job: Job) -> str:
    return f"{job.key}-validation" if job.role == "run" and not job.test else job.key


@dataclass(frozen=True)
class RunFolder(Store):
    """The store of one run made without Snakemake: its own files lie at the top."""

    def folder(self, job: Job) -> Path:
        return self.root if job.role == "run" else super().folder(job)

    def own_record(self, job: Job) -> Path:
        return self.root / "record.npz"

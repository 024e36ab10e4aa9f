"""Where things are kept. Runs are stored once, outside any study, so that studies share them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from bench.data.audit import AUDIT_REVISION, Audit, audit, require_same_data
from bench.data.dataset import Dataset
from bench.data.spec import DatasetSpec, SplitSpec
from bench.data.split import Split
from bench.errors import BenchError
from bench.evaluation.task import BRIEF_DEPTH, USUAL_DEPTH

if TYPE_CHECKING:  # jobs import torch, which the jobs that make data do without
    from bench.runs.job import Job

STORE = Path("results/_store")
WEIGHTS = "weights.safetensors"

#: The endings of the records of one fit. Each holds all that those before it hold: shallow test ranks; both parts' to
#: the usual depth; the warm view too, which records of version 1 lack; and ranks to the largest K.
_EVALUATIONS = _BRIEF, _USUAL, _WARM, _DEEP = "-brief", "", "-warm", "-deep"
#: It follows those endings in a plug-in's record. A record without it was made when a model could still write to the
#: data that it was evaluated on, so it is made again from the weights.
_ISOLATED = "-isolated"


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

    def model_downloaded(self, spec: DatasetSpec) -> Path:
        """Marks that the model of its sentence embeddings could be loaded."""
        return self.root / "downloaded-model" / spec.key

    def embedded(self, spec: DatasetSpec) -> Path:
        """Marks that the sentence embeddings of its texts are in `raw`."""
        return self.root / "embedded" / spec.key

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

    def leaks(self, specs: Sequence[SplitSpec]) -> list[str]:
        """A line for each leak in the audits that there are of these splits."""
        audits = [(spec, Audit.load(path)) for spec in specs if (path := self.audit(spec)).exists()]
        return [f"LEAK in {spec.dataset.name} ({spec.label}): {leak}" for spec, found in audits for leak in found.leaks]

    def audit_again(self, specs: Sequence[SplitSpec]) -> None:
        """Check again the stored splits of tables of content that have no audit by today's rules.

        A split that would be refused today is refused here too, so that its records are not reused. Otherwise its
        audit is replaced, and its records stay.
        """
        for spec in specs:
            config, path = spec.dataset.config, self.own_audit(spec)
            if not (config.has_text and (config.path or isinstance(config.content, dict)) and self.has_split(spec)):
                continue
            if path.exists() and Audit.load(path).revision >= AUDIT_REVISION:
                continue
            split = replace(self.load_split(spec), accepts_counts=config.states_content)
            if leaks := split.leaks():
                raise BenchError(f"the split of {spec.dataset.name} ({spec.label}) cannot be used: {'; '.join(leaks)}")
            audit(split, spec).save(path)

    def check_against_audit(self, spec: SplitSpec, split: Split) -> None:
        """Refuse a split whose data is not that of its audit, which may be a reused one."""
        if (path := self.audit(spec)).exists():
            require_same_data(spec, {split.digest, Audit.load(path).digest})

    def own_labels(self, spec: SplitSpec) -> Path:
        return self.root / "audits" / f"{spec.key}.labels.npz"

    def labels(self, spec: SplitSpec) -> Path:
        return self._reused(f"audits/{spec.key}.labels.npz")

    def factors(self, job: Job) -> Path:
        return self.root / "factors" / f"{job.key}.safetensors"

    def folder(self, job: Job) -> Path:
        """The job's weights and checkpoint."""
        return self.root / "runs" / job.key

    def own_record(self, job: Job) -> Path:
        return self.root / "records" / f"{record_name(job)}.npz"

    def brief_record(self, job: Job) -> Path:
        """Where `Record.brief` goes. No job writes one."""
        return self.root / "records" / f"{job.key}{_BRIEF}.npz"

    def _stored(self, job: Job, endings: Sequence[str]) -> Path | None:
        """The first that exists. A record with test results also serves a study that wants validation alone."""
        names = [f"{job.key}{ending}{part}" for ending in endings for part in dict.fromkeys(["", _part_ending(job)])]
        places = (folder / f"records/{name}.npz" for name in names for folder in (*self.reuse, self.root))
        return next((place for place in places if place.exists()), None)

    def best_record(self, job: Job) -> Path | None:
        """One that has all that the job's task asks for, else the one that has the most."""
        return self._stored(job, [*_serving(job), *_lesser(job)])

    def record(self, job: Job) -> Path:
        """The job's record, or where it is to be written.

        One that falls short of the task is made again from the weights. Without those it stands: nothing is trained
        again for the sake of a metric, a K or a view.
        """
        if whole := self._stored(job, _serving(job)):
            return whole
        short = self._stored(job, _lesser(job))
        return short if short and not self.has_weights(job) else self.own_record(job)

    def falls_short(self, job: Job) -> bool:
        """Whether the job has a record, but none that is sure to have all that its task asks for."""
        return bool(self._stored(job, _lesser(job)) and not self._stored(job, _serving(job)))

    def has_weights(self, job: Job) -> bool:
        return (self.folder(job) / WEIGHTS).exists()

    def result(self, job: Job) -> Path:
        """What the job is to make: a backbone's factors, or a record."""
        return self.factors(job) if job.role == "backbone" else self.record(job)

    def log(self, job: Job) -> Path:
        return self.root / "logs" / f"{record_name(job)}.log"


def _evaluation(job: Job) -> str:
    """The ending of the record that the job writes."""
    if job.role != "run":
        return _USUAL
    if job.task.depth > USUAL_DEPTH:
        return _DEEP
    return _WARM if "warm" in job.task.views and job.split.dataset.config.holdout in ("pairs", "mixed") else _USUAL


def _serving(job: Job) -> list[str]:
    """The endings of the records that have all that the job's task asks for."""
    if job.role != "run":
        return [_USUAL]
    brief_serves = job.test and job.task.list_length <= BRIEF_DEPTH
    endings = [ending + _plugin_ending(job) for ending in _EVALUATIONS[_EVALUATIONS.index(_evaluation(job)) :]]
    return [*endings, _BRIEF] if brief_serves else endings


def _lesser(job: Job) -> list[str]:
    """The endings of the job's other records, the fullest first."""
    endings = dict.fromkeys(ending + own for own in (_plugin_ending(job), "") for ending in reversed(_EVALUATIONS))
    return [ending for ending in endings if job.role == "run" and ending not in _serving(job)]


def _plugin_ending(job: Job) -> str:
    return _ISOLATED if job.role == "run" and job.model.plugin else ""


def _part_ending(job: Job) -> str:
    return "-validation" if job.role == "run" and not job.test else ""


def record_name(job: Job) -> str:
    return job.key + _evaluation(job) + _plugin_ending(job) + _part_ending(job)


@dataclass(frozen=True)
class RunFolder(Store):
    """The store of one run made without Snakemake: its own files lie at the top."""

    def folder(self, job: Job) -> Path:
        return self.root if job.role == "run" else super().folder(job)

    def own_record(self, job: Job) -> Path:
        return self.root / "record.npz"

    def best_record(self, job: Job) -> Path | None:
        return path if (path := self.own_record(job)).exists() else None

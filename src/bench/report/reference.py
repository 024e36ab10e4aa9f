"""The committed results: records of the built-in studies on real data, and the report of `cpu` from those alone."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from bench.analysis.results import Results
from bench.errors import BenchError
from bench.report.build import build_all
from bench.storage import atomic
from bench.study.config import load_study
from bench.study.plan import Plan

REFERENCE = Path("results/reference")
_SHOWN, _KEPT = "cpu", ("cpu", "papers")


def _exists() -> bool:
    return (REFERENCE / "records").is_dir()


def _plan(study: str, folders: Sequence[Path] = ()) -> Plan:
    """A built-in study that looks in the reference folder first, then in `folders`, and never in the local store."""
    reuse = list(map(str, [REFERENCE, *folders] if _exists() else folders))
    return Plan(load_study(study, {"reuse": reuse}).model_copy(update={"study": REFERENCE.name}), REFERENCE)


def _files(plan: Plan) -> dict[Path, Path]:
    """Each record, audit and file of labels that the plan finds, by its place in the reference folder."""
    store = plan.store
    records = {job.key: store.record(job) for job in plan.jobs if job.role != "backbone"}
    found = {(store.root / "records" / key).with_name(path.name): path for key, path in records.items()}
    found |= {store.own_audit(split): store.audit(split) for split in plan.splits}
    found |= {store.own_labels(split): store.labels(split) for split in plan.splits}
    return {place: path for place, path in found.items() if path.exists()}


def add_records(folders: Sequence[Path]) -> int:
    """Copy what the reference lacks, and return the number of files. Runs on users' data or of plug-ins stay out."""
    plans = [_plan(study, folders) for study in _KEPT]
    for plan in plans:
        Results(plan)  # refuses what is damaged or does not compare, before anything is copied
    new = {place: path for plan in plans for place, path in _files(plan).items() if not place.exists()}
    for place, path in new.items():
        with atomic(place) as scratch:
            shutil.copyfile(path, scratch)
    return len(new)


def unplanned() -> list[Path]:
    """Files that a change of settings or of a revision has left behind."""
    if not _exists():
        raise BenchError(f"there is no {REFERENCE}/records here. Run this at the top of a checkout.")
    planned = {place for study in _KEPT for place in _files(_plan(study))}
    return sorted(set(REFERENCE.rglob("*.npz")) - planned)


def rebuild() -> Path:
    return build_all(_plan(_SHOWN))

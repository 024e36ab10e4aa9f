"""The committed results: records of the built-in studies on real data, and the report from those alone."""

import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from bench.analysis.aggregate import write_tables
from bench.analysis.leaderboard import Leaderboard
from bench.analysis.results import Results
from bench.errors import BenchError
from bench.report.build import write_files
from bench.report.page import Shown, render_joint_page
from bench.results.record import Record
from bench.runs.job import Job
from bench.storage import atomic, write_text
from bench.study.config import load_study
from bench.study.plan import Plan

REFERENCE, REPORT = Path("results/reference"), Path("reports/reference")
_KEPT = ("cpu", "papers", "leaderboard")
_PURPOSES = {
    "leaderboard": (
        "Which model is best? All have the same folds and tuning budget, but several published models are handicapped, "
        "so their gaps to the simple methods are partly our doing."
    ),
    "reproduction": "Are the papers reproduced? With one split and unequal tuning, these runs settle no order.",
}


def _exists() -> bool:
    return (REFERENCE / "records").is_dir()


def _plan(study: str, folders: Sequence[Path] = (), **keys: object) -> Plan:
    """A built-in study that looks in the reference folder first, then in `folders`, and never in the local store."""
    reuse = list(map(str, [REFERENCE, *folders] if _exists() else folders))
    report_folder = REPORT / study if study == "leaderboard" else REPORT
    return Plan(load_study(study, {"reuse": reuse, **keys}), REFERENCE, report_folder)


def _is_kept_brief(job: Job) -> bool:
    return job.role == "run" and job.split.method == "folds"


def _files(plan: Plan) -> dict[Path, Path]:
    """Each record, audit and file of labels that the plan finds, by its place in the reference folder."""
    store, found = plan.store, {}
    for job in (job for job in plan.jobs if job.role != "backbone"):
        path = store.record(job)
        found[store.brief_record(job) if _is_kept_brief(job) else store.own_record(job).with_name(path.name)] = path
    found |= {store.own_audit(split): store.audit(split) for split in plan.splits}
    found |= {store.own_labels(split): store.labels(split) for split in plan.splits}
    return {place: path for place, path in found.items() if path.exists()}


def add_records(folders: Sequence[Path]) -> int:
    """Copy what the reference lacks, and return the number of files. Runs on users' data or of plug-ins stay out."""
    plans = [_plan(study, folders) for study in _KEPT]
    for plan in plans:
        Results(plan)  # refuses what is damaged or does not compare, before anything is copied
    new = {place: path for plan in plans for place, path in _files(plan).items() if not place.exists()}
    brief = {plan.store.brief_record(job): job for plan in plans for job in plan.runs if _is_kept_brief(job)}
    for place, path in new.items():
        if job := brief.get(place):
            Record.load(path).brief(job.task.measures).save(place)
        else:
            with atomic(place) as scratch:
                shutil.copyfile(path, scratch)
    return len(new)


def unplanned() -> list[Path]:
    """Files that a change of settings or of a revision has left behind."""
    if not _exists():
        raise BenchError(f"there is no {REFERENCE}/records here. Run this at the top of a checkout.")
    planned = {place for study in _KEPT for place in _files(_plan(study))}
    return sorted(set(REFERENCE.rglob("*.npz")) - planned)


def _finished_leaderboard() -> Plan | None:
    """On the data sets where every run has a record. On another, the leader would be whichever ran first."""
    whole = _plan("leaderboard")
    waiting = {job.split.dataset.name: job.split.dataset for job in whole.runs if not whole.store.best_record(job)}
    finished = list(dict.fromkeys(split.dataset.name for split in whole.splits if split.dataset.name not in waiting))
    if not waiting:
        return whole
    absent = f"The study also plans these, whose runs are not finished: {', '.join(d.title for d in waiting.values())}."
    return _plan("leaderboard", datasets=finished, limits=[absent, *whole.study.limits]) if finished else None


def rebuild() -> Path:
    """The tables and the report. Returns the page's path."""
    plans = {"leaderboard": _finished_leaderboard(), "reproduction": _plan("cpu")}
    studies = {name: Leaderboard(Results(plan)) for name, plan in plans.items() if plan}
    write_tables(REFERENCE, list(studies.values()))
    shown = [Shown(name, _PURPOSES[name], write_files(study, os.cpu_count() or 1)) for name, study in studies.items()]
    write_text(REPORT / "index.html", render_joint_page(shown, REPORT, REFERENCE))
    return REPORT / "index.html"

"""Adds finished records to the published results of a checkout."""

import json
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.evaluation.task import USUAL_DEPTH
from bench.results.description import ModelSpec, RunInfo, Search
from bench.results.packs import open_pack, write_pack
from bench.results.published import LEADERBOARD, REFERENCE, REPORTS, STUDIES, layouts, stored_row
from bench.results.record import Record
from bench.results.result_set import ResultSet
from bench.storage import write_text
from bench.study.collect import collect
from bench.study.config import load_study
from bench.study.plan import Plan

#: The published name of each study that is shown. The records of `papers` are kept too.
_SHOWN = {LEADERBOARD: LEADERBOARD, "cpu": "reproduction"}
#: The largest K that a published fold gives.
_FOLD_DEPTH = 20

_StoredRows = list[dict[str, Any]]


def _compact(record: Record) -> Record:
    """A run's record becomes brief. Curves keep four digits, apart from the values that the pruner reads."""

    def rounded(name: str, value: Any) -> Any:
        is_exact = not isinstance(value, float) or (name == "validation" and record.about.role == "trial")
        return value if is_exact else float(f"{value:.4g}")

    history = [{name: rounded(name, value) for name, value in epoch.items()} for epoch in record.history]
    if record.about.role == "trial":
        record = replace(record, ranks={})
    elif "validation" in record.ranks:
        record = record.brief(_FOLD_DEPTH if record.about.split.is_fold else USUAL_DEPTH)
    return replace(record, history=history, is_migrated=False)


def _described(record: Record, run: RunInfo) -> Record:
    """A published record with today's titles and texts. Settings that came later, at their defaults, are not added."""

    def model(today: ModelSpec, then: ModelSpec) -> ModelSpec:
        backbone = today.backbone and then.backbone and model(today.backbone, then.backbone)
        return today.model_copy(update={"settings": then.settings, "changed": then.changed, "backbone": backbone})

    def search(today: Search | None, then: Search | None) -> Search | None:
        if today is None or then is None:
            return today
        backbone = search(today.backbone, then.backbone)
        return today.model_copy(update={"model": model(today.model, then.model), "backbone": backbone})

    kept = {"model": model(run.model, record.about.model), "search": search(run.search, record.about.search)}
    return replace(record, about=run.model_copy(update=kept))


def _first_run(row: Mapping[str, Any], records: Mapping[str, Record]) -> RunInfo:
    return records[row["runs"][0][1]].about


def _run_keys(rows: _StoredRows) -> set[str]:
    return {key for row in rows for _, key in row["runs"]}


def _listed(plan: Plan, results: ResultSet, dataset: str, before: _StoredRows, kept: dict[str, Record]) -> _StoredRows:
    """The rows that a study shows of a data set, where `before` are those that it has shown so far.

    A model joins once it has all of its runs there. A new board, or one on other splits, waits for all of its models,
    since the leader would otherwise be whichever ran first.
    """
    with_jobs = zip(results.rows, plan.rows.values(), strict=True)
    planned = [(row, jobs) for row, jobs in with_jobs if row.about.split.dataset == dataset]
    unfinished = {row.name for row, jobs in planned if any(job.key not in kept for job in jobs.values())}
    rows = [
        stored_row(row, {seed: job.key for seed, job in jobs.items()})
        for row, jobs in planned
        if row.name not in unfinished
    ]
    runs = [_first_run(row, kept) for row in before]
    if {run.split.key for run in runs} != {row.about.split.key for row, _ in planned}:
        return before if unfinished or not planned else rows
    finished = {row.name for row, _ in planned} - unfinished
    rows += [row for row, run in zip(before, runs, strict=True) if run.model.name not in finished]
    places = {(row.about.split.key, row.name, row.listed_as): place for place, (row, _) in enumerate(planned)}

    def place(row: Mapping[str, Any]) -> int:
        run = _first_run(row, kept)
        return places.get((run.split.key, run.model.name, row["listed_as"]), len(places))

    return sorted(rows, key=place)


def _outdated(plan: Plan, rows: _StoredRows, records: Mapping[str, Record]) -> list[str]:
    """The models of those published rows that have a run which the study no longer plans."""
    planned = {job.key for job in plan.runs}
    old = (row for row in rows if _run_keys([row]) - planned)
    return sorted({_first_run(row, records).model.name for row in old})


def _write_evidence(sets: Iterable[ResultSet], split_keys: set[str]) -> None:
    """Keep an audit and labels for just these splits. Only the labels of the test part and the rows' direction stay."""
    for track in (track for results in sets for track in results.single_tracks):
        path = REFERENCE / "audits" / f"{track.split.key}.npz"
        if track.audit and track.labels and not path.exists():
            wanted = {key: own for key, own in track.labels.candidates.items() if key[:2] == (track.task.rank, "test")}
            track.audit.save(path)
            replace(track.labels, candidates=wanted).save(path.with_suffix(".labels.npz"))
    for path in REFERENCE.glob("audits/*.npz"):
        if path.stem.removesuffix(".labels") not in split_keys:
            path.unlink()


def _write_layouts(
    sets: Mapping[str, ResultSet], outdated: Mapping[str, dict[str, list[str]]], renewed: Container[str]
) -> None:
    """`outdated` has each study's `Layout.outdated`, and `renewed` the studies that show new runs.

    An experiment that a study no longer has stays in its layout, since published rows may belong to it. The limits that
    were published stay for as long as an outdated row does, and today's join them once there are new runs.
    """
    before, stored = layouts(REFERENCE), {}
    for name, shown in _SHOWN.items():
        layout = sets[name].layout
        today = {experiment.name for experiment in layout.experiments}
        gone = [own for own in before[shown].experiments if own.name not in today] if shown in before else []
        changes = {"name": shown, "experiments": [*layout.experiments, *gone], "outdated": outdated[name]}
        if outdated[name] and shown in before:
            changes["limits"] = list(
                dict.fromkeys([*before[shown].limits, *(layout.limits if name in renewed else ())])
            )
        layout = layout.model_copy(update=changes)
        stored[shown] = layout.model_dump(mode="json", exclude_defaults=True)
    write_text(REFERENCE / STUDIES, json.dumps(stored, indent=1) + "\n")


def publish(folders: Sequence[Path]) -> int:
    """Add what the built-in studies plan and the stores have, and return the number of new records.

    Runs on users' data or of plug-ins stay out. A published record is never replaced, and a published row stays until
    its model has all of its runs anew. If a record is damaged or does not compare, nothing is written.
    """
    reuse = [str(folder) for folder in ([REFERENCE, *folders] if (REFERENCE / "records").is_dir() else folders)]
    reports = {name: REPORTS[shown] for name, shown in _SHOWN.items()}
    plans = {
        name: Plan(load_study(name, {"reuse": reuse}), REFERENCE, reports.get(name), stand_ins=False)
        for name in [*_SHOWN, "papers"]
    }
    sets = {name: collect(plan) for name, plan in plans.items()}
    packs = {path.stem: open_pack(path) for path in REFERENCE.glob("records/*.npz")}
    old = {key: pack.record(key) for pack in packs.values() for key in pack.keys}
    jobs = [(plan.store, job) for plan in plans.values() for job in plan.jobs if job.role != "backbone"]
    planned = {
        job.key: _described(old[job.key], job.info) if job.key in old else _compact(record)
        for store, job in reversed(jobs)
        if (record := store.read(job))
    }
    records, split_keys = old | planned, set[str]()
    outdated, renewed = {name: dict[str, list[str]]() for name in _SHOWN}, set[str]()
    for dataset in sorted({record.about.split.dataset for record in records.values()}):
        rows = packs[dataset].rows if dataset in packs else {}
        for name, shown in _SHOWN.items():
            before = rows.get(shown, [])
            if own := _listed(plans[name], sets[name], dataset, before, records):
                rows[shown] = own
            if _run_keys(own) - _run_keys(before):
                renewed.add(name)
            if models := _outdated(plans[name], own, records):
                outdated[name][dataset] = models
        listed = [row for own in rows.values() for row in own]
        keys = {*planned, *_run_keys(listed), *(key for row in listed for key in row["trials"])}
        own_records = {key: records[key] for key in keys if records[key].about.split.dataset == dataset}
        write_pack(REFERENCE / "records" / f"{dataset}.npz", own_records, rows)
        split_keys.update(record.about.split.key for record in own_records.values())
    _write_evidence(sets.values(), split_keys)
    _write_layouts(sets, outdated, renewed)
    return len(planned.keys() - old.keys())

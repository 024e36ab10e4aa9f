"""Makes a result set of any store's records, without the study that planned them."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce
from itertools import product
from pathlib import Path
from typing import TypeVar

from bench.data.audit import Audit
from bench.errors import BenchError
from bench.evaluation.task import Task
from bench.results.experiments import EVERY_MODEL, Experiment
from bench.results.folders import evidence_in, records_in
from bench.results.migrations import former_key
from bench.results.record import Part, Record
from bench.results.result_set import Evidence, Layout, ResultSet
from bench.results.rows import Row, Status
from bench.storage import digest

Item = TypeVar("Item")


def _grouped(items: Iterable[Item], key: Callable[[Item], Hashable]) -> dict[Hashable, list[Item]]:
    groups: dict[Hashable, list[Item]] = {}
    for item in items:
        groups.setdefault(key(item), []).append(item)
    return groups


def _stored_runs(folder: Path, part: Part) -> list[Record]:
    """One record for each fit. They are in order of age, with the migrated ones first."""

    def age(found: tuple[str, Record]) -> tuple[bool, float]:
        path = folder / "records" / f"{found[0]}.npz"
        return not found[1].is_migrated, path.stat().st_mtime if path.exists() else 0

    stored = sorted(records_in(folder), key=age)
    todays = {digest(own.about.method): own.about for _, own in stored if not own.is_migrated}
    audits = [path for path in folder.glob("audits/*.npz") if not path.stem.endswith(".labels")]
    split_keys = _grouped(audits, lambda path: Audit.load(path).digest)
    splits = {own.data_digest: own.about.split for _, own in stored}
    fits: dict[str, Record] = {}
    for name, record in stored:
        key, about = (
            name[: len(record.about.key)],
            record.about.model_copy(update={"split": splits[record.data_digest]}),
        )
        if record.is_migrated:  # a newer record may say in full how the model was run
            alike = [run for run in todays.values() if run.model.name == about.model.name]
            for run, audit in product(alike, split_keys.get(record.data_digest, ())):
                full = run.model_copy(update={"split": about.split, "seed": about.seed})
                if former_key(full, audit.stem) == key:
                    key, about = full.key, full
            if about.key != key:  # otherwise the same settings with the same result are one fit, be it tuned or not
                key = digest([about.key, record.selection_value, record.history])
        if record.divergence or part in record.ranks or record.validation_means:
            earlier = fits.pop(key, record)
            fits[key] = replace(max(record, earlier, key=lambda own: own.depth), about=about)
    return list(fits.values())


def _comparable(records: list[Record], evidence: Mapping[str, Evidence]) -> Iterator[list[Record]]:
    """The groups of records that have one direction, and splits of one kind on the same data. The newest is first."""

    def protocol(record: Record) -> Hashable:
        split, (audit, _) = record.about.split, evidence[record.about.split.key]
        size = tuple(audit.counts[name] for name in ("users", "targets", "features", "pairs")) if audit else ()
        return split.dataset, size, split.method, split.holdout, record.about.task.rank

    for group in _grouped(reversed(records), protocol).values():
        versions = _grouped(group, lambda record: record.about.split.dataset_key).values()
        for version in versions if _repeats_a_split(group) else [group]:
            by_data = _grouped(version, lambda record: record.data_digest).values()
            yield from by_data if _repeats_a_split(version) else [version]


def _repeats_a_split(records: list[Record]) -> bool:
    return len({record.about.split.label for record in records}) < len({record.data_digest for record in records})


def _ways(records: list[Record]) -> Iterator[list[Record]]:
    """One model's records, by how it was run. Where that is not known, two runs with one seed stay apart."""
    for way in _grouped(records, lambda own: own.about.role == "outside" or digest(own.about.method)).values():
        is_unclear = len({(record.data_digest, record.about.seed) for record in way}) < len(way)
        yield from ([record] for record in way) if is_unclear else [way]


def _by_model(records: list[Record]) -> Iterator[tuple[str, list[Record]]]:
    """Each way in which a model was run, with a name. If there are several, the name says how they differ."""
    for own in _grouped(records, lambda record: record.about.model.name).values():
        name, ways, names = own[0].about.model.name, list(_ways(own)), []
        firsts = [{} if way[0].about.role == "outside" else way[0].settings for way in ways]
        differing = [key for key in firsts[0] if any(other.get(key) != firsts[0][key] for other in firsts)]
        for way, settings in zip(ways, firsts, strict=True):
            search = way[0].about.search
            details = [f"{search.trials} trials"] if search else [f"{key}={settings.get(key)}" for key in differing]
            names.append(f"{name} ({', '.join(details)})" if details and len(ways) > 1 else name)
        for number, (given, way) in enumerate(zip(names, ways, strict=True), 1):
            yield given if names.count(given) == 1 else f"{given} [{number}]", way


def _rows(records: list[Record], dataset: str) -> Iterator[Row]:
    """A row for each model on each of the records' splits. `dataset` is the name under which they are shown."""
    task = reduce(Task.joined, (record.about.task for record in records))
    splits = {own.data_digest: own.about.split.model_copy(update={"dataset": dataset}) for own in records}
    for name, way in _by_model(records):
        model = way[0].about.model.model_copy(update={"name": name})
        for data_digest, split in splits.items():
            about = way[0].about.model_copy(update={"split": split, "task": task, "model": model})
            runs = {own.about.seed: own for own in way if own.data_digest == data_digest}
            row = Row(about, problems={} if runs else {split.seed: Status("waiting")})
            for seed, record in sorted(runs.items()):
                row.add(seed, replace(record, about=about))
            yield row


def open_store(folder: Path, part: Part) -> ResultSet:
    if not (folder / "records").is_dir():
        raise BenchError(f"{folder} is no store: it has no folder `records`")
    if not (records := _stored_runs(folder, part)):
        raise BenchError(f"{folder} holds no run with {part} results")
    evidence = evidence_in([folder], [Row(record.about, records={0: record}) for record in records])
    rows, experiments, versions = list[Row](), dict[tuple[int, str], Experiment](), Counter[Hashable]()
    for number, group in enumerate(_comparable(records, evidence)):
        # Versions of a data set with the same kind of split and direction get numbered names.
        split = group[0].about.split
        versions[kind := (split.dataset, split.method, group[0].about.task.rank)] += 1
        name = split.dataset if versions[kind] == 1 else f"{split.dataset}-{versions[kind]}"
        own = list(_rows(group, name))
        full_models = {row.model.ablation_of for row in own} & {row.name for row in own}
        for row in own:
            # One experiment compares the models, and each full model has one with its ablations.
            first = row.model.ablation_of if row.model.ablation_of in full_models else ""
            for focus in [first, row.name] if row.name in full_models else [first]:
                keys = {"datasets": [name], "models": [EVERY_MODEL], "focus": focus or None, "ablation": bool(focus)}
                experiment = Experiment(name=f"e{len(experiments)}", **keys)
                row.experiments.append(experiments.setdefault((number, focus), experiment).name)
        rows += own
    return ResultSet(Layout(name=folder.name, part=part, experiments=list(experiments.values())), rows, evidence)

"""Makes a result set of any store's records, without the study that planned them."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TypeVar

from bench.errors import BenchError
from bench.results.description import SplitInfo
from bench.results.experiments import EVERY_MODEL, Experiment
from bench.results.folders import evidence_in, records_in
from bench.results.record import Part, Record
from bench.results.result_set import Evidence, Layout, ResultSet
from bench.results.rows import Row, Status
from bench.storage import digest

Key = TypeVar("Key", bound=Hashable)


def _grouped(records: Iterable[Record], key: Callable[[Record], Key]) -> dict[Key, list[Record]]:
    groups: dict[Key, list[Record]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups


def _comparable(records: list[Record]) -> Iterator[list[Record]]:
    """The groups of records that have one direction, and splits of one kind on the same data."""
    described = {record.data_digest: record.about.split for record in records}

    def protocol(record: Record) -> Hashable:
        split = described[record.data_digest]
        return split.dataset, split.dataset_key, split.method, split.holdout, record.about.task.rank

    for group in _grouped(records, protocol).values():
        by_data = _grouped(group, lambda record: record.data_digest)
        is_ambiguous = len({record.about.split.label for record in group}) < len(by_data)
        yield from by_data.values() if is_ambiguous else [group]


def _by_model(records: list[Record]) -> Iterator[tuple[str, list[Record]]]:
    """Each way in which a model was run, with a name. If there are several, the name says how they differ."""
    for name, own in _grouped(records, lambda record: record.about.model.name).items():
        ways = _grouped(own, lambda record: digest(record.about.method))
        firsts, names = [way[0].settings for way in ways.values()], []
        differing = [key for key in firsts[0] if any(other.get(key) != firsts[0][key] for other in firsts)]
        for way, settings in zip(ways.values(), firsts, strict=True):
            search = way[0].about.search
            details = [f"{search.trials} trials"] if search else [f"{key}={settings.get(key)}" for key in differing]
            names.append(f"{name} ({', '.join(details)})" if details and len(ways) > 1 else name)
        for given, (method, way) in zip(names, ways.items(), strict=True):
            yield given if names.count(given) == 1 else f"{given} [{method[:6]}]", way


def _rows(records: list[Record], splits: dict[str, SplitInfo]) -> Iterator[Row]:
    """A row for each model on each of the splits, which are given by the digest of their data."""
    task = records[-1].about.task
    for record in records:
        task = task.joined(record.about.task)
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
    records = [own for _, own in records_in(folder) if own.divergence or part in own.ranks or own.validation_means]
    if not records:
        raise BenchError(f"{folder} holds no run with {part} results")
    # Of two evaluations of one fit, the fuller comes last, and so is the one that stays.
    records.sort(key=lambda record: (not record.is_migrated, len(record.ranks), len(record.views), record.depth))
    rows, experiments = list[Row](), dict[tuple[int, str], Experiment]()
    evidence, taken = dict[str, Evidence](), set[tuple[str, str, str]]()
    for number, group in enumerate(_comparable(records)):
        latest = {record.data_digest: record for record in group}
        found = evidence_in([folder], [Row(own.about, records={0: own}) for own in latest.values()])
        # Two versions of a data set that have the same splits get two names.
        dataset, tracks = group[0].about.split.dataset, [(own.about.split.label, own.about.task.rank) for own in group]
        names = (f"{dataset}-{n}" if n > 1 else dataset for n in count(1))
        name = next(name for name in names if taken.isdisjoint((name, *track) for track in tracks))
        taken.update((name, *track) for track in tracks)
        evidence |= found
        own = list(_rows(group, {key: r.about.split.model_copy(update={"dataset": name}) for key, r in latest.items()}))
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

"""One run outside any study, with all of its state in one folder."""

import json
import sys
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bench.data.split import Split
from bench.errors import BenchError, NonFiniteError
from bench.models.registry import Registry
from bench.outputs import Inputs
from bench.results.record import Record
from bench.results.tables import METRIC_COLUMNS, metric_lines
from bench.runs.devices import DeviceChoice
from bench.runs.job import Job
from bench.runs.ownership import RUN_FILES, TABLES, Contents, Manifest, Subject, plugin_inputs
from bench.runs.run import own_folder
from bench.runs.store import RunFolder
from bench.runs.worker import execute
from bench.storage import discard, write_csv
from bench.study.options import Setup
from bench.study.settings import model_spec, resolve, study_registry, take_backbone_settings
from bench.study.tuned import Tuned, tuned_settings, with_plain_names


def plan_run(
    setup: Setup,
    model: str,
    choices: Mapping[str, Any],
    seed: int | None,
    settings: Mapping[str, Any],
    plugins: Sequence[str | Path],
    *,
    test: bool,
    untuned: bool = False,
) -> Job:
    """The one job of a run outside a study. Faults in its names or settings show before any data is read.

    `choices` has keys of `TaskChoices`. With a study, the job has the study's settings and the values that its tuning
    chose, and the console lists them. `settings` win over both.
    """
    spec, study, paths = setup.split, setup.study, list(map(str, plugins))
    task, default_seed = setup.task_and_seed(choices, model)
    seed = default_seed if seed is None else seed
    if study:
        registry = study_registry(study.model_copy(update={"plugins": [*study.plugins, *paths]}))
        rules = with_plain_names(study.settings, spec.dataset, study)
    else:
        registry, rules = Registry(paths), []
    entry = registry.ranked(model)
    if reason := entry.model.declines(task.kind):
        raise BenchError(f"{model} declines {spec.dataset.name}: {reason}")
    tuned = Tuned({}, "The study's tuning is left out.")
    if study and not untuned:
        tuned = tuned_settings(setup, registry, entry, task, settings)
    chosen = {**tuned.settings, **settings}
    own, of_backbone = take_backbone_settings(entry, chosen)
    rules += of_backbone
    resolved = resolve(entry, spec.dataset, rules, own, ranks_targets=task.ranks_targets)
    if study:
        usual = resolve(entry, spec.dataset, [], ranks_targets=task.ranks_targets).settings
        print(f"{tuned.origin}\nSettings of {model}, on the split {spec.label} with seed {seed}:", file=sys.stderr)
        sources = {name: "default" if value == usual[name] else "study" for name, value in resolved.settings.items()}
        sources |= dict.fromkeys(tuned.settings, "tuned") | dict.fromkeys(settings, "given")
        for name, value in (resolved.settings | {n: v for n, v in chosen.items() if n not in own}).items():
            print(f"  {name}={json.dumps(value, ensure_ascii=False)} ({sources[name]})", file=sys.stderr)
    planned = model_spec(registry, entry, spec.dataset, rules, resolved.settings, ranks_targets=task.ranks_targets)
    return Job(split=spec, task=task, model=planned, seed=seed, test=test)


def check_folder(job: Job, inputs: Inputs, out: Path, *, overwrite: bool) -> Manifest:
    """Refuse a folder in which `job` would destroy a file. `inputs` are those of its data. Returns its manifest."""
    subject = Subject(job.model.name, job.split.dataset.name, job.split.label, job.seed, job.task.rank)
    manifest, contents = Manifest(subject=subject, inputs=inputs | plugin_inputs(job.model)), Contents(out)
    # A run that computes no test metric leaves alone a `metrics.csv` that is no run's.
    names = [name for name in RUN_FILES if job.test or name != TABLES["test"] or name in contents.owners]
    contents.check(subject, names, manifest.inputs, overwrite=overwrite)
    return manifest


def run_in_folder(
    job: Job, split: Split, inputs: Inputs, out: Path, device: DeviceChoice, *, overwrite: bool
) -> Record:
    """Carry out `job`, with all of its state in `out`."""
    store = RunFolder(out)
    check_folder(job, inputs, out, overwrite=overwrite)
    with own_folder(out / "datasets"):  # one lock for the whole call; `execute` takes that of `out` itself
        # Another process may have filled the folder while this one waited.
        check_folder(job, inputs, out, overwrite=overwrite).save(out)
        split.dataset.save(store.dataset(job.split.dataset))
        split.save(store.split(job.split))
        for backbone in job.backbones.values():
            execute(backbone, store, device)
        before = Contents(out)
        execute(job, store, device, replace_result=True)
        record, earlier = Record.load(store.own_record(job)), before.record
        is_same_fit = not record.divergence and Contents(out).header.get("identity") == before.header.get("identity")
        for part, name in TABLES.items():
            if part in record.ranks:
                write_csv(out / name, METRIC_COLUMNS, metric_lines(record, part, "main", job.seed))
            elif earlier and is_same_fit and part in earlier.ranks:  # earlier test results still hold, and stay
                kept = replace(record, ranks=earlier.ranks | record.ranks, beyond=earlier.beyond | record.beyond)
                kept.save(store.own_record(job))
            elif name in before.owners:  # it describes weights that are gone
                discard(out / name)
    if record.divergence:
        raise NonFiniteError(record.divergence)
    return record

"""`bench job ...`: the commands that Snakemake's rules call. Each takes its job as JSON. They are not public."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

import typer

if TYPE_CHECKING:
    from bench.study.plan import Plan

jobs = typer.Typer()


def _plan(study: str) -> "Plan":
    from bench.study.config import Study
    from bench.study.plan import Plan

    return Plan(Study.parse(json.loads(study), "study"))


@jobs.command()
def download(spec: str) -> None:
    from bench.data.download import fetch_dataset
    from bench.data.spec import DatasetSpec
    from bench.runs.store import Store
    from bench.storage import write_text

    parsed, store = DatasetSpec.model_validate_json(spec), Store()
    fetch_dataset(parsed, store.raw)
    write_text(store.downloaded(parsed), "")


@jobs.command()
def download_model(spec: str) -> None:
    from bench.data.spec import DatasetSpec
    from bench.features.sentences import load_model
    from bench.runs.store import Store
    from bench.storage import write_text

    parsed = DatasetSpec.model_validate_json(spec)
    load_model(parsed.config.embeddings)
    write_text(Store().model_downloaded(parsed), "")


@jobs.command()
def embed(spec: str) -> None:
    from bench.data.spec import DatasetSpec
    from bench.prepare import embed_texts
    from bench.runs.store import Store
    from bench.storage import write_text

    parsed, store = DatasetSpec.model_validate_json(spec), Store()
    embed_texts(parsed, store.raw)
    write_text(store.embedded(parsed), "")


@jobs.command()
def prepare(spec: str) -> None:
    from bench.data.spec import DatasetSpec
    from bench.prepare import prepare as prepare_dataset
    from bench.runs.store import Store

    parsed, store = DatasetSpec.model_validate_json(spec), Store()
    if not store.dataset(parsed).exists():  # another study may have made it since this one was planned
        prepare_dataset(parsed, store.raw).save(store.dataset(parsed))


@jobs.command()
def split(spec: str) -> None:
    from bench.data.dataset import Dataset
    from bench.data.spec import SplitSpec
    from bench.runs.store import Store
    from bench.splitting import make_split

    parsed, store = SplitSpec.model_validate_json(spec), Store()
    make_split(Dataset.load(store.dataset(parsed.dataset)), parsed).validate().save(store.split(parsed))


@jobs.command()
def audit(spec: str) -> None:
    from bench.data.audit import audit as audit_split
    from bench.data.dataset import Dataset
    from bench.data.spec import SplitSpec
    from bench.runs.store import Store
    from bench.splitting import make_split

    parsed, store = SplitSpec.model_validate_json(spec), Store()
    if not store.own_audit(parsed).exists():
        audit_split(make_split(Dataset.load(store.dataset(parsed.dataset)), parsed), parsed).save(
            store.own_audit(parsed)
        )


@jobs.command()
def train(
    job: str, device: str = "auto", jobs_per_gpu: int = 1, reuse: Annotated[list[Path] | None, typer.Option()] = None
) -> None:
    from bench.runs.devices import DeviceChoice, keep_freed_memory
    from bench.runs.job import Job
    from bench.runs.store import Store
    from bench.runs.worker import execute

    keep_freed_memory()
    execute(Job.model_validate_json(job), Store(reuse=reuse or ()), cast(DeviceChoice, device), jobs_per_gpu)


@jobs.command()
def batch(
    runs: str, device: str = "auto", jobs_per_gpu: int = 1, reuse: Annotated[list[Path] | None, typer.Option()] = None
) -> None:
    from bench.runs.batch_worker import execute_batch, unpack
    from bench.runs.devices import DeviceChoice, keep_freed_memory
    from bench.runs.store import Store

    keep_freed_memory()
    execute_batch(unpack(runs), Store(reuse=reuse or ()), cast(DeviceChoice, device), jobs_per_gpu)


@jobs.command()
def cards() -> None:
    import torch

    from bench.runs.cuda import try_card

    # Card 0 is tried in any case, so that a torch that counts none says why.
    print("\n".join(map(try_card, range(max(1, torch.cuda.device_count())))))


@jobs.command()
def aggregate(study: str, stamp: Path) -> None:
    from bench.study.output import write_complete_results

    write_complete_results(_plan(study), stamp)


@jobs.command()
def report(study: str, with_results: bool = False, processes: int = 1) -> None:
    from bench.report.build import build_report
    from bench.study.collect import collect
    from bench.study.freshness import results_folder
    from bench.study.output import build_all

    plan = _plan(study)
    if with_results:
        print(build_all(plan))
    else:
        print(build_report(collect(plan), plan.report_folder, results_folder(plan.study), processes))

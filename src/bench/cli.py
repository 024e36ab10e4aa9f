"""The `bench` command. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import os
import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bench import __version__
from bench.cli_jobs import jobs
from bench.errors import BenchError

if TYPE_CHECKING:
    from bench.data.spec import SplitSpec
    from bench.study.plan import Plan

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(jobs, name="job", hidden=True)


class Device(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class SplitMethod(StrEnum):
    released = "released"
    random = "random"
    folds = "folds"
    time = "time"


class Holdout(StrEnum):
    targets = "targets"
    both = "both"
    pairs = "pairs"
    mixed = "mixed"


class Listed(StrEnum):
    bundles = "bundles"
    items = "items"
    users = "users"


DatasetArgument = Annotated[str, typer.Argument(help="A data set's name, or a folder.")]
StudyArgument = Annotated[str, typer.Argument(help="papers, cpu, leaderboard, demo, or a study's file.")]
StudyOption = Annotated[str | None, typer.Option(help="Take data, plug-ins, settings and the task from it.")]
SplitOption = Annotated[SplitMethod | None, typer.Option(help="Default: the released split, where there is one.")]
SplitSeedOption = Annotated[int, typer.Option(help="The seed of a random split, or a fold's number.")]
HoldoutOption = Annotated[Holdout | None, typer.Option(help="What the split holds out. Default: the data set's.")]
RankOption = Annotated[Listed | None, typer.Option(help="What a list holds. Default: the data set's.")]
KOption = Annotated[list[int] | None, typer.Option("--k", "-k", help="A list length to measure at; repeat it.")]
ConfigOption = Annotated[
    list[str] | None, typer.Option(metavar="KEY=VALUE", help="As Snakemake's --config; repeat it.")
]
RunArgument = Annotated[Path, typer.Argument(help="The folder of a trained run.")]
MovedPluginOption = Annotated[Path | None, typer.Option(help="The model's file, if it has moved.")]
SetOption = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="A model setting; repeat it.")]


def _assignments(items: list[str] | None, *, of_study: bool = False) -> dict[str, Any]:
    from bench.study_yaml import parse_assignment

    return dict(parse_assignment(item, of_study=of_study) for item in items or ())


def _plan(study: str, config: list[str] | None) -> "Plan":
    from bench.study.config import load_study
    from bench.study.plan import Plan

    return Plan(load_study(study, _assignments(config, of_study=True)))


def _split_spec(
    dataset: str, split: SplitMethod | None, seed: int, holdout: Holdout | None, study: str | None
) -> "SplitSpec":
    from bench.study.options import split_spec

    return split_spec(dataset, split.value if split else None, seed, holdout.value if holdout else None, study)


def _show_version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    """A benchmark suite for cold-start recommendation."""


@app.command()
def run(
    dataset: DatasetArgument,
    model: str,
    out: Annotated[Path, typer.Option(help="The folder for all of the run's files. The same command resumes it.")],
    seed: Annotated[int | None, typer.Option(help="Default: 0, or the fold's number.")] = None,
    settings: SetOption = None,
    validation_only: Annotated[bool, typer.Option("--validation-only", help="Compute no test metric.")] = False,
    plugin: Annotated[list[Path] | None, typer.Option(help="A Python file that defines the model.")] = None,
    study: StudyOption = None,
    split: SplitOption = None,
    split_seed: SplitSeedOption = 0,
    holdout: HoldoutOption = None,
    rank: RankOption = None,
    metric: Annotated[list[str] | None, typer.Option(help="A metric to report; repeat it.")] = None,
    k: KOption = None,
    select: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="The candidates, metric or k that picks the epoch.")
    ] = None,
    device: Device = Device.auto,
) -> None:
    """Train and evaluate one model, without Snakemake."""
    from bench.data.audit import tolerated_leaks
    from bench.data.inputs import describe_unused
    from bench.data.prepare import load_split
    from bench.runs.devices import keep_freed_memory
    from bench.runs.store import Store
    from bench.study.options import task_for
    from bench.study.single_run import plan_run, run_in_folder

    spec = _split_spec(dataset, split, split_seed, holdout, study)
    task = task_for(
        spec, {"rank": rank and rank.value, "metrics": metric, "ks": k, "select": _assignments(select)}, study
    )
    seed = (spec.seed if spec.method == "folds" else 0) if seed is None else seed
    job = plan_run(spec, task, model, seed, _assignments(settings), plugin or [], study, test=not validation_only)
    data = load_split(spec, out / "raw", Store().raw)
    for line in [*describe_unused(data.dataset.inputs), *(f"{n:,} {what}" for what, n in data.dataset.notes.items())]:
        print(line, file=sys.stderr)
    keep_freed_memory()
    record = run_in_folder(job, data.prove(), out, device.value)
    if job.model.fits_on_validation:
        print(f"Selected on validation {record.selected_on} over {record.selected_on.candidates} candidates.")
    print(f"{model} on {spec.dataset.title}, lists of {task.rank}, {'validation' if validation_only else 'test'}:")
    for measure, value in record.metrics("validation" if validation_only else "test", task.measures).items():
        print(f"  {f'{measure.metric}@{measure.k}':<14} {measure.candidates:<5} {value:.4f}")
    for leak in tolerated_leaks(data):
        print(f"LEAK: {leak}")
    print(out / ("validation.csv" if validation_only else "metrics.csv"))


@app.command()
def audit(
    dataset: DatasetArgument,
    study: StudyOption = None,
    split: SplitOption = None,
    split_seed: SplitSeedOption = 0,
    holdout: HoldoutOption = None,
) -> None:
    """Print the audit of a data set. The exit status is 1 if it finds a leak."""
    from bench.data.audit import audit as audit_split
    from bench.data.prepare import load_split
    from bench.runs.store import Store

    spec = _split_spec(dataset, split, split_seed, holdout, study)
    result = audit_split(load_split(spec, Store().raw), spec)
    print(f"{spec.dataset.title}, {spec.label} split\n\n{result.describe()}")
    raise typer.Exit(1 if result.leaks else 0)


@app.command(context_settings={"allow_extra_args": True, "ignore_unknown_options": True})
def reproduce(context: typer.Context, study: StudyArgument) -> None:
    """Run a study in the current folder. All further arguments, such as --cores N, go to Snakemake."""
    from bench.schema import shared_path
    from bench.study.config import study_file

    # Snakemake's plugins and solvers look for programs on PATH, and no environment may be activated.
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
    files = [f"--snakefile={shared_path('workflow/Snakefile')}", f"--configfile={study_file(study)}"]
    os.execve(sys.executable, [sys.executable, "-m", "snakemake", *files, *context.args], {**os.environ, "PATH": path})


@app.command()
def status(
    study: StudyArgument = "papers",
    config: ConfigOption = None,
    everything: Annotated[bool, typer.Option("--all", help="List the jobs that are done or waiting too.")] = False,
) -> None:
    """Show which of a study's runs are done, under way, failed or waiting."""
    from bench.study.status import describe_status

    print(describe_status(_plan(study, config), everything=everything))


@app.command()
def report(
    study: StudyArgument = "papers",
    config: ConfigOption = None,
    fetch: Annotated[bool, typer.Option("--fetch", help="Download data whose records lack labels for tests.")] = False,
) -> None:
    """Rebuild a study's results and report from the records that exist. Nothing is trained."""
    from bench.report.build import build_all
    from bench.study.reuse import shortfalls

    plan = _plan(study, config)
    for sentence in shortfalls(plan):
        print(sentence, file=sys.stderr)
    page = build_all(plan, fetch=fetch)
    print(*plan.store.leaks(plan.splits), page, sep="\n")


@app.command()
def reference(
    folders: Annotated[list[Path] | None, typer.Argument(help="Folders of records, such as results/_store.")] = None,
) -> None:
    """Add finished records to results/reference, and rebuild its results and its report from its records alone."""
    from bench.report.reference import add_records, rebuild, unplanned

    if folders:
        print(f"{add_records(folders):,} file(s) added")
    for path in unplanned():
        print(f"No job of a built-in study has this name any more, so it can be deleted: {path}", file=sys.stderr)
    print(rebuild())


@app.command()
def recommend(
    run: RunArgument,
    out: Annotated[
        Path | None, typer.Option(help="The CSV or .parquet file to write. Default: CSV on the console.")
    ] = None,
    k: Annotated[int, typer.Option("--k", "-k", min=1)] = 10,
    new: Annotated[
        list[Path] | None, typer.Option(help="The content of targets that were not in the data; repeat it for vectors.")
    ] = None,
    query: Annotated[list[str] | None, typer.Option(help="Only for this id; repeat it.")] = None,
    candidates: Annotated[
        str | None,
        typer.Option(help="Where targets are listed: all, cold, warm or new. Default: all, or the new ones."),
    ] = None,
    rank: Annotated[Listed | None, typer.Option(help="With --new: what a list holds. Default: as trained.")] = None,
    held_out: Annotated[bool, typer.Option("--held-out", help="As evaluated: leave out training pairs alone.")] = False,
    plugin: MovedPluginOption = None,
) -> None:
    """Write top-K lists with the data's own ids. None holds a pair that the data has."""
    from bench.serving.recommend import recommend as make_lists
    from bench.serving.recommend import write_lists
    from bench.serving.stored import StoredRun

    if out and out.resolve() in [path.resolve() for path in new or ()]:
        raise BenchError(f"{out} holds the new rows, and would be overwritten. Choose another --out.")
    stored, listed = StoredRun.open(run, plugin), rank.value if rank else None
    lists = make_lists(stored, k, queries=query, candidates=candidates, new=new or [], rank=listed, held_out=held_out)
    for remark in lists.remarks:
        print(remark, file=sys.stderr)
    write_lists(out, lists)
    if out:
        print(out)


@app.command()
def refit(
    run: RunArgument,
    out: Annotated[Path, typer.Option(help="The folder for the model and its data. The same command resumes it.")],
    plugin: MovedPluginOption = None,
    device: Device = Device.auto,
) -> None:
    """Fit a run's settings on all pairs, for the epochs that validation chose: a model for `bench recommend`."""
    from bench.runs.devices import keep_freed_memory
    from bench.serving.refit import refit as refit_run
    from bench.serving.stored import StoredRun

    keep_freed_memory()
    refit_run(StoredRun.open(run, plugin), out, device.value)
    print(out)


@app.command()
def export(
    dataset: DatasetArgument,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    study: StudyOption = None,
    split: SplitOption = None,
    split_seed: SplitSeedOption = 0,
    holdout: HoldoutOption = None,
    rank: RankOption = None,
    k: KOption = None,
) -> None:
    """Export a split as CSV files, for a model in another framework."""
    from bench.data.prepare import load_split
    from bench.evaluation.lists import export_split
    from bench.runs.store import Store
    from bench.study.options import task_for

    spec = _split_spec(dataset, split, split_seed, holdout, study)
    task = task_for(spec, {"rank": rank and rank.value, "ks": k}, study)
    export_split(load_split(spec, Store().raw).prove(), task, out)
    print(out)


@app.command()
def check(
    plugin: Annotated[Path, typer.Argument(help="A Python file that defines models.")], settings: SetOption = None
) -> None:
    """Run the contract test on a plug-in's models, on generated data. The exit status is 1 if one fails."""
    from bench.models.base import Backbone
    from bench.models.plugins import Plugin
    from bench.models.registry import load_plugin
    from bench.study.contract import KINDS, contract_faults, demo_task, directions, serves

    failed = False
    for entry in load_plugin(Plugin.read(plugin)):
        if issubclass(entry.model, Backbone):
            print(f"{entry.name} is a backbone, and is checked through the models that name it")
            continue
        for kind in KINDS:
            if reason := entry.model.declines(kind):
                print(f"{entry.name} on generated {kind}: declined: {reason}")
                continue
            usual, other = (demo_task(kind, listed) for listed in directions(kind))
            faults = contract_faults(entry, usual, _assignments(settings))
            print(
                f"{entry.name} on generated {kind}: {'FAILED: ' + '; '.join(faults.values()) if faults else 'passed'}"
            )
            failed |= bool(faults)
            if not faults:  # a model need not serve both directions
                fits = serves(entry, other, _assignments(settings))
                doubts = (
                    contract_faults(entry, other, _assignments(settings)).values() if fits else ["its scorer fails"]
                )
                print(f"  with `rank: {other.rank}`: {'not served: ' + '; '.join(doubts) if doubts else 'served too'}")
    raise typer.Exit(int(failed))


def main() -> None:
    # With torch loaded, collecting garbage at exit is a fifth of a short job.
    atexit.register(gc.freeze)
    try:
        app(prog_name="bench")
    except (BenchError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)

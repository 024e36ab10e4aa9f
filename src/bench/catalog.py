"""From the name of a data set, or a folder, to its spec. Nothing is downloaded or parsed here."""

import csv
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any

from bench.data.spec import DatasetConfig, DatasetSpec, Holdout, Size, Source, SplitMethod, SplitSpec
from bench.errors import BenchError, unknown
from bench.features import ENCODER_REVISION
from bench.importer import IMPORTER_REVISION
from bench.importer.folders import describe_folder, folder_name, releases_split, require_times
from bench.schema import read_yaml, shared_path
from bench.splitting import find_splitter, splitters
from bench.splitting.base import Splitter
from bench.storage import file_hash, folder_hash

Entries = Mapping[str, Mapping[str, Any]]


@cache
def builtin_datasets() -> Entries:
    return dict(read_yaml(shared_path("config/datasets.yaml")))


@cache
def builtin_sources() -> Entries:
    with shared_path("config/sources.tsv").open(newline="") as stream:
        return {row.pop("file"): row for row in csv.DictReader(stream, delimiter="\t")}


def find_dataset(reference: str, data: Entries | None = None, sources: Entries | None = None) -> DatasetSpec:
    """`reference` is a built-in name, a key of a study's `data`, or a folder. `sources` overrides URLs and hashes."""
    data, builtin = data or {}, builtin_datasets()
    name, base = reference, None
    if reference in data or reference in builtin:
        own = dict(data.get(reference, {}))
        base = own.pop("base", None if "path" in own else reference)
        if base is not None and base not in builtin:
            raise BenchError(f"data.{name} needs a `path` or a built-in `base`: {unknown('base', base, builtin)}")
        # Stated content takes the place of the columns that the base chose.
        values = _merge(
            builtin[base] if base else {}, ({"text_columns": []} if isinstance(own.get("content"), dict) else {}) | own
        )
    elif Path(reference).expanduser().is_dir():
        name, values = folder_name(Path(reference).expanduser(), builtin), {"path": reference}
    else:
        raise BenchError(unknown("data set or folder", reference, [*builtin, *data]))
    values = _with_split_options(values, f"data set {name}")
    if "path" in values:
        values = describe_folder(values)
    if isinstance(model := values.get("embeddings"), str) and model:
        values["embeddings"] = _model_reference(model, name)
    config = DatasetConfig.parse(values, f"data set {name}")
    find_splitter(config.split)
    files = {role: _source(config, file, sources or {}) for role, file in config.files.items()}
    if Path(config.embeddings).is_absolute():
        files["embeddings"] = Source(sha256=folder_hash(Path(config.embeddings)))
    revisions = {"importer": IMPORTER_REVISION, "encoder": ENCODER_REVISION}
    spec = {"name": name, "config": config, "sources": files, "base": base or "", "revisions": revisions}
    return DatasetSpec.parse(spec, f"data set {name}")


def find_split(
    dataset: DatasetSpec,
    method: SplitMethod | None = None,
    seed: int = 0,
    holdout: Holdout | None = None,
    options: Mapping[str, Any] | None = None,
) -> SplitSpec:
    """By default, the split that the data set states: its released split if there is one, and else a random one.

    `seed` is that of a random split, or a fold's number. `options` are the splitter's, and win over the data set's.
    """
    config, where = dataset.config, f"split of {dataset.name}"
    is_single = config.split in ("released", "random")
    usual = config.split if is_single else builtin_datasets().get(dataset.base, {}).get("split")
    default = "released" if usual != "random" and releases_split(config) else "random"
    kind = find_splitter(method or (default if is_single else config.split))
    splitter = kind.parse(_options_of(kind, config.split_options) | dict(options or {}), where)
    if splitter.by_time:
        require_times(config)
    values = dataset.model_dump()
    values["config"]["holdout"] = "targets" if splitter.holdout else holdout or config.holdout
    return splitter.spec(DatasetSpec.parse(values, where), seed, default)


def find_splits(
    dataset: DatasetSpec,
    method: SplitMethod | None,
    seeds: Sequence[int],
    holdout: Holdout | None,
    options: Mapping[str, Any] | None = None,
) -> list[SplitSpec]:
    """The splits of an experiment with these values of `split`, `split_seeds` and `holdout`."""
    if folds := find_splitter(find_split(dataset, method, 0, holdout, options).method).folds:
        if list(seeds) != [0]:
            raise BenchError(f"there is one set of folds of {dataset.name}, so `split_seeds` needs `split: random`")
        seeds = range(folds)
    return [find_split(dataset, method, seed, holdout, options) for seed in dict.fromkeys(seeds)]


def _options_of(splitter: type[Splitter], values: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if key in splitter.model_fields}


def _with_split_options(values: Mapping[str, Any], where: str) -> dict[str, Any]:
    """Check the keys of a data set, and gather those that are splitters' options under `split_options`."""
    options: dict[str, Any] = {}
    for splitter in splitters().values():
        if own := _options_of(splitter, values):
            options |= splitter.parse(own, where).model_dump(mode="json", include=set(own))
    known = DatasetConfig.model_fields.keys() - {"split_options"}
    known |= {key for splitter in splitters().values() for key in splitter.model_fields}
    if stray := [str(key) for key in values if key not in known]:
        raise BenchError(f"{where}: {unknown('key', stray[0], known)}")
    return {key: value for key, value in values.items() if key not in options} | {"split_options": options}


def dataset_citations(dataset: DatasetSpec) -> list[str]:
    """The BibTeX entries of the papers behind a built-in data set, or behind the one that `dataset` changes."""
    from bench.citation import cite
    from bench.models.registry import Registry

    papers = [p for p in read_yaml(shared_path("config/dataset-papers.yaml")) if dataset.base in p["datasets"]]
    return [Registry()[p["model"]].model.citation if "model" in p else cite(**p["paper"]) for p in papers]


def rough_size(dataset: DatasetSpec) -> Size:
    """Counts that are good enough to ask a scheduler for memory and time."""
    config = dataset.config
    if size := config.about.size or config.about.paper:
        return size
    paths = [Path(config.path, name) for name in config.files.values()]
    packed = (".gz", ".parquet", ".xlsx")
    pairs = sum(path.stat().st_size * (4 if path.suffix in packed else 1) for path in paths if path.exists()) // 30
    return Size(users=pairs // 10, targets=pairs // 20, pairs=pairs, features=config.text.words)


def _model_reference(model: str, dataset: str) -> str:
    """A folder's absolute path, or a name as it is."""
    if (folder := Path(model).expanduser()).is_dir():
        return str(folder.resolve())
    if model.startswith((".", "/", "~")):
        raise BenchError(f"data set {dataset}: the folder {model}, named under `embeddings`, does not exist")
    return model


def _merge(base: Mapping[str, Any], own: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(base)
    for key, value in own.items():
        nested = isinstance(value, Mapping) and isinstance(base.get(key), Mapping)
        merged[key] = _merge(base[key], value) if nested else value
    return merged


def _source(config: DatasetConfig, file: str, overrides: Entries) -> Source:
    if config.path:
        return Source(sha256=file_hash(Path(config.path, file)))
    if file not in builtin_sources() and file not in overrides:
        raise BenchError(unknown("source file", file, builtin_sources()))
    builtin, own = builtin_sources().get(file, {}), overrides.get(file, {})
    if any(own.get(key, builtin.get(key)) != builtin.get(key) for key in ("sha256", "git_blob")):
        builtin = {**builtin, "equivalent": ""}  # it stands for the built-in file, and the user names another
    source = Source.parse({**builtin, **own}, f"sources.{file}")
    if not source.url or not (source.sha256 or source.git_blob):
        raise BenchError(f"sources.{file} needs a `url` and a `sha256`")
    return source

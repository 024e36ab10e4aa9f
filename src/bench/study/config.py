"""The keys of a study. docs/studies.md is their manual."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bench.data.spec import Cutoff, Holdout, Kind, SplitMethod
from bench.errors import BenchError, unknown
from bench.evaluation.task import Metric, TaskChoices, View
from bench.schema import Name, Schema, Some, read_yaml, shared_path
from bench.tuning.space import Between

STUDIES = {"papers": "config.yaml", "cpu": "cpu.yaml", "leaderboard": "leaderboard.yaml", "demo": "demo.yaml"}
#: In the `models` of an experiment or of a tuning rule, it stands for every model but the ablations.
EVERY_MODEL = "*"


class Rule(Schema):
    """Settings for some models on some data sets."""

    models: Some[str] = Field(min_length=1)
    """A model's name covers its ablations too."""
    datasets: Some[str] = []
    """Default: all."""
    cold: Some[Kind] = []
    """Only on data sets whose cold side is one of these. Default: all."""
    set: dict[str, Any] = {}
    note: str = ""
    """Shown in the report as a difference in protocol."""
    official: bool = False
    """The authors' own settings for this data, which `tuning` leaves alone unless it names the model."""


class Tuning(Schema):
    trials: int = Field(ge=1, le=1000)
    """For each model. The first trial is its settings as they stand."""
    datasets: Some[str] = []
    """Default: all."""
    models: Some[str] = []
    """Default: each that has a search space and no official settings for the data set. A `*` tunes those too."""
    untuned: bool = False
    """Also test the settings as they stand, as the variant `untuned`."""
    prune: bool = True
    """Stop trials whose validation curve has fallen behind."""
    at_once: int = Field(4, ge=1, le=32)
    """How many trials are proposed together, and so can run side by side."""
    spaces: dict[str, dict[str, Between | Annotated[list[Any], Field(min_length=1)]]] = {}
    """By model and setting: a range or a list of values, in place of the model's own or beside them."""


class Variant(Schema):
    model: str
    set: dict[str, Any] = Field(min_length=1)
    title: str = ""


class Sweep(Schema):
    name: Name
    """Its runs have the variant `name=value`."""
    models: Some[str] = Field(min_length=1)
    setting: str
    values: list[Any] = Field(min_length=1)


class Outside(Schema):
    """Top-K lists that another framework made."""

    lists: str
    """A path with the placeholders {dataset}, {split}, {seed}, {candidates} and {rank}, as needed."""
    title: str = ""
    deterministic: bool = False
    """The method has no randomness, so there is one set of lists, under the first seed."""


class PaperTable(Schema):
    """The table that the report writes for a paper on your own model."""

    caption: str = ""
    label: str = Field("", pattern=r"^[A-Za-z0-9:._-]*$")
    """Default: `tab:` and the model's name."""
    candidates: Some[View] = []
    """Default, and on data that has none of these: the view that decides."""
    metrics: Some[Metric] = []
    """Default: those that the experiments name, or else the selecting metric and, if there is room, one more."""
    ks: Some[Cutoff] = []
    """Default: those that the experiments name, or else the selecting K."""


class Experiment(TaskChoices):
    """Some models on some data sets."""

    name: Name
    title: str = ""
    datasets: Some[str] = Field(min_length=1)
    models: Some[str] = []
    """A `*` stands for every model that serves one of the data sets, plug-ins included, but for the ablations."""
    focus: str | None = None
    """The model that is tested against the others. Default: the first, and none if `models` begins with `*`."""
    seeds: Some[int] = Field([0, 1, 2, 3, 4], min_length=1)
    """Not for folds: fold n has the one seed n."""
    split: SplitMethod | None = None
    """Default: the data set's, which is the released one where there is one."""
    holdout: Holdout | None = None
    """Default: the data set's."""
    split_seeds: Some[int] = Field([0], min_length=1)
    ablation: bool = False
    """The rows are changes to the focus model, and are shown as such."""
    variants: dict[Name, Variant] = {}
    sweeps: list[Sweep] = []
    stability: Some[str] = []
    """Models whose loss is drawn beside their validation accuracy."""

    @model_validator(mode="after")
    def _names_its_rows(self) -> Self:
        if not self.rows and not self.sweeps:
            raise ValueError("an experiment needs `models`, `variants` or `sweeps`")
        for name in filter(None, [self.focus, *self.stability]):
            if name not in self.rows and EVERY_MODEL not in self.models:
                raise ValueError(unknown("focus or stability model", name, self.rows))
        return self

    @property
    def rows(self) -> list[str]:
        return list(dict.fromkeys([*self.models, *self.variants]))

    def spelt_out(self, every_model: Sequence[str]) -> Self:
        """With `every_model` in place of the wildcard, and with its default focus named."""
        models = [name for given in self.models for name in (every_model if given == EVERY_MODEL else [given])]
        focus = self.focus or next((name for name in self.rows[:1] if name != EVERY_MODEL), None)
        return self.parse({**dict(self), "models": models, "focus": focus}, f"experiment {self.name}")

    def focused_on(self, model: str | None) -> Self:
        if model is None or self.ablation or not self.rows:
            return self
        return self.model_copy(update={"models": [*self.models, model], "focus": model})


class Study(Schema):
    study: Name
    """Names the folders under `results/` and `reports/`."""
    experiments: list[Experiment] = Field(min_length=1)
    datasets: Some[str] = []
    """Keep only these data sets of the experiments."""
    models: Some[str] = []
    """Keep only these models of the experiments."""
    seeds: Some[int] = []
    """Replaces the seeds of every experiment."""
    focus: str | None = None
    """Joins every experiment that compares models, as its focus. Ablations and sweeps stay as they are."""
    limits: Some[str] = []
    """What the results cannot show. The report lists them under its findings."""
    paper_table: PaperTable | None = None
    settings: list[Rule] = []
    tuning: list[Tuning] = []
    data: dict[Name, dict[str, Any]] = {}
    """Your own data sets, and changes to the built-in ones."""
    sources: dict[str, dict[str, str]] = {}
    """Another `url` or `sha256` for a file that is downloaded."""
    plugins: Some[str] = []
    """Python files that define models."""
    outside: dict[Name, Outside] = {}
    reuse: Some[str] = []
    """Folders of records. Whatever has a record there gets no job."""
    validation_only: bool = False
    """Compute no test metric."""
    device: Literal["auto", "cpu", "cuda"] | None = None
    """Overrides the profile. Without either, a GPU is used if there is one."""
    jobs_per_gpu: int = Field(2, ge=1)
    threads: int = Field(1, ge=1)
    """For each job that fits a model."""

    @field_validator("study")
    @classmethod
    def _not_reserved(cls, name: str) -> str:
        if name.lower() in ("reference", "readme.md"):
            raise ValueError("this name is kept for the committed files; choose another")
        return name

    @model_validator(mode="after")
    def _distinct_experiments(self) -> Self:
        names = [experiment.name.lower() for experiment in self.experiments]
        if repeated := sorted({name for name in names if names.count(name) > 1}):
            raise ValueError(f"two experiments are named '{repeated[0]}'")
        return self


def study_file(reference: str) -> Path:
    """The file of a built-in study's name, or of a path."""
    if reference in STUDIES:
        return shared_path(f"config/{STUDIES[reference]}")
    if not Path(reference).is_file():
        raise BenchError(unknown("study or file", reference, STUDIES))
    return Path(reference)


def load_study(reference: str, overrides: Mapping[str, Any] | None = None) -> Study:
    values = read_yaml(study_file(reference))
    if not isinstance(values, dict):
        raise BenchError(f"{reference} holds no study: it must be a YAML mapping with `study` and `experiments`")
    return Study.parse({**values, **(overrides or {})}, reference)

"""How a study lays out its results: its experiments, and the table for a paper. docs/studies.md explains each key."""

from typing import Any, Self

from pydantic import Field, model_validator

from bench.data.spec import Cutoff, Holdout, SplitMethod
from bench.errors import unknown
from bench.evaluation.task import Metric, TaskChoices, View
from bench.schema import Name, Schema, Some

#: In the `models` of an experiment or of a tuning rule, it stands for every model but the ablations.
EVERY_MODEL = "*"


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

    @property
    def heading(self) -> str:
        return self.title or self.name

    def with_focus(self, model: str | None) -> Self:
        """With its focus named. `model` is the study's focus, which joins each experiment that compares models."""
        if model and self.rows and not self.ablation:
            return self.model_copy(update={"models": [*self.models, model], "focus": model})
        first = next((name for name in self.rows[:1] if name != EVERY_MODEL), None)
        return self.model_copy(update={"focus": self.focus or first})

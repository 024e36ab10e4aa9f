"""What is known about a data set before it is read: its files, how to read them, and how to split it."""

import re
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from bench.schema import Name, Schema, keyed_values
from bench.storage import digest

#: Raised whenever a change to a reader, to the content features or to the splits moves results.
DATA_REVISION = 1

FOLDS = 5
LARGEST_K = 1000

Kind = Literal["bundles", "items", "users"]
Layout = Literal["bundles", "citeulike", "aldi", "lastfm", "amazon", "amazon-lists", "tables", "generated"]
SplitMethod = Literal["released", "random", "folds", "time"]
Holdout = Literal["targets", "both", "pairs", "mixed"]
Cutoff = Annotated[int, Field(ge=1, le=LARGEST_K)]


def _unquoted(value: Any) -> Any:
    """YAML makes an object of a date, and Snakemake's `--config` makes text of a number."""
    if isinstance(value, str) and re.fullmatch(r"0?\.\d+", value):
        return float(value)
    return value.isoformat() if isinstance(value, date) else value


#: A share of the pairs, or a time.
Moment = Annotated[float | str, BeforeValidator(_unquoted)]


class Source(Schema):
    """Where a file comes from, and how to know it."""

    url: str = ""
    sha256: str = Field("", pattern=r"^([0-9a-f]{64})?$")
    git_blob: str = Field("", pattern=r"^([0-9a-f]{40})?$")
    equivalent: str = Field("", pattern=r"^([0-9a-f]{64})?$")
    """The SHA-256 of a file with the same data in other bytes. It is accepted too, and gives the same keys."""

    @property
    def checksum(self) -> str:
        return f"sha256:{self.sha256}" if self.sha256 else f"git-blob:{self.git_blob}"


class TextOptions(Schema):
    words: int = Field(10_000, ge=1)
    """Size of the vocabulary, chosen by tf-idf."""
    min_texts: int = Field(2, ge=1)
    """A word must occur in this many texts."""
    max_share: float = Field(1.0, gt=0, le=1)
    """A word may occur in at most this share of the texts."""


class Size(Schema):
    users: int
    targets: int
    pairs: int
    features: int


class About(Schema):
    """Text and figures for the report and the scheduler. Only generated data depends on any of it: on `size`."""

    title: str = ""
    credit: str = ""
    note: str = ""
    paper: Size | None = None
    """The counts that the literature gives."""
    size: Size | None = None
    """Rough counts from which jobs' memory and time are estimated. Default: `paper`, else from the files' sizes."""


class DatasetConfig(Schema):
    layout: Layout
    cold: Kind
    """What is cold at test time, and has content."""
    path: str = ""
    """The folder of a user's own data. Without it, `files` are downloaded."""
    files: dict[str, str] = {}
    """The file that plays each role of the layout."""
    columns: dict[str, str] = {}
    """For tables: the user's header for each of `user`, `item`, `bundle`, `split`, `rating` and `time`."""
    text_columns: list[str] = []
    """What holds content. Default: a table's columns but the id, and Amazon's fields `title` and `description`."""
    split: SplitMethod = "released"
    """`released` takes the parts that the files give, and splits at random if they give none."""
    holdout: Holdout = "targets"
    """What the split holds out. `targets` declares it cold, and `both` adds pairs of warm targets."""
    split_times: tuple[Moment, Moment] = (0.8, 0.9)
    """Where a split by time begins validation and the test: each a share of the pairs, or a time."""
    day_first: bool | None = None
    """Whether 01/02/2020 is in February. Default: as the other dates show."""
    rank: Kind | None = None
    """What lists hold unless an experiment says otherwise."""
    select_k: Cutoff | None = None
    """The K that selects unless an experiment says otherwise."""
    user_items: Literal["supplied", "rebuilt"] = "supplied"
    """`rebuilt` replaces the user-item pairs by the items of each user's training bundles."""
    min_rating: float | None = None
    """Keep pairs rated at least this."""
    core: int = Field(0, ge=0)
    """Drop users and targets with fewer pairs."""
    repeat_core: bool = True
    """Repeat that filter until nothing more drops."""
    text: TextOptions = TextOptions()
    components: int = Field(300, ge=1)
    """The SVD components of the dense content."""
    about: About = About()

    @model_validator(mode="after")
    def _kind_fits_layout(self) -> Self:
        allowed = {
            "bundles": ["bundles"],
            "lastfm": ["users"],
            "tables": ["bundles", "items", "users"],
            "generated": ["bundles", "items"],
        }
        if self.cold not in allowed.get(self.layout, ["items"]):
            raise ValueError(f"the layout '{self.layout}' cannot have cold {self.cold}")
        if self.split == "time" and self.layout not in ("tables", "amazon"):
            raise ValueError(f"a split by time needs times, and the layout '{self.layout}' has none")
        return self


class DatasetSpec(Schema):
    """A named data set with the checksum of each of its files."""

    name: Name
    config: DatasetConfig
    sources: dict[str, Source]
    base: str = ""
    """The built-in data set that this one changes. Settings for that one apply to this one too."""

    @property
    def generated(self) -> bool:
        return self.config.layout == "generated"

    @property
    def title(self) -> str:
        return (self.config.about.title or self.name) + (" (generated)" if self.generated else "")

    @cached_property
    def key(self) -> str:
        """The identity of the prepared data. Neither a file's location nor its name is part of it."""
        others = {"about", "path", "files", "split", "holdout", "user_items", "rank", "select_k"}
        # A split by time is made while the data is read, since its encoders are fitted on training targets.
        others |= set() if self.config.split == "time" else {"split_times", "day_first"}
        options = keyed_values(DatasetConfig, self.config.model_dump(mode="json", exclude=others))
        if self.generated:
            options["size"] = self.config.about.model_dump()["size"]
        checksums = {role: source.checksum for role, source in self.sources.items()}
        return f"{self.name}-{digest([DATA_REVISION, options, checksums])}"


class SplitSpec(Schema):
    dataset: DatasetSpec
    method: SplitMethod
    seed: int = Field(0, ge=0, lt=2**32)
    """Of a random split; or a fold's number."""
    folded: Literal["released", "random"] | None = None
    """For a fold, the method of the split whose validation targets it keeps."""

    @property
    def label(self) -> str:
        return {"random": f"random-{self.seed}", "folds": f"fold-{self.seed}"}.get(self.method, self.method)

    @property
    def holdout(self) -> Holdout:
        """A split by time holds out whatever is late, be it cold or warm."""
        return "mixed" if self.method == "time" else self.dataset.config.holdout

    @cached_property
    def tuned_on(self) -> "SplitSpec":
        """The split whose trials choose the settings for this one. All folds share those of the first."""
        seed = 0 if self.method == "folds" else self.seed
        return SplitSpec(dataset=self.dataset, method=self.method, seed=seed, folded=self.folded)

    @cached_property
    def key(self) -> str:
        config = self.dataset.config
        identity = [self.dataset.key, self.label, config.holdout, config.user_items, *filter(None, [self.folded])]
        return f"{self.dataset.name}-{self.label}-{digest(identity)}"

"""What is known about a data set before it is read: its files, how to read them, and how to split it."""

from functools import cached_property
from typing import Literal, Self

from pydantic import Field, model_validator

from bench.schema import Name, Schema, keyed_values
from bench.storage import digest

#: Raised whenever a change to a reader, to the content features or to the splits moves results.
DATA_REVISION = 1

Kind = Literal["bundles", "items", "users"]
Layout = Literal["bundles", "citeulike", "amazon", "amazon-lists", "tables", "generated"]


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
    """For tables: the user's header for each of `user`, `item`, `bundle`, `split` and `rating`."""
    text_columns: list[str] = []
    """What holds content. Default: a table's columns but the id, and Amazon's fields `title` and `description`."""
    split: Literal["released", "random"] = "released"
    """`released` takes the parts that the files give, and splits at random if they give none."""
    holdout: Literal["targets", "pairs", "mixed"] = "targets"
    """What the split holds out. `targets` declares it cold."""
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
        allowed = {"bundles": ["bundles"], "tables": ["bundles", "items", "users"], "generated": ["bundles", "items"]}
        if self.cold not in allowed.get(self.layout, ["items"]):
            raise ValueError(f"the layout '{self.layout}' cannot have cold {self.cold}")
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
        others = {"about", "path", "files", "split", "holdout", "user_items"}
        options = keyed_values(DatasetConfig, self.config.model_dump(mode="json", exclude=others))
        if self.generated:
            options["size"] = self.config.about.model_dump()["size"]
        checksums = {role: source.checksum for role, source in self.sources.items()}
        return f"{self.name}-{digest([DATA_REVISION, options, checksums])}"


class SplitSpec(Schema):
    dataset: DatasetSpec
    method: Literal["released", "random"]
    seed: int = Field(0, ge=0, lt=2**32)

    @property
    def label(self) -> str:
        return "released" if (self.method, self.seed) == ("released", 0) else f"{self.method}-{self.seed}"

    @cached_property
    def key(self) -> str:
        config = self.dataset.config
        identity = digest([self.dataset.key, self.label, config.holdout, config.user_items])
        return f"{self.dataset.name}-{self.label}-{identity}"

"""What is known about a data set before it is read: its files, how to read them, and how to split it."""

import codecs
import re
from datetime import date
from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, field_validator, model_validator

from bench.errors import unknown
from bench.schema import Added, Name, Schema, keyed_values, released_values
from bench.storage import digest

#: Raised whenever a change to a reader, to the content features or to the splits moves results.
DATA_REVISION = 1
#: Raised whenever a change to what `min_rating` and `core` do moves the results on users' own data.
FILTER_REVISION = 2

FOLDS = 5
LARGEST_K = 1000

Kind = Literal["bundles", "items", "users"]
Layout = Literal["bundles", "citeulike", "aldi", "lastfm", "amazon", "amazon-lists", "tables", "generated"]
SplitMethod = Literal["released", "random", "folds", "time"]
Holdout = Literal["targets", "both", "pairs", "mixed"]
Cutoff = Annotated[int, Field(ge=1, le=LARGEST_K)]
Quoting = Literal["standard", "backslash", "none"]
ContentType = Literal["text", "category", "categories", "number", "vector", "inferred"]

COLUMN_ROLES = ("user", "item", "bundle", "split", "rating", "time")


def _known_roles(columns: dict[str, str]) -> dict[str, str]:
    for role in columns:
        if role not in COLUMN_ROLES:
            raise ValueError(unknown("key", role, COLUMN_ROLES))
    return columns


#: The user's header for some of the `COLUMN_ROLES`.
Headers = Annotated[dict[str, str], AfterValidator(_known_roles)]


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
    tokens: Annotated[Literal["unicode", "simple"], Added(released="simple")] = "unicode"
    """`simple` takes runs of two or more letters or digits, which breaks up words that have combining marks."""


class TableOptions(Schema):
    """What one file does not show by itself."""

    header: list[str] = []
    """For a file with no header: the names of its first columns."""
    columns: Headers = {}
    """As the data set's `columns`, for this file alone."""
    separator: str = Field("", pattern=r'^[^\r\n"]*$')
    quoting: Quoting | None = None
    encoding: str = ""

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str) -> str:
        try:
            return name and codecs.lookup(name).name
        except LookupError as error:
            raise ValueError(str(error)) from None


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
    ignore: list[str] = []
    """Files of the folder that are not to be read, whatever their names suggest."""
    tables: Annotated[dict[str, TableOptions], Added(released={})] = {}
    """By role."""
    columns: Headers = {}
    """For tables: the user's header for each of `user`, `item`, `bundle`, `split`, `rating` and `time`."""
    text_columns: list[str] = []
    """What holds content. Default: a table's columns but the id, and Amazon's fields `title` and `description`."""
    content: Annotated[Literal["inferred", "text"] | dict[str, ContentType], Added(released="text")] = "inferred"
    """The columns that are content, each with its type. Or `text`, which takes the words of all columns."""
    embeddings: Annotated[str, Added(released="")] = ""
    """A sentence-transformers model, by name or as a folder, whose vectors take the place of the text's words."""
    ids: Annotated[Literal["occurring", "all"], Added(released="all")] = "occurring"
    """In the bundle layout, `all` also takes the numbers that no file holds, up to the stated size or the largest."""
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
    user_items: Literal["rebuilt", "supplied", "checked"] | None = None
    """Only `supplied` gives models the file of user-item pairs. Otherwise a user has their training bundles' items."""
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

    @model_validator(mode="after")
    def _content_fits_files(self) -> Self:
        if self.embeddings and not self.has_text:
            raise ValueError("`embeddings` needs text, and this data set's files hold none")
        if isinstance(self.content, dict) and self.text_columns:
            raise ValueError("`content` and `text_columns` both choose the columns; keep one")
        if isinstance(self.content, dict) and not (
            self.has_text and self.layout in ("tables", "amazon", "amazon-lists")
        ):
            raise ValueError("`content` chooses columns of a table of items or users, and this data set has none")
        for role in self.tables:
            if role not in self.files:
                raise ValueError(f"tables: {unknown('role', role, self.files)}")
        return self

    @property
    def has_text(self) -> bool:
        """Whether a file can hold text as it was written, and not only counts of words."""
        roles = ("items", "users") if self.layout == "tables" else ("titles", "metadata")
        return any(role in self.files for role in roles)

    @property
    def has_user_items(self) -> bool:
        """Whether user-item pairs come with the data, be they used or not."""
        return "user_items" in self.files or (self.layout == "generated" and self.cold == "bundles")

    @property
    def states_content(self) -> bool:
        """Whether the user has named the columns that are content."""
        return bool(self.text_columns) or isinstance(self.content, dict)

    def keyed(self) -> dict[str, Any]:
        """What decides the prepared data, besides the files. An option with no say in this layout is left out."""
        others = {"about", "path", "files", "ignore", "split", "holdout", "user_items", "rank", "select_k"}
        # A split by time is made while the data is read, since its encoders are fitted on training targets.
        others |= set() if self.split == "time" else {"split_times", "day_first"}
        others |= set() if self.layout == "bundles" else {"ids"}
        others |= set() if self.layout == "tables" or isinstance(self.content, dict) else {"content"}
        values = self.model_dump(mode="json", exclude=others)
        values["text"] |= {} if self.has_text else released_values(TextOptions)
        # The built-in data sets have no lost target among their candidates, so this revision leaves their keys alone.
        if (self.min_rating is not None or self.core) and (self.path or not self.repeat_core):
            return keyed_values(DatasetConfig, values) | {"filter_revision": FILTER_REVISION}
        return keyed_values(DatasetConfig, values)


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
        options = self.config.keyed()
        if "embeddings" in self.sources:  # a folder, which its checksum stands for
            del options["embeddings"]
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

    @property
    def training_seed(self) -> int | None:
        """The one seed with which models train on this split, as on a fold. None if they train with several."""
        return self.seed if self.method == "folds" else None

    @property
    def is_numbered(self) -> bool:
        """Whether its splitter makes several splits, which `seed` tells apart."""
        return self.method in ("random", "folds")

    @property
    def takes_holdout(self) -> bool:
        """Whether the option `holdout` has a say in this split."""
        return self.method != "time"

    @property
    def explanation(self) -> str:
        """A paragraph for the report on how the split is made, if it needs one."""
        return {
            "folds": "All five folds have the same validation targets. Each of the other targets is tested in one "
            "fold, and a value is the mean over folds. Validation targets are no candidates in the test, nor test "
            "targets in validation. Tuning runs on fold 0.",
            "time": "In a split by time, training, validation and test follow each other, at the moments that the "
            "audit gives. A target is no candidate in a part that ends before its first pair, and users with no "
            "training pair are left out.",
        }.get(self.method, "")

    @property
    def former_key(self) -> str | None:
        """Its key in the stores of earlier releases, or None if they made this split differently."""
        return self.key

    @property
    def rebuilds_user_items(self) -> bool:
        """Whether a user's items are those of their training bundles. No pair has a say in this.

        Supplied user-item pairs have no times and may be later than training, so a split by time never uses them.
        """
        return self.method == "time" or self.dataset.config.user_items != "supplied"

    @cached_property
    def tuned_on(self) -> "SplitSpec":
        """The split whose trials choose the settings for this one. All folds share those of the first."""
        seed = 0 if self.method == "folds" else self.seed
        return SplitSpec(dataset=self.dataset, method=self.method, seed=seed, folded=self.folded)

    @cached_property
    def key(self) -> str:
        config = self.dataset.config
        user_items = config.user_items
        if user_items in (None, "checked"):  # where the data has no user-item pairs, there are none to replace
            user_items = "rebuilt" if config.has_user_items else "supplied"
        identity = [self.dataset.key, self.label, config.holdout, user_items, *filter(None, [self.folded])]
        return f"{self.dataset.name}-{self.label}-{digest(identity)}"

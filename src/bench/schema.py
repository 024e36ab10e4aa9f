"""The base of every config: frozen, typed and closed to unknown keys."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

import yaml
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    StringConstraints,
    ValidationError,
    model_validator,
)

from bench.errors import BenchError, unknown
from bench.study_yaml import StudyLoader

#: Names become parts of paths, so they are plain. A leading underscore is kept for the project's own folders.
NAME_PATTERN = r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}"
Name = Annotated[str, StringConstraints(pattern=f"^{NAME_PATTERN}$")]
Rate = Annotated[float, Field(ge=0, lt=1)]

_PACKAGE = Path(__file__).parent


def _listed(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [value]


def _one_or_many(schema: Any, handler: Any) -> dict[str, Any]:
    many = handler(schema)
    return {"anyOf": [many, many["items"]]}


T = TypeVar("T")
#: A list, for which one value may stand.
Some = Annotated[list[T], BeforeValidator(_listed), GetPydanticSchema(get_pydantic_json_schema=_one_or_many)]


def shared_path(relative: str) -> Path:
    """A file of `config/` or `workflow/`, which a wheel holds inside the package and a checkout beside it."""
    packaged = _PACKAGE / "share"
    return (packaged if packaged.is_dir() else _PACKAGE.parents[1]) / relative


def read_yaml(path: Path) -> Any:
    try:
        return yaml.load(path.read_bytes(), StudyLoader)
    except (OSError, yaml.YAMLError) as error:
        raise BenchError(f"cannot read {path}: {error}") from error


@dataclass(frozen=True)
class Added:
    """Marks a field that the first release lacked, as in `Annotated[int, Added(released=0)]`.

    `released` is the JSON value at which all is as it was without the field. At that value the field enters no key,
    whatever its default, so earlier records keep their names and their meaning.
    """

    released: Any


class Schema(BaseModel):
    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        if isinstance(values, dict):
            for key in values:
                if key not in cls.model_fields:
                    raise ValueError(unknown("key", str(key), cls.model_fields))
        return values

    @classmethod
    def parse(cls, values: Any, where: str) -> Self:
        """Validate `values`. An error names `where`, the key and what is allowed."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = []
            for fault in error.errors():
                key = ".".join(map(str, fault["loc"]))
                cause = fault["msg"].removeprefix("Value error, ")
                if not isinstance(fault["input"], dict | list):
                    cause += f" (got {fault['input']!r})"
                faults.append(f"{key}: {cause}" if key else cause)
            raise BenchError(f"{where}: {'; '.join(faults)}") from None


def released_values(schema: type[Schema]) -> dict[str, Any]:
    """What each `Added` field is taken to be where stored values lack it."""
    marks = ((name, mark) for name, field in schema.model_fields.items() for mark in field.metadata)
    return {name: mark.released for name, mark in marks if isinstance(mark, Added)}


def keyed_values(schema: type[Schema], values: Mapping[str, Any]) -> dict[str, Any]:
    """Those of the JSON `values` that enter a key: all but `Added` fields at their released value, at any depth."""
    released, kept = released_values(schema), {}
    for name, value in values.items():
        if name not in released or value != released[name]:
            kind = schema.model_fields[name].annotation
            kept[name] = keyed_values(kind, value) if isinstance(kind, type) and issubclass(kind, Schema) else value
    return kept

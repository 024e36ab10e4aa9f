"""Finds models: every file of this package, and the plug-in files that a study names."""

import importlib
import pkgutil
import re
import sys
import traceback
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import bench.models
from bench.errors import BenchError, unknown
from bench.models.base import Backbone, Model
from bench.schema import NAME_PATTERN
from bench.storage import file_hash


@dataclass(frozen=True)
class Entry:
    """A named model: a class, and the settings that the name stands for."""

    name: str
    title: str
    model: type[Model]
    revision: int | str
    preset: Mapping[str, Any] = field(default_factory=dict)
    plugin: str = ""
    parent: "Entry | None" = None
    """The entry whose settings `preset` changes."""

    @property
    def lineage(self) -> "list[Entry]":
        """From the base model down to this entry."""
        return [*(self.parent.lineage if self.parent else ()), self]

    def derive(self, name: str, title: str, preset: Mapping[str, Any]) -> "Entry":
        return replace(self, name=name, title=title or name, preset=preset, parent=self)


class Registry:
    def __init__(self, plugins: Iterable[str | Path] = ()) -> None:
        self.entries = dict(_builtin())
        for plugin in dict.fromkeys(Path(path).expanduser().resolve() for path in plugins):
            for entry in load_plugin(plugin):
                self.add(entry)

    def add(self, entry: Entry) -> None:
        if not re.fullmatch(NAME_PATTERN, entry.name):
            raise BenchError(f"the model name {entry.name!r} may hold only letters, digits, '.', '_' and '-'")
        if self.entries.setdefault(entry.name, entry) != entry:
            raise BenchError(f"two different models are named '{entry.name}'")

    @property
    def names(self) -> list[str]:
        """The models that can be ranked, which backbones cannot."""
        return [name for name, entry in self.entries.items() if not issubclass(entry.model, Backbone)]

    def __getitem__(self, name: str) -> Entry:
        if name not in self.entries:
            raise BenchError(unknown("model", name, self.names))
        return self.entries[name]

    def ranked(self, name: str) -> Entry:
        if issubclass(self[name].model, Backbone):
            raise BenchError(f"{name} is a backbone for other models, and has no score for a cold target")
        return self[name]


def _entries(module: ModuleType, plugin: Path | None = None) -> Iterator[Entry]:
    for model in vars(module).values():
        if isinstance(model, type) and issubclass(model, Model) and model.__module__ == module.__name__:
            if "name" not in vars(model):
                continue
            revision, path = (file_hash(plugin)[:16], str(plugin)) if plugin else (model.revision, "")
            base = Entry(model.name, vars(model).get("title") or model.name, model, revision, {}, path)
            yield base
            for name, preset in vars(model).get("presets", {}).items():
                yield base.derive(name, *preset)


@cache
def _builtin() -> Mapping[str, Entry]:
    names = [found.name for found in pkgutil.iter_modules(bench.models.__path__)]
    modules = [importlib.import_module(f"bench.models.{name}") for name in names]
    return {entry.name: entry for module in modules for entry in _entries(module)}


def load_plugin(path: Path) -> list[Entry]:
    if not path.is_file() or path.suffix != ".py":
        raise BenchError(f"the plug-in {path} is not a Python file")
    name = f"bench_plugin_{file_hash(path)[:16]}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            # Compiled from the bytes that were hashed: a cached .pyc may be older than a quick edit.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            lines = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
            where = f"{path}, line {lines[-1]}" if lines else path
            raise BenchError(f"the plug-in {where} cannot be loaded: {type(error).__name__}: {error}") from None
    entries = list(_entries(sys.modules[name], path))
    if not entries:
        raise BenchError(f"the plug-in {path} defines no subclass of Model that has a `name`")
    return entries

"""Finds the classes that the files of a package define, so that adding one takes a file and no other edit."""

import importlib
import pkgutil
from typing import Any

from bench.errors import BenchError


def named_classes(package: str, base: type) -> dict[str, Any]:
    """By name, the subclasses of `base` in the package's files that state a `name` of their own."""
    found: dict[str, type] = {}
    for file in pkgutil.iter_modules(importlib.import_module(package).__path__):
        for value in vars(importlib.import_module(f"{package}.{file.name}")).values():
            name = vars(value).get("name") if isinstance(value, type) and issubclass(value, base) else None
            if name and found.setdefault(name, value) is not value:
                raise BenchError(f"two classes in {package} are named '{name}'")
    return dict(sorted(found.items()))

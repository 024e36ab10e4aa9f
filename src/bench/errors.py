"""Errors that users can act on. The command line prints them without a traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from pathlib import Path


class BenchError(Exception):
    """A fault in the input, the config or the environment."""


class LineError(BenchError):
    """A fault at one line of a data file."""

    def __init__(self, path: Path, line: int, cause: str) -> None:
        super().__init__(f"{path}, line {line}: {cause}")


class NonFiniteError(BenchError):
    """A loss or a score is NaN or infinite."""


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """Say that `name` is not one of `valid`, and which is nearest."""
    choices = sorted(valid)
    nearest = get_close_matches(name.lower(), choices, n=1, cutoff=0.4)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    return f"unknown {what} '{name}'.{hint} Valid: {', '.join(choices) or 'none'}."

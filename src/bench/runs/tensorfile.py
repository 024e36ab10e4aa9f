"""Versioned safetensors files: weights, factors and checkpoints."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from bench.errors import BenchError
from bench.storage import DamagedFileError, atomic, stamp, unstamp


def write_tensors(path: Path, kind: str, meta: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    # Copies, because safetensors refuses tensors that share memory, as tied weights do.
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    with atomic(path) as scratch:
        try:
            save_file(plain, scratch, {"header": stamp(kind, meta)})
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    if not path.is_file():
        raise BenchError(f"the {kind} file {path} is missing")
    try:
        with safe_open(path, "pt") as stream:
            yield unstamp(kind, (stream.metadata() or {})["header"], path), stream
    except (SafetensorError, KeyError) as error:
        raise DamagedFileError(kind, path, error) from error


def read_meta(path: Path, kind: str) -> dict[str, Any]:
    """What `read_tensors` gives first, without reading a tensor."""
    with _opened(path, kind) as (meta, _):
        return meta


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    with _opened(path, kind) as (meta, stream):
        return meta, {name: stream.get_tensor(name).clone() for name in stream.keys()}  # noqa: SIM118

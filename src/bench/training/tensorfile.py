"""Versioned safetensors files: weights, factors and checkpoints."""

from collections.abc import Mapping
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


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    if not path.is_file():
        raise BenchError(f"the {kind} file {path} is missing")
    try:
        with safe_open(path, "pt") as stream:
            meta = unstamp(kind, (stream.metadata() or {})["header"], path)
            return meta, {name: stream.get_tensor(name).clone() for name in stream.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError) as error:
        raise DamagedFileError(kind, path, error) from error

"""Versioned safetensors files: weights, factors and checkpoints."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from bench.errors import BenchError
from bench.storage import DamagedFileError, atomic, scratch_folder, stamp, unstamp


def _checksum(header: str, tensors: Mapping[str, Tensor]) -> str:
    """The SHA-256 of the header, and of each tensor's name, type, shape and bytes."""
    state = hashlib.sha256(header.encode())
    for name, tensor in sorted(tensors.items()):
        state.update(f"{name} {tensor.dtype} {list(tensor.shape)}".encode())
        if tensor.numel():
            state.update(tensor.as_strided([tensor.numel()], [1]).view(torch.uint8).numpy().data)
    return state.hexdigest()


def write_tensors(path: Path, kind: str, meta: Mapping[str, Any], tensors: Mapping[str, Tensor]) -> None:
    # Copies, because safetensors refuses tensors that share memory, as tied weights do.
    plain = {name: tensor.detach().to("cpu", copy=True).contiguous() for name, tensor in tensors.items()}
    header = stamp(kind, meta)
    # safetensors writes to a temporary file of its own, which has a random name and which only its owner may read.
    # So it works in a folder that `sweep` knows, and its file then takes the mode of an ordinary new file.
    with atomic(path) as scratch, scratch_folder(path) as folder:
        written = folder / path.name
        try:
            save_file(plain, written, {"header": header, "checksum": _checksum(header, plain)})
        except SafetensorError as error:
            raise OSError(f"cannot write {path}: {error}") from error
        scratch.touch()
        shutil.copymode(scratch, written)
        written.replace(scratch)


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[tuple[dict[str, Any], Any]]:
    if not path.is_file():
        raise BenchError(f"the {kind} file {path} is missing")
    try:
        with safe_open(path, "pt") as stream:
            yield unstamp(kind, (stream.metadata() or {})["header"], path), stream
    except (SafetensorError, KeyError, ValueError) as error:
        raise DamagedFileError(kind, path, error) from error


def read_meta(path: Path, kind: str) -> dict[str, Any]:
    """What `read_tensors` gives first, without reading a tensor or verifying the checksum."""
    with _opened(path, kind) as (meta, _):
        return meta


def read_tensors(path: Path, kind: str) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """Read the header and the tensors, and verify the file's checksum if it has one."""
    with _opened(path, kind) as (meta, stream):
        tensors = {name: stream.get_tensor(name).clone() for name in stream.keys()}  # noqa: SIM118
        stored = stream.metadata()
        if "checksum" in stored and stored["checksum"] != _checksum(stored["header"], tensors):
            raise ValueError("its contents do not match its checksum")
        return meta, tensors

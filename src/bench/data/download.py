"""Checksummed, atomic downloads that try `BENCH_MIRROR` first."""

import hashlib
import os
import shutil
import sys
import time
from pathlib import Path
from urllib.parse import quote

import pooch
import requests

from bench.data.spec import DatasetSpec, Source
from bench.errors import BenchError
from bench.storage import atomic, file_hash

STALL_SECONDS = 60.0
RETRY_WAITS = (2.0, 15.0)
_LONGEST_WAIT = 120.0


class _WrongFileError(Exception):
    pass


def fetch_dataset(spec: DatasetSpec, folder: Path) -> dict[str, Path]:
    """The verified file of each role, downloaded into `folder` if need be. One failure does not stop the others."""
    paths, failures = {}, []
    for role, name in spec.config.files.items():
        if spec.config.path:
            paths[role] = Path(spec.config.path) / name
            if not _matches(paths[role], spec.sources[role]):
                failures.append(f"{paths[role]} has changed or gone since the study was planned. Start it again.")
            continue
        try:
            paths[role] = fetch(name, spec.sources[role], folder)
        except BenchError as error:
            failures.append(str(error))
    if failures:
        raise BenchError("\n".join(failures))
    return paths


def fetch(name: str, source: Source, folder: Path) -> Path:
    target = folder / name
    if _matches(target, source):
        return target
    faults = [f"{target}: is there, but has another checksum"] if target.exists() else []
    mirror = os.environ.get("BENCH_MIRROR", "").rstrip("/")
    origins = [f"{mirror}/{quote(name) if _is_url(mirror) else name}"] if mirror else []
    for origin in [*origins, source.url]:
        fault = _try_origin(origin, source, target)
        if fault is None:
            return target
        faults.append(f"{origin}: {fault}")
    tried = "".join(f"\n  {fault}" for fault in faults)
    raise BenchError(
        f"cannot get {name}.{tried}\nExpected {source.checksum}. Put a copy at {target.resolve()} by hand, "
        "point BENCH_MIRROR at one, or give another `url` or `sha256` under `sources` in the study."
    )


def _is_url(origin: str) -> bool:
    return origin.startswith(("http://", "https://"))


def _matches(path: Path, source: Source) -> bool:
    if not path.is_file():
        return False
    if file_hash(path) in (source.sha256, source.equivalent):
        return True
    if source.sha256:
        return False
    with path.open("rb") as stream:
        header = f"blob {path.stat().st_size}\0".encode()
        return hashlib.file_digest(stream, lambda: hashlib.sha1(header)).hexdigest() == source.git_blob


def _try_origin(origin: str, source: Source, target: Path) -> str | None:
    """Copy from one origin, and try again after a fault that may pass. Return the last fault, or None."""
    for wait in (*RETRY_WAITS, None):
        try:
            _copy(origin, source, target)
            return None
        except _WrongFileError as error:
            return str(error)
        except requests.HTTPError as error:
            response = error.response
            assert response is not None
            fault = f"HTTP status {response.status_code}"
            if response.status_code != 429 and response.status_code < 500:
                break
            asked = response.headers.get("Retry-After", "")
            if wait is not None and asked.isdecimal():
                wait = min(float(asked), _LONGEST_WAIT)
        except requests.RequestException as error:
            fault = f"the connection failed, stalled or was cut off ({type(error).__name__})"
        if wait is not None:
            print(f"{origin}: {fault}; trying again in {wait:g} s", file=sys.stderr)
            time.sleep(wait)
    return fault


def _copy(origin: str, source: Source, target: Path) -> None:
    with atomic(target) as scratch:
        if _is_url(origin):
            print(f"Downloading {origin}", file=sys.stderr)
            pooch.HTTPDownloader(progressbar=True, timeout=STALL_SECONDS, chunk_size=1 << 16)(origin, scratch, None)
        elif (local := Path(origin.removeprefix("file://"))).is_file():
            shutil.copyfile(local, scratch)
        else:
            raise _WrongFileError("no such file")
        if not _matches(scratch, source):
            with scratch.open("rb") as stream:
                page = stream.read(256).lstrip().lower().startswith((b"<!doctype html", b"<html"))
            size = scratch.stat().st_size
            raise _WrongFileError("sent an HTML page, not the file" if page else f"wrong checksum ({size:,} bytes)")

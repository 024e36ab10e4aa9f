"""Text files line by line, gzipped or not."""

import gzip
import zlib
from collections.abc import Iterator
from pathlib import Path

from bench.errors import BenchError, LineError

MAX_FILE_BYTES = 32 << 30


def read_lines(path: Path) -> Iterator[str]:
    """The lines of a UTF-8 file, with their endings."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise BenchError(f"{path} is larger than the limit of {MAX_FILE_BYTES >> 30} GiB per file")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline="") as stream:
            yield from stream
    except UnicodeDecodeError:
        raise BenchError(f"{path} is not UTF-8 text. Save it as UTF-8 (in Excel: 'CSV UTF-8').") from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise BenchError(f"{path} is not a whole gzip file: {error}") from None


def whole_numbers(fields: list[str], path: Path, line: int) -> list[int]:
    for field in fields:
        if not (field.isascii() and field.isdecimal()):
            raise LineError(path, line, f"expected a whole number from 0, found {field[:40]!r}")
    return [int(field) for field in fields]

"""Opening users' files, compressed or not."""

import codecs
import math
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import IO, cast

from bs4.dammit import UnicodeDammit
from isal import igzip, isal_zlib

from admixlab.io.compressing import BGZF_END
from admixlab.runtime import progress
from admixlab.runtime.errors import InputError
from admixlab.runtime.file_kinds import refuse_run_file
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.pipes import on_disk

BGZF_START, BGZF_TAIL = BGZF_END[:4], BGZF_END[16:]  # the bytes between may differ by writer
ZSTD_START = b"\x28\xb5\x2f\xfd"
# Latin-1 fits any bytes, so the library never goes on to guess.
ENCODINGS = ["utf-8", "windows-1252", "latin-1"]
BLOCK_BYTES = 1 << 22
HEADER_BLOCKS = 16  # how far a header is sought
LONGEST_LINE = 1 << 28  # a VCF line for a million people, with room for their other fields
MEMORY_PER_BYTE = 20  # of text, once its cells are Python strings
MANY_CELLS = 10_000_000
# Real tables shrink less than 20-fold; deflate's limit is about 1,000.
MOST_EXPANSION, SMALL_TEXT = 200, 1 << 25


def as_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def file_names(paths: FilePath | Iterable[FilePath]) -> tuple[str, ...]:
    """Without their folders, which a result that is passed on should not reveal."""
    return tuple(path.name for path in as_paths(paths))


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """The file's content, through gzip or zstd if it is compressed. Failures to read it become InputError."""
    try:
        with on_disk(path).open("rb") as handle:
            start = handle.peek(14)
            refuse_run_file(path, start)
            if start[:4] == BGZF_START and start[12:14] == b"BC":
                _require_end_marker(handle)
            if start.startswith(ZSTD_START):
                with _unzstd(handle) as content:
                    yield content
                return
            yield cast(IO[bytes], igzip.GzipFile(fileobj=handle)) if start[:2] == BGZF_START[:2] else handle
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise InputError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


@contextmanager
def _unzstd(handle: IO[bytes]) -> Iterator[IO[bytes]]:
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    content = zstd.ZstdFile(handle)
    content.fileobj = handle  # as a GzipFile has
    try:
        yield content
    except zstd.ZstdError as error:
        raise EOFError(error) from None


def _require_end_marker(handle: IO[bytes]) -> None:
    """A bgzip file that was cut between blocks would otherwise read as a shorter, sound one."""
    handle.seek(-len(BGZF_TAIL), os.SEEK_END)
    if handle.read() != BGZF_TAIL:
        raise EOFError("bgzip's end marker is missing")
    handle.seek(0)


def _bytes_used(handle: IO[bytes]) -> int:
    """How far into the file on disk the reading has come."""
    return getattr(handle, "fileobj", handle).tell()


def report_reading(handle: IO[bytes], path: FilePath) -> None:
    progress.report("Reading", _bytes_used(handle), on_disk(path).stat().st_size)


def decoded(data: bytes) -> str:
    """As a byte-order mark says, or else in the first of ENCODINGS that fits."""
    return (data and UnicodeDammit(data, user_encodings=ENCODINGS).unicode_markup) or ""


def read_text(path: FilePath) -> str:
    """The whole of a text file, with plain line ends."""
    data = bytearray()
    for block in _blocks(path, MOST_EXPANSION):
        data += block
        if len(data) > BLOCK_BYTES:
            require_room(path, len(data))
    return _text(bytes(data), path)


def text_blocks(path: FilePath) -> Iterator[str]:
    """A long text file as blocks of whole lines. Not for UTF-16, which cannot be cut at a line feed."""
    return (_text(block, path) for block in _blocks(path, MOST_EXPANSION))


def line_blocks(path: FilePath) -> Iterator[bytes]:
    """Like `text_blocks` for kernels, which take bytes. Every line ends in a line feed."""
    for block in _blocks(path):
        block = block.removeprefix(codecs.BOM_UTF8)
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        yield block if block.endswith(b"\n") else block + b"\n"


def _blocks(path: FilePath, most_expansion: float = math.inf) -> Iterator[bytes]:
    with open_bytes(path) as handle:
        size = 0
        while block := handle.read(BLOCK_BYTES):
            if len(rest := handle.readline(LONGEST_LINE)) == LONGEST_LINE:
                raise InputError(f"{path} has a line of over {LONGEST_LINE / 1e6:.0f} MB. Check the file.")
            size += len(block) + len(rest)
            _require_plausible(path, size, most_expansion * _bytes_used(handle))
            yield block + rest
            if rest:
                report_reading(handle, path)


def _text(data: bytes, path: FilePath) -> str:
    if "\0" in (text := decoded(data)):
        raise InputError(f"{path} is not a text file. Check that it is the file you meant.")
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text


def require_room(path: FilePath, size: int) -> None:
    """Refuse a file that holds at least `size` of text, if that is absurd or cannot fit."""
    stored = on_disk(path).stat().st_size
    _require_plausible(path, size, MOST_EXPANSION * stored)
    remedy = "Keep only the rows and columns that you need, or use a larger machine."
    require_memory(MEMORY_PER_BYTE * max(size, stored), f"Reading {path}", remedy)


def require_room_for_cells(path: FilePath, rows: int, columns: int) -> None:
    """A few long lines among many short ones make a table far larger than its file."""
    if rows * columns > MANY_CELLS:
        require_room(path, rows * columns)


def _require_plausible(path: FilePath, size: int, most: float) -> None:
    if size > max(most, SMALL_TEXT):
        raise InputError(
            f"{path} takes {on_disk(path).stat().st_size / 1e6:.2f} MB but expands to over"
            f" {size / 1e6:,.0f} MB, as no real table does. Check the file; if it is right,"
            " give it as plain text."
        )

"""Opening users' files, compressed or not."""

import codecs
import io
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast

from isal import igzip, isal_zlib

from admixlab.runtime import progress
from admixlab.runtime.errors import InputError
from admixlab.runtime.memory import require_memory
from admixlab.runtime.outputs import FilePath

BGZF_START, BGZF_END = b"\x1f\x8b\x08\x04", bytes.fromhex("1b0003000000000000000000")
BLOCK_BYTES = 1 << 22
LONGEST_LINE = 1 << 28  # a VCF line for a million people, with room for their other fields
MEMORY_PER_BYTE = 20  # of text, once its cells are Python strings
# Real tables shrink less than 20-fold; deflate's limit is about 1,000.
MOST_EXPANSION, SMALL_TEXT = 200, 1 << 25


def as_paths(paths: FilePath | Iterable[FilePath]) -> list[Path]:
    return [Path(paths)] if isinstance(paths, str | os.PathLike) else [Path(path) for path in paths]


def file_names(paths: FilePath | Iterable[FilePath]) -> tuple[str, ...]:
    """Without their folders, which a result that is passed on should not reveal."""
    return tuple(path.name for path in as_paths(paths))


@contextmanager
def open_bytes(path: FilePath) -> Iterator[IO[bytes]]:
    """The file's content, through gzip if it is compressed. Failures to read it become InputError."""
    try:
        with Path(path).open("rb") as handle:
            start = handle.peek(14)
            if start[:4] == BGZF_START and start[12:14] == b"BC":
                _require_end_marker(handle)
            yield cast(IO[bytes], igzip.GzipFile(fileobj=handle)) if start[:2] == BGZF_START[:2] else handle
    except (EOFError, isal_zlib.error, igzip.BadGzipFile) as error:  # type: ignore[misc]
        raise InputError(f"{path} is truncated or damaged ({error}). Copy or download it again.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


def _require_end_marker(handle: IO[bytes]) -> None:
    """A bgzip file that was cut between blocks would otherwise read as a shorter, sound one."""
    handle.seek(-len(BGZF_END), os.SEEK_END)
    if handle.read() != BGZF_END:
        raise EOFError("bgzip's end marker is missing")
    handle.seek(0)


def _bytes_used(handle: IO[bytes]) -> int:
    """How far into the file on disk the reading has come."""
    return getattr(handle, "fileobj", handle).tell()


def report_reading(handle: IO[bytes], path: FilePath) -> None:
    progress.report("Reading", _bytes_used(handle), Path(path).stat().st_size)


def read_text(path: FilePath) -> str:
    """The whole of a text file, with plain line ends."""
    blocks, size = [], 0
    for block in text_blocks(path):
        blocks.append(block)
        if (size := size + len(block)) > BLOCK_BYTES:
            require_room(path, size)
    return "".join(blocks)


def text_blocks(path: FilePath) -> Iterator[str]:
    """A text file as blocks of whole lines, with plain line ends. The very last line may have no end."""
    with open_bytes(path) as handle:
        data, rest, line, size = handle.read(BLOCK_BYTES), "", 1, 0
        decoder = codecs.getincrementaldecoder(json.detect_encoding(data))()
        newlines = io.IncrementalNewlineDecoder(decoder, translate=True)
        while data:
            _require_plausible(path, size := size + len(data), _bytes_used(handle))
            following = handle.read(BLOCK_BYTES)
            try:
                text = rest + newlines.decode(data, final=not following)
            except UnicodeDecodeError as error:
                raise _not_utf8(path, line + error.object.count(b"\n", 0, error.start)) from None
            if "\0" in text:
                raise InputError(f"{path} is not a text file. Check that it is the file you meant.")
            cut = text.rfind("\n") + 1 if following else len(text)
            data, rest, line = following, text[cut:], line + text.count("\n")
            _require_line_end(path, len(rest))
            if cut:
                yield text[:cut]
            if following:
                report_reading(handle, path)


def require_room(path: FilePath, size: int) -> None:
    """Refuse a file that holds at least `size` of text, if that is absurd or cannot fit."""
    stored = Path(path).stat().st_size
    _require_plausible(path, size, stored)
    remedy = "Keep only the rows and columns that you need, or use a larger machine."
    require_memory(MEMORY_PER_BYTE * max(size, stored), f"Reading {path}", remedy)


def _require_plausible(path: FilePath, size: int, stored: int) -> None:
    if size > max(MOST_EXPANSION * stored, SMALL_TEXT):
        raise InputError(
            f"{path} takes {Path(path).stat().st_size / 1e6:.2f} MB but expands to over {size / 1e6:,.0f} MB,"
            " as no real table does. Check the file; if it is right, give it as plain text."
        )


def _require_line_end(path: FilePath, length: int) -> None:
    if length >= LONGEST_LINE:
        raise InputError(
            f"{path} has a line of over {LONGEST_LINE / 1e6:.0f} MB, as no real table does. Check the file."
        )


def estimated_lines(path: FilePath) -> float:
    """Judged by the file's start, so that work can be refused before the rest is read."""
    with open_bytes(path) as handle:
        return (
            handle.read(4 * BLOCK_BYTES).count(b"\n")
            * Path(path).stat().st_size
            / max(_bytes_used(handle), 1)
        )


def line_blocks(path: FilePath) -> Iterator[bytes]:
    """Like `text_blocks` for kernels, which take UTF-8 as it is. Every line ends in a line feed."""
    with open_bytes(path) as handle:
        block = handle.read(BLOCK_BYTES).removeprefix(b"\xef\xbb\xbf")
        while block:
            rest = handle.readline(LONGEST_LINE)
            _require_line_end(path, len(rest))
            block += rest
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            yield block if block.endswith(b"\n") else block + b"\n"
            block = handle.read(BLOCK_BYTES)
            report_reading(handle, path)


def decoded(line: bytes, path: FilePath, number: int) -> str:
    try:
        return line.decode()
    except UnicodeDecodeError:
        raise _not_utf8(path, number) from None


def _not_utf8(path: FilePath, line: int) -> InputError:
    return InputError(f"{path}, line {line}, is not UTF-8 text. Save the file as UTF-8.")

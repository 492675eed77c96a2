"""The records of BCF 2, as section 6 of the VCF specification lays them out.

Only their first five columns and GT are decoded, which takes a fraction of the time that htslib does.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from admixlab.io.text import LONGEST_LINE, open_bytes, report_reading
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError

BCF_MAGIC = b"BCF"
_HEADER = struct.Struct("<3xBxI")  # major version, and the size of the text
_SIZES = struct.Struct("<II")  # of a record's shared part, and of its people's
_SITE = struct.Struct("<ii10xHI")  # contig, position from 0, alleles, and fields << 24 | people
_INTEGERS = {1: "<i1", 2: "<i2", 3: "<i4"}
_TYPE_BYTES = {0: 0, 1: 1, 2: 2, 3: 4, 5: 4, 7: 1}


def bcf_header(path: Path) -> bytes:
    """The same text as a VCF's."""
    with open_bytes(path) as handle, _blaming_damage(path):
        return _header(handle)


def bcf_records(path: Path, people: int) -> Iterator[tuple[list[str], Array]]:
    """Each record's first five columns, and its GT values: one or two for each person."""
    with open_bytes(path) as handle, _blaming_damage(path):
        header = _header(handle).decode(errors="replace")
        contigs = {number: name for name, number in _dictionary(header, "contig", {}).items()}
        gt = _dictionary(header, "FILTER|INFO|FORMAT", {"PASS": 0}).get("GT")
        for number, sizes in enumerate(iter(partial(handle.read, _SIZES.size), b""), 1):
            shared, own = _SIZES.unpack(sizes)
            record = _read(handle, shared + own)
            contig, position, alleles, shape = _SITE.unpack_from(record)
            name, ref, *alts = _texts(record, _SITE.size, 1 + alleles)
            if shape & 0xFFFFFF != people:
                raise ValueError("a record has another number of people")
            columns = [contigs[contig], str(position + 1), name or ".", ref, ",".join(alts) or "."]
            values = _field(record, shared, gt, people)
            if len(values) not in (people, 2 * people):
                raise InputError(
                    f"{path} has no haploid or diploid GT field at {':'.join(columns[:2])}. Make genotype"
                    " calls, for example with plink2 --make-pgen."
                )
            yield columns, values
            if not number % 1000:
                report_reading(handle, path)


def _header(handle: IO[bytes]) -> bytes:
    version, size = _HEADER.unpack(handle.read(_HEADER.size))
    if version != 2:
        raise ValueError("it is not version 2")
    return _read(handle, size).rstrip(b"\0")


def _read(handle: IO[bytes], size: int) -> bytes:
    if size > LONGEST_LINE or len(data := handle.read(size)) < size:
        raise ValueError("it ends early")
    return data


def _dictionary(header: str, kinds: str, numbers: dict[str, int]) -> dict[str, int]:
    """The number that stands for each ID in the records: its IDX, or else its turn."""
    for line in re.findall(rf"^##(?:{kinds})=(<.*>)", header, re.MULTILINE):
        if name := re.search(r"[<,] *ID=([^,>]+)", line):
            stated = re.search(r",IDX=(\d+)[,>]", line)
            numbers.setdefault(name[1], int(stated[1]) if stated else len(numbers))
    return numbers


def _vector(record: bytes, at: int) -> tuple[int, int, int]:
    """The type and length of the vector described at `at`, and where its values start."""
    length, kind = divmod(record[at], 16)
    return (kind, length, at + 1) if length < 15 else (kind, *_integer(record, at + 1))


def _integer(record: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    stop = at + 1 + _TYPE_BYTES[record[at] & 15]
    return int.from_bytes(record[at + 1 : stop], "little"), stop


def _texts(record: bytes, at: int, count: int) -> Iterator[str]:
    for _ in range(count):
        _, length, start = _vector(record, at)
        at = start + length
        yield record[start:at].rstrip(b"\0").decode()


def _field(record: bytes, at: int, wanted: int | None, people: int) -> Array:
    """Everyone's integers in one FORMAT field, or none if it is absent."""
    while at < len(record):
        key, at = _integer(record, at)
        kind, length, at = _vector(record, at)
        if key == wanted:
            return np.frombuffer(record, _INTEGERS[kind], length * people, at)
        at += _TYPE_BYTES[kind] * length * people
    return np.empty(0)


@contextmanager
def _blaming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, struct.error) as error:
        raise InputError(
            f"{path} is truncated or damaged ({error}). Check it with bcftools view, and make it again."
        ) from None

"""The records of BCF 2, as section 6 of the VCF specification lays them out.

Only what is used of them is decoded, which takes a fraction of the time that htslib does.
"""

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO

import numpy as np

from admixlab.io.genotypes.choice import R2_KEYS
from admixlab.io.genotypes.codes import DOSAGE_FIELDS, NO_DOSAGE
from admixlab.io.genotypes.records import Record, RecordLayout, alleles_to_count, layout_of, of_allele
from admixlab.io.text import LONGEST_LINE, open_bytes, report_reading
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError

BCF_MAGIC = b"BCF"
_HEADER = struct.Struct("<3xBxI")  # major version, and the size of the text
_SIZES = struct.Struct("<II")  # of a record's shared part, and of its people's
_SITE = struct.Struct("<ii8xHHI")  # contig, position from 0, INFO fields, alleles, and fields << 24 | people
_INTEGERS, _FLOAT = {1: "<i1", 2: "<i2", 3: "<i4"}, 5
_TYPE_BYTES = {0: 0, 1: 1, 2: 2, 3: 4, 5: 4, 7: 1}
Vector = tuple[int, int, int]


def bcf_header(path: Path) -> bytes:
    """The same text as a VCF's."""
    with open_bytes(path) as handle, _blaming_damage(path):
        return _header(handle)


def bcf_records(path: Path, people: int, split: bool) -> Iterator[Record]:
    with open_bytes(path) as handle, _blaming_damage(path):
        header = _header(handle).decode(errors="replace")
        contigs = {number: name for name, number in _dictionary(header, "contig", {}).items()}
        keys = {
            number: name for name, number in _dictionary(header, "FILTER|INFO|FORMAT", {"PASS": 0}).items()
        }
        imputed = not set(R2_KEYS).isdisjoint(keys.values())
        for number, sizes in enumerate(iter(partial(handle.read, _SIZES.size), b""), 1):
            shared, own = _SIZES.unpack(sizes)
            record = _read(handle, shared + own)
            contig, position, infos, alleles, shape = _SITE.unpack_from(record)
            if shape & 0xFFFFFF != people:
                raise ValueError("a record has another number of people")
            (name, ref, *alts), at = _texts(record, _SITE.size, 1 + alleles)
            kind, length, at = _vector(record, at)
            failed = (
                [keys[key] for key in struct.unpack_from(f"<{length}{' bhi'[kind]}", record, at)]
                if length
                else []
            )
            info = _fields(record, at + length * _TYPE_BYTES[kind], infos * imputed, 1, keys)
            r2 = "".join(
                f"R2={','.join(map(str, _floats(record, info[key], 1)[0]))};"
                for key in R2_KEYS
                if key in info
            )
            columns = [contigs[contig], str(position + 1), name or ".", ref, ",".join(alts) or ".", "."]
            fields = _fields(record, shared, shape >> 24, people, keys)
            for allele in alleles_to_count(len(alts), split):
                layout = layout_of(":".join(fields), len(alts) > 1, allele)
                own = of_allele([*columns, ";".join(failed), r2], allele)
                yield own, layout, *_calls_and_values(record, fields, layout, people)
            if not number % 1000:
                report_reading(handle, path)


def _calls_and_values(
    record: bytes, fields: dict[str, Vector], layout: RecordLayout, people: int
) -> tuple[Array | None, Array | None]:
    calls = values = None
    if layout.has_calls:
        kind, length, at = fields["GT"]
        calls = np.frombuffer(record, _INTEGERS[kind], max(length, 1) * people, at)
        if layout.allele:  # the other ALT alleles become REF, and keep their phase
            calls = np.where((calls > 3) & (calls >> 1 != layout.allele + 1), calls & 1 | 2, calls)
    if layout.dosage != NO_DOSAGE:
        values = _floats(record, fields[DOSAGE_FIELDS[layout.dosage]], people)
        if layout.allele:
            given = layout.allele <= values.shape[1]
            values = (
                values[:, [layout.allele - 1]].copy() if given else np.full((people, 1), np.nan, np.float32)
            )
    return calls, values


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


def _vector(record: bytes, at: int) -> Vector:
    """The type and length of the vector described at `at`, and where its values start."""
    length, kind = divmod(record[at], 16)
    return (kind, length, at + 1) if length < 15 else (kind, *_integer(record, at + 1))


def _integer(record: bytes, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    stop = at + 1 + _TYPE_BYTES[record[at] & 15]
    return int.from_bytes(record[at + 1 : stop], "little"), stop


def _texts(record: bytes, at: int, count: int) -> tuple[list[str], int]:
    """And where they end."""
    texts = []
    for _ in range(count):
        _, length, start = _vector(record, at)
        at = start + length
        texts.append(record[start:at].rstrip(b"\0").decode())
    return texts, at


def _fields(record: bytes, at: int, count: int, people: int, keys: dict[int, str]) -> dict[str, Vector]:
    """Of INFO or FORMAT, by name."""
    fields = {}
    for _ in range(count):
        key, at = _integer(record, at)
        fields[keys[key]] = kind, length, at = _vector(record, at)
        at += _TYPE_BYTES[kind] * length * people
    return fields


def _floats(record: bytes, vector: Vector, people: int) -> Array:
    """[person, item]. BCF writes missing values, and pads short vectors, with kinds of NaN."""
    kind, length, at = vector
    if kind != _FLOAT or not length:
        return np.full((people, 1), np.nan, np.float32)
    return np.frombuffer(record, "<f4", length * people, at).reshape(people, length)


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

"""Saying what a file is, when it was given in another's place. No reader is chosen by this."""

from pathlib import Path

from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath

HDF5_MAGIC = b"\x89HDF\r\n\x1a\n"
_GENOTYPES = (".bed", ".pgen", ".bgen", ".bcf", ".geno", ".tgeno")


def refuse_run_file(path: FilePath, start: bytes) -> None:
    """`start` is the first bytes of a file that should be genotypes, calls or a table."""
    if start.startswith(HDF5_MAGIC):
        raise InputError(
            f"{path} is a run file or a model (netCDF), not genotypes, calls or a table. Give it where a run"
            " or a model is asked for, and give here the file that you meant."
        )


def other_kind(path: FilePath) -> str | None:
    """What a file that should be netCDF is instead. None if it is netCDF, or nothing shows."""
    with Path(path).open("rb") as handle:
        start = handle.read(512)
    suffixes = Path(str(path).lower()).suffixes[-2:]
    if start.startswith(HDF5_MAGIC):
        return None
    if ".vcf" in suffixes:
        return "a VCF of genotypes or calls"
    if b"\0" not in start and b"\t" in start and ".bed" in suffixes:
        return "a table of tracts or regions"
    if set(suffixes[-1:]) & set(_GENOTYPES):
        return "a genotype file"
    if start.startswith((b"\x1f\x8b", b"PK")):
        return "a compressed file"
    return "text, such as a table or calls" if b"\n" in start and b"\0" not in start else None

"""Files that belong with another, and are found beside it."""

from pathlib import Path

from admixlab.runtime.errors import InputError

EIGENSTRAT = (
    *("geno", "tgeno", "eigenstratgeno", "ancestrymapgeno"),
    *("packedancestrymapgeno", "packedancestrymap", "ancestrymap"),
)
FAMILIES = {"bed": (".bim", ".fam"), "pgen": (".pvar", ".psam")}
_VCF_START = b"##fileformat=VCF"
_COMPRESSED = (".gz", ".bgz", ".zst")
_SUFFIXES = {
    "bgen": (".sample",),
    **dict.fromkeys(["bed", "pgen", "lanc"], FAMILIES["bed"] + FAMILIES["pgen"]),
    **dict.fromkeys(EIGENSTRAT, (".snp", ".ind")),
    **dict.fromkeys(["bin", "sp"], (".id", ".N.bin")),  # GCTA's kinship
}


def file_kind(path: Path) -> str:
    """The last suffix but for that of compression, without its dot. A pipe has none, but may hold a VCF."""
    if path.is_fifo():
        from admixlab.io.text import open_bytes

        with open_bytes(path) as handle:
            if handle.read(len(_VCF_START)) == _VCF_START:
                return "vcf"
    return uncompressed(path).name.lower().rpartition(".")[2]


def companion(path: Path, *suffixes: str) -> Path:
    """The file beside `path` with the first of these suffixes that is there, compressed or not."""
    from admixlab.io.text import read_text

    for suffix in suffixes:
        if found := _beside(path, (suffix,)):
            if len(found) > 1 and len(set(map(read_text, found))) > 1:
                raise InputError(f"{found[0]} and {found[1]} differ. Remove the one that is not {path}'s.")
            return found[0]
    wanted = uncompressed(path).with_suffix(suffixes[0])
    raise InputError(f"{path} needs {wanted} beside it. Put it there under that name.")


def companions(path: Path) -> list[Path]:
    """All that are there, with any index."""
    return _beside(path, _SUFFIXES.get(file_kind(path), ())) + _indexes(path)


def fresh_index(path: Path) -> Path | None:
    """One that is older than its file may be of an earlier version, and would lose records."""
    return next((index for index in _indexes(path) if index.stat().st_mtime >= path.stat().st_mtime), None)


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def _indexes(path: Path) -> list[Path]:
    return [index for kind in ("tbi", "csi", "bgi") if (index := Path(f"{path}.{kind}")).exists()]


def _beside(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    spellings = [
        each for suffix in suffixes for each in (suffix, f"{suffix}.gz", f"{suffix}.zst", suffix.upper())
    ]
    return [file for file in map(uncompressed(path).with_suffix, spellings) if file.exists()]

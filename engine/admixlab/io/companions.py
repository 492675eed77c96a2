"""Files that belong with another, and are found beside it."""

from pathlib import Path

from admixlab.runtime.errors import InputError

EIGENSTRAT = (
    *("geno", "eigenstratgeno", "ancestrymapgeno"),
    *("packedancestrymapgeno", "packedancestrymap", "ancestrymap"),
)
_SUFFIXES = {
    **dict.fromkeys(["bed", "pgen", "lanc"], (".bim", ".fam", ".pvar", ".psam")),
    **dict.fromkeys(EIGENSTRAT, (".snp", ".ind")),
    "bin": (".id", ".N.bin"),  # GCTA's kinship
}


def file_kind(path: Path) -> str:
    """The last suffix but for that of compression, without its dot."""
    return path.name.lower().removesuffix(".gz").removesuffix(".bgz").rpartition(".")[2]


def companion(path: Path, *suffixes: str) -> Path:
    """The file beside `path` with one of these suffixes, compressed or not."""
    if found := _beside(path, suffixes):
        return found[0]
    wanted = _stem(path).with_suffix(suffixes[0])
    packed = Path(f"{wanted}.zst")
    remedy = f"Unpack {packed} with zstd -d." if packed.exists() else "Put it there under that name."
    raise InputError(f"{path} needs {wanted} beside it. {remedy}")


def companions(path: Path) -> list[Path]:
    """All that are there, with any index."""
    indexes = [index for kind in ("tbi", "csi") if (index := Path(f"{path}.{kind}")).exists()]
    return _beside(path, _SUFFIXES.get(file_kind(path), ())) + indexes


def _beside(path: Path, suffixes: tuple[str, ...]) -> list[Path]:
    spellings = [spelling for suffix in suffixes for spelling in (suffix, suffix + ".gz", suffix.upper())]
    return [file for file in map(_stem(path).with_suffix, spellings) if file.exists()]


def _stem(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() == ".gz" else path

"""ANCESTRYMAP parameter files: lines of `name: value`."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from admixlab.core.numbers import to_numbers, to_whole_numbers
from admixlab.io.genotypes import EigenstratFiles
from admixlab.io.text import read_text
from admixlab.runtime.errors import InputError, blaming
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.wording import shown

_FILES = ("genotypename", "snpname", "indivname")
_SETTINGS = {"numburn": "burn_in", "numiters": "draws", "seed": "seed"}
_KEYS = (*_FILES, *_SETTINGS, "badsnpname", "risk")
_LINE = re.compile(r"\s*(\w+)\s*:(.*)")
LONGEST_VALUE = 4096


@dataclass(frozen=True)
class ParameterFile(EigenstratFiles):
    """`settings` are for inference, `risks` for the scan, and `unused` keys have no effect here."""

    path: Path
    bad_markers: Path | None
    settings: dict[str, int]
    risks: list[float] | None
    unused: list[str]


def read_parameter_file(path: FilePath) -> ParameterFile:
    r"""Read an ANCESTRYMAP parameter file (Patterson et al. 2004), to give to `read_study` as its genotypes.

    Parameters
    ----------
    path : path
        Lines of `name: value`. The files that it names are sought in the working folder, then beside it.

    Returns
    -------
    ParameterFile
        The files, the `settings` to pass to `infer` (burn_in, draws, seed), and the scan's `risks`.

    Raises
    ------
    InputError
        If genotypename, snpname or indivname is absent or names no file, or a line cannot be read.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import admixlab as al
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> for name in ("x.geno", "x.snp", "x.ind"):
    ...     (folder / name).touch()
    >>> lines = ["genotypename: x.geno", "snpname: x.snp", "indivname: x.ind", "numiters: 50"]
    >>> _ = (folder / "par").write_text("\n".join(lines))
    >>> al.read_parameter_file(folder / "par").settings
    {'draws': 50}
    """
    path = Path(path)
    with blaming("par"):
        values, lines = _entries(path)
        if absent := [key for key in _FILES if key not in values]:
            raise InputError(
                f"{path} does not give {', '.join(absent)}. Add lines such as `{absent[0]}: FILE`."
            )

        def words(key: str) -> pd.Series:
            return pd.Series(found := _words(values[key]), [lines[key]] * len(found), dtype=object)

        genotypes, markers, people = (_find(path, key, values[key]) for key in _FILES)
        return ParameterFile(
            genotypes,
            markers,
            people,
            path,
            bad_markers=_find(path, "badsnpname", values["badsnpname"]) if "badsnpname" in values else None,
            settings={
                name: int(to_whole_numbers(words(key), path, key)[0])
                for key, name in _SETTINGS.items()
                if key in values
            },
            risks=to_numbers(words("risk"), path, "risk").tolist() if "risk" in values else None,
            unused=[key for key in values if key not in _KEYS],
        )


def _entries(path: Path) -> tuple[dict[str, str], dict[str, int]]:
    """Values and line numbers by key. A key in capitals also stands for its value in later lines."""
    values: dict[str, str] = {}
    lines: dict[str, int] = {}
    macros: dict[str, str] = {}
    for number, line in enumerate(read_text(path).split("\n"), 1):
        entry = _LINE.fullmatch(line.partition("#")[0])
        if not entry or not entry[2].strip(" \t,;"):
            if line.partition("#")[0].strip() and values and not entry:
                raise InputError(f"{path}, line {number} ({shown(line)}), is not `name: value`. Correct it.")
            continue
        key, value = entry[1].lower(), entry[2].strip()
        for macro in sorted(macros, key=len, reverse=True):
            value = value.replace(macro, macros[macro])[:LONGEST_VALUE]
        if entry[1].isupper() and key not in _KEYS:
            macros[entry[1]] = value
        elif values.setdefault(key, value) != value:
            raise InputError(f"{path} gives {key} twice, on lines {lines[key]} and {number}. Keep one.")
        lines[key] = number
    return values, lines


def _words(value: str) -> list[str]:
    """Spaces part the numbers; so do commas, unless they can only be decimal commas."""
    separators = r"[\s,;]+" if "." in value or value.count(",") > len(value.split()) else r"[,;]*\s+|;"
    return [word for word in re.split(separators, value) if word]


def _find(par: Path, key: str, name: str) -> Path:
    """ANCESTRYMAP reads names from the working folder; files beside the parameter file are found too."""
    for candidate in (Path(name), par.parent / name):
        if os.path.isfile(candidate):  # noqa: PTH113  (false, not an error, for an impossible name)
            return candidate
    raise InputError(f"{par} gives {key} as {shown(name)}, and there is no such file. Correct the path.")

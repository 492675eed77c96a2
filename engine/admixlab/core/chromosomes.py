"""Chromosome names, and what is known of the human builds."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from admixlab.core.genome import X
from admixlab.runtime.arrays import Array, Integers

UNPLACED, PAR, Y, MT = "0", "XY", "Y", "MT"
HUMAN_AUTOSOMES = 22
_ALIASES = {"X": X, "Y": Y, "M": MT, "MT": MT, "XY": PAR, "PAR1": PAR, "PAR2": PAR, ".": UNPLACED}
_ALIASES |= {"0X": X, "0Y": Y, "0M": MT}  # plink2 --output-chr 0M
_EIGENSOFT_CODES = {"90": MT, "91": PAR}
_NUMBERED = re.compile(r"(?:NC_0000([0-2]\d)\.\d+)|0*(\d{1,9})(?:\.0+)?", re.ASCII)
_PREFIX = re.compile(r"^chr(omosome|om)?[_ ]?(?=.)", re.IGNORECASE)


@dataclass(frozen=True)
class Build:
    """Lengths of chromosomes 1 to 22 and X in kb, rounded up, and the part of X that Y does not share."""

    lengths_kb: str
    x_specific: tuple[int, int]

    @property
    def lengths(self) -> dict[str, int]:
        names = [*map(str, range(1, HUMAN_AUTOSOMES + 1)), X]
        return {name: 1000 * int(kb) for name, kb in zip(names, self.lengths_kb.split(), strict=True)}


BUILDS = {
    "GRCh37": Build(
        "249251 243200 198023 191155 180916 171116 159139 146365 141214 135535 135007 133852"
        " 115170 107350 102532 90355 81196 78078 59129 63026 48130 51305 155271",
        (2_699_521, 154_931_043),
    ),
    "GRCh38": Build(
        "248957 242194 198296 190215 181539 170806 159346 145139 138395 133798 135087 133276"
        " 114365 107044 101992 90339 83258 80374 58618 64445 46710 50819 156041",
        (2_781_480, 155_701_382),
    ),
}


def normalise_chromosomes(
    names: Iterable[object], bp: Integers | None = None, autosomes: int | None = None
) -> Array:
    """Names without `chr`, with X, Y, XY and MT for the numbers that follow the autosomes (23 to 26).

    Without `autosomes` the species is human, unless the names, or the positions `bp`, rule that out.
    """
    codes, distinct = pd.factorize(np.asarray(names if hasattr(names, "__len__") else list(names), object))
    plain = np.array([plain_name(str(name)) for name in distinct], object)
    if autosomes is None and _may_be_human(plain, codes, bp):
        autosomes = HUMAN_AUTOSOMES
    if autosomes is not None:
        special = numbered_chromosomes(autosomes)
        plain = np.array([special.get(name, name) for name in plain], object)
    return plain[codes]


def numbered_chromosomes(autosomes: int) -> dict[str, str]:
    """What PLINK and EIGENSOFT mean by the numbers past the autosomes."""
    numbered = {str(autosomes + step): name for step, name in enumerate([X, Y, PAR, MT], 1)}
    return numbered | (_EIGENSOFT_CODES if autosomes < 90 else {})


def plain_name(name: str) -> str:
    """One spelling for `chr1`, `Chr01` and `1`. Numbers stay numbers."""
    name = _PREFIX.sub("", name.strip())
    if numbered := _NUMBERED.fullmatch(name):
        return str(int(numbered[1] or numbered[2]))
    return _ALIASES.get(name.upper(), name)


def _may_be_human(names: Array, codes: Integers, bp: Integers | None) -> bool:
    if any(name.isdecimal() and len(name) == 2 and 26 < int(name) < 90 for name in names):
        return False
    if bp is None:
        return not {"23", "24", X} <= set(names)
    bp = np.asarray(bp)
    par, mitochondrial = (bp[(names == name)[codes]] for name in ("25", "26"))
    outside_par = ((par > 10e6) & (par < 80e6)).sum() > 5 + len(par) / 4
    return not (outside_par or (mitochondrial > 20_000).sum() > 5)

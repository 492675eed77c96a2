"""Whether scans may be combined, and what they have in common."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import numpy as np
import pandas as pd

from admixlab.mapping.columns import EFFECTS, correlation_column, of_each
from admixlab.mapping.result import Scan
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed

SAME_PEOPLE_CORRELATION = 0.8
FEWEST_LOCI = 30


@dataclass(frozen=True)
class Shared:
    """Ancestries go by the first scan's spelling.

    names: those of every scan, if there are three or more; or else the one `counted`.
    scored: those whose LODs are pooled.
    """

    counted: str
    names: tuple[str, ...]
    scored: tuple[str, ...]
    joint: bool
    condition: list[str]
    notes: tuple[str, ...]

    @property
    def leading(self) -> tuple[str, ...]:
        return self.names if self.joint else (self.counted,)

    def by_ancestry(self, scan: Scan) -> pd.DataFrame:
        """The scan's table, with every column that is of one ancestry under a name that says which."""
        spelt = {name.lower(): name for name in self.names}
        own = {name: spelt.get(name.lower(), name) for name in (*scan.ancestries, scan.ancestry)}
        keys = [*EFFECTS, *scan.risk_weights]
        renamed = {f"{key}_{name}": f"{key}_{new}" for name, new in own.items() for key in keys}
        for first, second in permutations(own, 2):
            renamed[correlation_column(first, second)] = correlation_column(own[first], own[second])
        counted = {f"{key}_{own[scan.ancestry]}": scan.table[key] for key in keys if key in scan.table}
        table = scan.table.rename(columns=renamed)
        return table.assign(**{name: column for name, column in counted.items() if name not in table})


def check_alike(scans: Sequence[Scan]) -> Shared:
    if len(scans) < 2:
        raise InputError("A meta-analysis needs at least two scans. Give more.")
    first = scans[0]
    if any(scan.risk_weights != first.risk_weights for scan in scans):
        cause = "The scans differ in their risk models, or mix a status with a quantitative trait. "
        raise InputError([cause, "Scan each with the same kind of trait and the same ", Setting("risk"), "."])
    if len(builds := sorted({scan.build for scan in scans if scan.build})) > 1:
        raise InputError(
            f"The scans are on different genome builds: {listed(builds)}. Lift them over to one."
        )
    condition = _shared_condition(scans)
    several = len(first.ancestries) > 2 and len({_lower(scan.ancestries) for scan in scans}) == 1
    named = [scan.ancestry for scan in scans if scan.settings.get("ancestry")]
    joint = several and len(named) < len(scans)
    if not joint:
        _check_one_ancestry(scans)
    names = first.ancestries if several else (first.ancestry,)
    candidates = names if joint else (first.ancestry,)
    scored = tuple(name for name in candidates if all(_has_lod(scan, name) for scan in scans))
    notes = []
    if joint and first.risk_weights and scored != names:
        if not all(scan.controls for scan in scans):
            cause = "Some scans lack the LOD of some ancestries, and have no controls to make up for it. "
            raise InputError(
                [cause, "Scan each again, all without or with the same ", Setting("ancestry"), "."]
            )
        lacking = listed([name for name in names if name not in scored])
        notes.append(f"Not every scan has a LOD for {lacking}, which only the regression tests.")
    if not several and any(len(scan.ancestries) > 2 for scan in scans):
        notes.append(f"The cohorts have different ancestries, so only {first.ancestry} is tested.")
    return Shared(first.ancestry, names, scored, joint, condition, tuple(notes))


def check_distinct(aligned: list[pd.DataFrame], shared: Shared) -> None:
    """The steps of z along the genome are noise that only the same people share, whatever the covariates."""
    lods = [name for name in aligned[0] if name.startswith("lod_risk")]
    for first, second in combinations(aligned, 2):
        steps = [part.reindex(columns=of_each("z", [shared.counted])).diff() for part in (first, second)]
        ranks = pd.concat(steps, axis=1).dropna().rank().to_numpy()
        if len(ranks) >= FEWEST_LOCI and ranks.std(axis=0).all():
            same = np.corrcoef(ranks.T)[0, 1] > SAME_PEOPLE_CORRELATION
        else:
            one, other = (part.reindex(columns=["z", *lods]) for part in (first, second))
            same = np.allclose(one, other, rtol=1e-4, atol=1e-4, equal_nan=True)
        if same:
            raise InputError("The same scan, or the same people, are given twice. Give each cohort once.")


def _lower(names: Sequence[str]) -> frozenset[str]:
    return frozenset(name.lower() for name in names)


def _has_lod(scan: Scan, name: str) -> bool:
    if not scan.risk_weights:
        return False
    own = [each for each in scan.ancestries if f"lod_{each}" in scan.table] or [scan.ancestry]
    return name.lower() in _lower(own)


def _shared_condition(scans: Sequence[Scan]) -> list[str]:
    each = [list(scan.settings.get("condition", [])) for scan in scans]
    if len({_lower(condition) for condition in each}) > 1:
        found = "; ".join(dict.fromkeys(listed(condition) or "nothing" for condition in each))
        cause = f"The scans are conditional on different things: {found}. "
        raise InputError([cause, "Scan each with the same ", Setting("condition"), "."])
    return each[0]


def _check_one_ancestry(scans: Sequence[Scan]) -> None:
    """Scans that do not share a joint test must each have counted the same ancestry."""
    counted = {scan.ancestry.lower(): scan.ancestry for scan in scans}
    if len(counted) > 1 or any(scan.joint for scan in scans):
        each = dict.fromkeys(listed(scan.ancestries) if scan.joint else scan.ancestry for scan in scans)
        cause = f"The scans count different ancestries: {'; '.join(each)}. "
        raise InputError([cause, "Scan each with the same ", Setting("ancestry"), "."])

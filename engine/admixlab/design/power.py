"""Tables of theoretical power, quick enough for a slider."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from admixlab.core.settings.design import PowerSettings, PrecisionSettings, RiskSettings
from admixlab.design import theory
from admixlab.design.prediction import (
    CHROMOSOMES,
    MORGANS,
    ScanTest,
    scan_test,
    usual_information,
    usual_spread,
)
from admixlab.runtime.arrays import Floats
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.simulation.parents import check_spread

UNITS = {"admixture": "cases", "haplotype": "case-control pairs", "linkage": "sibling pairs"}
PROPORTIONS = np.linspace(0.02, 0.98, 49)
RISKS = np.geomspace(1.1, 4, 40)
CASES = np.geomspace(10, 100_000, 81).round()
Test = theory.NormalTest | ScanTest


@takes(PowerSettings)
def power(**values: Any) -> pd.DataFrame:
    """The samples that admixture, haplotype and linkage mapping need.

    The row for admixture predicts `scan`, with its thresholds, the markers' information and the spread of
    proportions. The others, and all with ``theory="paper"``, are the normal approximations behind table 3
    and figures 8 to 10 of Patterson et al. (2004):
    samples = ((z_threshold sd_null + z_power sd) / shift)^2, from one sample's shift and spreads.

    Returns
    -------
    pandas.DataFrame
        A row for each method. `samples` are the cases (admixture), case-control pairs (haplotype) or
        affected pairs of siblings (linkage) needed, `genotypes` what those come to, and `power` is at
        the given `cases`.

    Raises
    ------
    InputError
        If a setting is out of range.

    Examples
    --------
    >>> al.power(risk=1.5, share=0.2, theory="paper")["samples"].astype(int).to_dict()
    {'admixture': 380, 'haplotype': 1259, 'linkage': 45651}
    """
    settings = PowerSettings(**values)
    typed = {
        "admixture": settings.admixture_markers,
        "haplotype": 2 * settings.haplotype_markers,
        "linkage": 2 * settings.linkage_markers,
    }
    rows = []
    for method, test in _tests(settings, *_risks(settings)).items():
        samples = float(np.ceil(test.samples(settings.power)))
        rows.append((method, samples, samples * typed[method], float(test.power(settings.cases))))
    return pd.DataFrame(rows, columns=["method", "samples", "genotypes", "power"]).set_index("method")


@takes(PowerSettings)
def power_by_cases(**values: Any) -> pd.DataFrame:
    """`cases`, and each method's power."""
    settings = PowerSettings(**values)
    tests = _tests(settings, *_risks(settings))
    return pd.DataFrame({"cases": CASES} | {method: test.power(CASES) for method, test in tests.items()})


@takes(PowerSettings)
def samples_by_risk(**values: Any) -> pd.DataFrame:
    """Multiplicative `risk`, and the samples that each method needs (figures 8 and 10)."""
    settings = PowerSettings(**values)
    risks = RISKS if settings.risk >= 1 else 1 / RISKS[::-1]
    tests = _tests(settings, risks, risks**2)
    return pd.DataFrame(
        {"risk": risks} | {name: test.samples(settings.power) for name, test in tests.items()}
    )


@takes(PowerSettings)
def samples_by_share(**values: Any) -> pd.DataFrame:
    """`share`, and the cases that `admixture` mapping needs with that proportion (figure 9)."""
    settings = PowerSettings(**values)
    spread = 0 if settings.theory == "paper" else _spread(settings) / usual_spread(settings.share)
    test = _admixture_test(
        settings, ancestry_risks(settings), PROPORTIONS, spread * usual_spread(PROPORTIONS)
    )
    return pd.DataFrame({"share": PROPORTIONS, "admixture": test.samples(settings.power)})


@takes(PrecisionSettings)
def h2_precision(**values: Any) -> float:
    """The standard error of h2 to expect from REML, when local ancestry is known well.

    Ancestry's correlation decays as exp(-generations x distance), so the kinship's eigenvalues are the
    power of that decay at each chromosome's cosine waves. They give Fisher's information.
    """
    settings = PrecisionSettings(**values)
    variance, spread = settings.share * (1 - settings.share), settings.share_sd or 0
    check_spread(settings.share, spread)
    scale = 2 * variance * settings.fstc
    if settings.h2 * scale >= 1:
        raise InputError("At this F_STC, local ancestry would explain all the variance. Lower it.", "fstc")
    waves = np.pi * np.arange(1000) * CHROMOSOMES / MORGANS
    spectrum = 2 * settings.generations / (settings.generations**2 + waves**2)
    # The ends of a chromosome cut its longest wave short.
    length = settings.generations * MORGANS / CHROMOSOMES
    spectrum[0] *= 1 + np.expm1(-length) / length
    eigenvalues = settings.people / MORGANS * spectrum * (1 - spread**2 / variance)
    information = CHROMOSOMES * np.sum((eigenvalues / (1 + settings.h2 * scale * (eigenvalues - 1))) ** 2) / 2
    return float(information**-0.5 / scale)


def describe(**values: Any) -> str:
    settings = PowerSettings(**values)
    one, two = ancestry_risks(settings)
    given = f"power at {settings.cases:,}"
    lines = [
        f"One copy of the ancestry multiplies the risk by {one:.3g}, and two by {two:.3g}.",
        assumptions(settings),
        f"{'method':<10}{f'for {settings.power:.0%} power':>30}{'genotypes':>11}{given:>20}",
    ]
    for method, samples, genotypes, probability in power(**values).itertuples():
        needed = f"{samples:,.0f} {UNITS[method]}" if np.isfinite(samples) else "no effect to find"
        lines.append(f"{method:<10}{needed:>30}{genotypes:>11.2g}{probability:>20.1%}")
    return "\n".join(lines)


def ancestry_risks(settings: RiskSettings) -> tuple[Floats, Floats]:
    """The relative risks of one and two copies of the ancestry."""
    return theory.ancestry_risks(*_frequencies(settings), *_risks(settings))


def assumptions(settings: PowerSettings) -> str:
    information = f"information {float(_information(settings, settings.share)):.0%}"
    proportions = f"proportions {settings.share:g} (s.d. {_spread(settings):.2g})"
    if settings.theory == "paper":
        return f"The paper's theory, which a real scan falls short of: {information}, {proportions}."
    return (
        f"Admixture is admixlab's own scan, with {information}, {proportions}, {settings.generations:g} "
        f"generations and a ratio of controls to cases of {_controls_per_case(settings):.2g}. The others are "
        "idealised."
    )


def _spread(settings: PowerSettings) -> float:
    if settings.share_sd is not None:
        return settings.share_sd
    return 0 if settings.theory == "paper" else float(usual_spread(settings.share))


def _information(settings: PowerSettings, proportion: ArrayLike) -> Any:
    usual = 1.0 if settings.theory == "paper" else usual_information(proportion, settings.generations)
    return settings.information or usual


def _controls_per_case(settings: PowerSettings) -> float:
    return 1 if settings.controls is None else settings.controls / settings.cases


def _admixture_test(
    settings: PowerSettings, risks: tuple[Floats, Floats], proportion: ArrayLike, spread: ArrayLike
) -> Test:
    information = _information(settings, proportion)
    if settings.theory == "paper":
        return theory.admixture_test(*risks, proportion, spread, settings.lod, information)
    if not all(0 < risk < np.inf for risk in settings.scan_risks):
        raise InputError("Each of the scan's risks must be above zero.", "scan_risks")
    design = settings.generations, _controls_per_case(settings), settings.scan_risks
    return scan_test(risks, proportion, spread, information, *design)


def _tests(settings: PowerSettings, risk1: ArrayLike, risk2: ArrayLike) -> dict[str, Test]:
    proportion, spread, frequencies = settings.share, _spread(settings), _frequencies(settings)
    check_spread(proportion, spread)
    of_ancestry = theory.ancestry_risks(*frequencies, risk1, risk2)
    overall = proportion * frequencies[0] + (1 - proportion) * frequencies[1]
    return {
        "admixture": _admixture_test(settings, of_ancestry, proportion, spread),
        "haplotype": theory.haplotype_test(overall, risk1, risk2, settings.haplotype_markers),
        "linkage": theory.linkage_test(overall, risk1, risk2, settings.lod),
    }


def _risks(settings: RiskSettings) -> tuple[float, float]:
    return settings.risk, settings.risk_two or settings.risk**2


def _frequencies(settings: RiskSettings) -> tuple[float, float]:
    given = settings.frequencies or [1.0, 0.0]
    if len(given) != 2 or not all(0 <= frequency <= 1 for frequency in given):
        raise InputError("Give two frequencies from 0 to 1: in the ancestry, and in the rest.", "frequencies")
    return given[0], given[1]

"""How often a real value is set aside, and a planted fault is not."""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from admixlab.core.odd_values import odd_values
from admixlab.runtime.arrays import Floats

TRAITS_OF_SIZE = {50: 1000, 200: 1000, 2000: 1000, 500_000: 20}
TRAITS: dict[str, Callable[[Generator, int], Floats]] = {
    "normal": lambda rng, n: rng.normal(size=n),
    "height": lambda rng, n: rng.normal(170, 9, n).round(1),
    "BMI": lambda rng, n: rng.lognormal(3.3, 0.18, n).round(1),
    "age": lambda rng, n: rng.integers(18, 80, n) * 1.0,
    "log-normal": lambda rng, n: rng.lognormal(0, 1, n),
    "log-normal, sigma 2": lambda rng, n: rng.lognormal(0, 2, n),
    "ferritin": lambda rng, n: rng.lognormal(4.5, 1, n).round(),
    "t(3)": lambda rng, n: rng.standard_t(3, n),
    "100 + 10 t(3)": lambda rng, n: 100 + 10 * rng.standard_t(3, n),
    "Poisson": lambda rng, n: rng.poisson(1, n) * 1.0,
    "negative binomial": lambda rng, n: rng.negative_binomial(0.3, 0.1, n) * 1.0,
    "zero-inflated": lambda rng, n: rng.lognormal(0, 1, n) * (rng.random(n) < 0.3),
    "rarely not zero": lambda rng, n: rng.lognormal(2, 1, n).round() * (rng.random(n) < 0.03),
}
FAULTS: dict[str, tuple[list[str], Callable[[Floats], Floats]]] = {
    "one value times 10": (["height", "BMI", "age", "log-normal"], lambda y: 10 * y[:1]),
    "one value over 10": (["height", "BMI"], lambda y: y[:1] / 10),
    "one of -999": (list(TRAITS), lambda y: np.full(1, -999.0)),
    "eight of -99.999": (list(TRAITS), lambda y: np.full(8, -99.999)),
    "eight of 9999": (list(TRAITS), lambda y: np.full(8, 9999.0)),
}


def share_wrong(trait: str, people: int, traits: int, fault: str | None = None) -> float:
    """The share of traits that lose a real value or, with a `fault`, that keep a planted one."""
    rng, wrong = np.random.default_rng(people), 0
    for _ in range(traits):
        y = TRAITS[trait](rng, people)
        planted = FAULTS[fault][1](y) if fault else np.empty(0)
        y[: len(planted)] = planted
        odd = odd_values(y)
        wrong += not odd[: len(planted)].all() if fault else odd.any()
    return wrong / traits


def measure():
    for fault, names in {None: list(TRAITS), **{name: each[0] for name, each in FAULTS.items()}}.items():
        for name in names:
            sizes = {n: traits // 5 if fault else traits for n, traits in TRAITS_OF_SIZE.items()}
            shares = {
                f"{n:,} people": f"{share_wrong(name, n, traits, fault):.1%}" for n, traits in sizes.items()
            }
            yield {"trait": name, "error": f"missed {fault}" if fault else "false alarm"} | shares

"""The default prediction of power, against studies that are simulated, inferred and scanned."""

import numpy as np

import admixlab as al
from validation.rows import count_row

NAMES = ["cases", "controls", "risk", "share", "generations"]
DESIGNS = [
    (380, 380, 1.5, 0.2, 6),
    (250, 250, 2, 0.2, 6),
    (800, 800, 1.5, 0.2, 6),
    (600, 0, 1.6, 0.2, 6),
    (500, 500, 1.6, 0.5, 6),
    (500, 500, 0.6, 0.8, 6),
    (600, 200, 2, 0.05, 6),
    (600, 600, 1.7, 0.2, 12),
]
SHORT = {"replicates": 25, "burn_in": 15, "draws": 30}


def measure():
    panel = al.simulate(people=2).study
    for number, values in enumerate(DESIGNS):
        design = dict(zip(NAMES, values, strict=True))
        trials = [al.simulate_power(panel, seed=10 * part + number, **design, **SHORT) for part in range(4)]
        predicted = al.power(**design).loc["admixture", "power"]
        found = np.concatenate([each.table["found"] for each in trials])
        yield count_row(", ".join(map(str, values)), f"{predicted:.0%}", found)

"""Table 3 of Patterson et al. (2004)."""

import admixlab as al

# Risks of one and two copies; % in Europeans and West Africans; samples for admixture, haplotypes, linkage.
TABLE_3 = {
    "CTLA4, diabetes": (1.26, 1.74, 38, 21, 36_144, 2_557, 233_169),
    "INS": (2.30, 2.86, 71, 23, 974, 448, 8_203),
    "DRD3": (1, 1.12, 67, 12, 346_816, 265_999, 380_983_674),
    "AGT": (1.12, 1.31, 42, 91, 16_034, 11_332, 4_941_111),
    "PPARG": (1.3, 1.7, 85, 100, 62_134, 21_297, 18_151_737),
    "CTLA4, Graves": (1.32, 1.80, 38, 21, 28_861, 2_041, 157_555),
    "PRNP": (1.88, 3.57, 72, 56, 9_081, 422, 7_666),
    "APOE": (4.2, 14.9, 14, 30, 1_165, 71, 316),
    "F5": (7.83, 80, 4, 0, 1_156, 134, 457),
    "IBD5": (1.38, 2, 35, 0, 4_596, 3_918, 565_369),
    "KCNJ11": (1.12, 1.47, 34, 3, 43_312, 22_466, 15_589_550),
    "HLA DR2": (2.7, 6.7, 11, 0, 2_498, 678, 16_047),
    "ABCB1": (1.47, 2.66, 50, 10, 1_985, 969, 30_623),
    "GNB3": (1.98, 3.59, 30, 81, 1_055, 602, 15_704),
    "HBB": (1, 1000, 0, 6, 92, 5, 14),
}


def table_3_row(risk, risk_two, european, african):
    return al.power(
        risk=risk, risk_two=risk_two, frequencies=[european / 100, african / 100], theory="paper"
    )["samples"]

"""Settings of study design: power, and panels of markers."""

import param

from admixlab.core.settings.scan import ScanSettings
from admixlab.runtime.settings import ADVANCED, Settings


class ProportionSettings(Settings):
    share = param.Number(0.2, bounds=(0.001, 0.999), doc="Mean proportion of the ancestry in the cohort.")


class SpreadSettings(ProportionSettings):
    share_sd = param.Number(
        None,
        bounds=(0, 0.5),
        doc="Spread of people's proportions (default: 0.12 at 0.2; none in the paper's theory and for h2).",
    )


class GenerationsSettings(ProportionSettings):
    generations = param.Number(6.0, bounds=(0.1, 200), doc="Mean generations since admixture.")


class InformationSettings(GenerationsSettings):
    of = param.String(
        None, doc="The ancestry that the proportion is of (default: the first, or a run's rarest)."
    )


class PanelSettings(InformationSettings):
    markers = param.Integer(None, bounds=(1, None), doc="Choose this many markers (default: rate them all).")


class RiskSettings(SpreadSettings, GenerationsSettings):
    risk = param.Number(
        1.5,
        bounds=(1e-3, 1e3),
        doc="Relative risk of one copy of the ancestry, or of the allele if its frequencies are given.",
    )
    risk_two = param.Number(
        None, bounds=(1e-6, 1e6), doc="Relative risk of two copies (default: the square)."
    )
    frequencies = param.List(
        [],
        item_type=(int, float),
        doc="The risk allele's frequency in the ancestry and in the rest (default: 1,0).",
    )
    cases = param.Integer(1000, bounds=(1, 10**9), doc="Cases, or pairs, at which to give the power.")
    controls = param.Integer(
        None, bounds=(0, 10**8), doc="Controls of the admixture scan (default: as many as cases)."
    )
    scan_risks = param.List(
        list(ScanSettings.risk),
        item_type=(int, float),
        bounds=(1, 50),
        precedence=ADVANCED,
        doc="Risk models of the scan.",
    )


class PowerSettings(RiskSettings):
    power = param.Number(0.8, bounds=(0.5, 0.9999), doc="The power for which to give the samples needed.")
    theory = param.Selector(
        objects=["scan", "paper"],
        doc="Predict admixlab's own scan, or give the idealised figures of Patterson et al. (2004).",
    )
    information = param.Number(
        None,
        bounds=(0.01, 1),
        doc="The markers' information content (default: a panel like the paper's; 1 in the paper's theory).",
    )
    lod = param.Number(
        3.6,
        bounds=(0.1, 100),
        precedence=ADVANCED,
        doc="Threshold at the locus, for linkage and for admixture in the paper's theory.",
    )
    admixture_markers = param.Integer(
        3000, bounds=(1, None), precedence=ADVANCED, doc="Markers of an admixture scan."
    )
    haplotype_markers = param.Integer(
        300_000, bounds=(1, None), precedence=ADVANCED, doc="Independent markers of a haplotype scan."
    )
    linkage_markers = param.Integer(
        400, bounds=(1, None), precedence=ADVANCED, doc="Markers of a linkage scan."
    )


class TrialSettings(RiskSettings, InformationSettings):
    replicates = param.Integer(20, bounds=(1, 100_000), doc="Studies to simulate, infer and scan.")
    locus = param.String(None, doc="CHROM:CM of the risk locus (default: one of median information).")
    burn_in = param.Integer(20, bounds=(0, 10**6), precedence=ADVANCED, doc="Iterations to discard, in each.")
    draws = param.Integer(50, bounds=(4, 10**6), precedence=ADVANCED, doc="Iterations to keep, in each.")
    seed = param.Integer(1, bounds=(0, 2**63 - 1), doc="The same seed gives the same result.")

    @property
    def cohort_size(self) -> int:
        return self.cases + (self.cases if self.controls is None else self.controls)


class PrecisionSettings(SpreadSettings, GenerationsSettings):
    people = param.Integer(10_000, bounds=(10, 10**9), doc="People, for the standard error of h2.")
    fstc = param.Number(0.182, bounds=(0.001, 2), doc="F_STC, for the standard error of h2.")
    h2 = param.Number(0.5, bounds=(0, 1), doc="The true h2, for its standard error.")

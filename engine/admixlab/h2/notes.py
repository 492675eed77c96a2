"""What a reader of an estimate of heritability must be told."""

from collections.abc import Iterator

from admixlab.core.chromosomes import HUMAN_AUTOSOMES
from admixlab.h2.fits import USEFUL_SE, Fits
from admixlab.h2.fstc import PAPER_FSTC

UNCERTAIN = 0.9


def too_few_people(result: Fits) -> str:
    if not result.too_small:
        return ""
    typical = "" if result.fstc or not result.local else f" and an F_STC of {PAPER_FSTC}"
    return (
        f"The cohort is too small to estimate heritability: {result.n:,} people cannot tell 0 from 1. "
        f"For a standard error of {USEFUL_SE}{typical} it would take at least {result.people_needed:,}."
    )


def notes_on(result: Fits) -> Iterator[str]:
    """These follow the numbers, so `Heritability.at` changes them."""
    if result.local:
        yield from _on_ancestry(result)
    if result.case_share and not result.prevalence:
        yield "This is on the observed scale of cases and controls. For liability, give the prevalence."
    if result.snp and not result.snp.adjusted:
        yield "Yang's adjustment for tagging is undefined: these SNPs give relationships of mere noise."
    if result.snp and result.ascertained:
        remedy = "h2_snp_liability is by Haseman-Elston regression, which"
        yield (
            "h2_snp is by REML, which oversampled cases bias down. "
            f"{remedy if result.snp.liability else 'The default method'} allows for that."
        )


def _on_ancestry(result: Fits) -> Iterator[str]:
    if not result.fstc:
        yield (
            f"F_STC is unknown, since {result.why_no_fstc}. So only h2_local is given. For h2, give F_STC; "
            f"Zaitlen et al. found {PAPER_FSTC} for African Americans."
        )
    if result.related_pairs:
        yield (
            f"Pairs of relatives ({result.related_pairs:,}) were left out of the comparisons, since they may "
            "share a home as well as genes. Nobody was dropped for it."
        )
    if driver := result.driver:
        key = "h2" if result.fstc else "h2_local"
        found = result.estimates()
        if (whole := found[key]) and (without := found[f"{key}_without_driver"]):
            rest = f"{without.value:.3f} (s.e. {without.se:.3f})"
            both = f"Without it, {key} is {rest} and not {whole.value:.3f}. "
            yield (
                f"One locus drives this estimate: ancestry at {driver.chrom}:{driver.bp} explains "
                f"{driver.variance_explained:.1%} of the trait. {'' if result.too_small else both}"
                "F_STC does not hold for such a locus."
            )
    if result.leak is not None:
        yield (
            f"The typed SNPs were fitted beside local ancestry, which is uncertain (r2 about "
            f"{result.certainty:.2f}), so that causal variants among them do not inflate the estimate."
        )
    elif result.certainty < UNCERTAIN:
        yield (
            f"Local ancestry is uncertain here (r2 about {result.certainty:.2f}). That inflates the estimate "
            "if the markers it was inferred from are themselves causal, or tag causal variants. Given those "
            "genotypes, the default settings allow for it."
        )
    if result.local_chromosomes is not None and (count := len(result.local_chromosomes)) < HUMAN_AUTOSOMES:
        yield f"The estimate covers only the {count} autosome{'s' * (count > 1)} in the run."
    if result.ascertained:
        yield {
            "robust": "Cases are oversampled, which biases REML down, so Haseman-Elston regression was used.",
            "reml": "Cases are oversampled, which biases REML down. The default method allows for that.",
        }.get(result.method, "Cases are oversampled, which the liability scale allows for.")
    if result.x_conversion and result.fstc and not result.x_conversion.fstc:
        yield "h2_x is not part of h2. It takes the autosomes' F_STC unless you give that of X."

"""What a reader of a heritability result must be told."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from admixlab.h2.fstc import PAPER_FSTC

if TYPE_CHECKING:
    from admixlab.h2.result import Heritability

HUMAN_AUTOSOMES = 22
USELESS_SE = 0.5
UNCERTAIN = 0.9


def notes_on(result: "Heritability") -> Iterator[str]:
    if result.local:
        yield from _on_ancestry(result)
    if result.case_share and not result.prevalence:
        yield "This is on the observed scale of cases and controls. For liability, give --prevalence."
    if result.snp and not result.snp.adjusted:
        yield "Yang's adjustment for tagging is undefined: these SNPs give relationships of mere noise."
    if result.snp and result.ascertained:
        remedy = "h2_snp_liability is by Haseman-Elston regression, which"
        yield (
            "h2_snp is by REML, which oversampled cases bias down. "
            f"{remedy if result.snp.liability else 'The default method'} allows for that."
        )


def _on_ancestry(result: "Heritability") -> Iterator[str]:
    if not result.fstc:
        yield (
            f"F_STC is unknown, since {result.why_no_fstc}. So only h2_local is given. For h2, give --fstc; "
            f"Zaitlen et al. found {PAPER_FSTC} for African Americans."
        )
    elif result.total and result.total.se > USELESS_SE and not result.driver:
        yield (
            f"With {result.n:,} people the standard error of h2 is {result.total.se:.2f}, "
            "so the estimate says next to nothing. It takes thousands."
        )
    if driver := result.driver:
        key = "h2" if result.fstc else "h2_local"
        found = result.estimates()
        if (whole := found[key]) and (without := found[f"{key}_without_driver"]):
            yield (
                f"One locus drives this estimate: ancestry at {driver.chrom}:{driver.bp} explains "
                f"{driver.variance_explained:.1%} of the trait. Without it, {key} is {without.value:.3f} "
                f"(s.e. {without.se:.3f}) and not {whole.value:.3f}. F_STC does not hold for such a locus."
            )
    if result.certainty < UNCERTAIN:
        yield (
            f"Local ancestry is uncertain here (r2 about {result.certainty:.2f}). That inflates the estimate "
            "if the markers it was inferred from are themselves causal, or tag causal variants."
        )
    if (count := len(result.chromosomes)) < HUMAN_AUTOSOMES:
        yield f"The estimate covers only the {count} autosome{'s' * (count > 1)} in the run."
    if result.ascertained:
        yield {
            "robust": "Cases are oversampled, which biases REML down, so Haseman-Elston regression was used.",
            "reml": "Cases are oversampled, which biases REML down. The default method allows for that.",
        }.get(result.method, "Cases are oversampled, which the liability scale allows for.")
    if result.x_conversion and result.fstc and not result.x_conversion.fstc:
        yield "h2_x is not part of h2. It takes the autosomes' F_STC unless you give --fstc-x."

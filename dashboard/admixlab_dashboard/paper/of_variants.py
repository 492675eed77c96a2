"""The arguments of the figures of fine-mapping and association."""

from functools import partial

from admixlab.io.genes import genes_for
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.wording import listed, shown
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots import locus, variants
from admixlab_dashboard.plots.figure import Figure
from admixlab_dashboard.plots.style import ACCENT


def has(of: Subject, kind: type) -> bool:
    """Whether a result of this kind was given, or the genotypes to compute one."""
    return bool(of.files("genotypes")) or of.given(kind) is not None


def regional(of: Subject, region: int | None = None) -> "partial[Figure]":
    """`region` is its number."""
    found, region = of.finemap, region or _region(of)
    scanned = of.scan if of.has("scan") and of.scan.trait == found.trait else None
    colour = of.colour if scanned else ACCENT
    genes = genes_for(found.build, of.files("genes").get("genes"), found.regions["chrom"].unique())
    chosen = variant(of) if of.shown.variant else None
    return partial(locus.regional_plot, found, scanned, genes, colour, region, chosen)


def variant(of: Subject) -> int:
    """Its label in the table of the fine-mapping."""
    found, name = of.finemap, of.shown.variant
    if name is None:
        label = locus.focus(found, _region(of))
    else:
        label = next(iter(found.table.index[variants.variant_names(found.table) == name]), None)
    if label is None:
        raise InputError(f"The fine-mapping has no variant {shown(name) if name else 'there'}.", "variant")
    return label


def thinned(of: Subject) -> variants.Thinned:
    tests = variants.tests_of(of.gwas.ancestries).values()
    if of.shown.test not in tests:
        raise InputError(
            f"There is no test {shown(of.shown.test)}. Choose from: {listed(tests, 30)}.", "test"
        )
    return variants.thinned(of.gwas, of.shown.test)


def _region(of: Subject) -> int:
    """The number of the first, which is the best peak's; or of the first on the chosen chromosome."""
    regions = of.finemap.regions
    if regions.empty:
        raise InputError(["The scan has no peak to fine-map. Give a ", Setting("region"), "."], "region")
    chrom = of.chromosome(regions)
    return int(regions.loc[regions["chrom"] == (chrom or regions["chrom"].iloc[0]), "region"].iloc[0])

"""The papers that a methods section may cite."""

from typing import NamedTuple


class Paper(NamedTuple):
    authors: str
    title: str
    journal: str
    place: str


AJHG, NATURE_GENETICS = "American Journal of Human Genetics", "Nature Genetics"
# By the words that cite each in the text, which end in its year.
PAPERS = {
    "Atkinson et al. 2021": Paper(
        "Atkinson EG, Maihofer AX, Kanai M, et al.",
        "Tractor uses local ancestry to enable the inclusion of admixed individuals in GWAS and to boost "
        "power",
        NATURE_GENETICS,
        "53:195-204",
    ),
    "Grinde et al. 2019": Paper(
        "Grinde KE, Brown LA, Reiner AP, Thornton TA, Browning SR",
        "Genome-wide significance thresholds for admixture mapping studies",
        AJHG,
        "104:454-465",
    ),
    "Haseman and Elston 1972": Paper(
        "Haseman JK, Elston RC",
        "The investigation of linkage between a quantitative trait and a marker locus",
        "Behavior Genetics",
        "2:3-19",
    ),
    "International HapMap Consortium 2007": Paper(
        "International HapMap Consortium",
        "A second generation human haplotype map of over 3.1 million SNPs",
        "Nature",
        "449:851-861",
    ),
    "Lee et al. 2011": Paper(
        "Lee SH, Wray NR, Goddard ME, Visscher PM",
        "Estimating missing heritability for disease from genome-wide association studies",
        AJHG,
        "88:294-305",
    ),
    "Li and Stephens 2003": Paper(
        "Li N, Stephens M",
        "Modeling linkage disequilibrium and identifying recombination hotspots using single-nucleotide "
        "polymorphism data",
        "Genetics",
        "165:2213-2233",
    ),
    "Patterson et al. 2004": Paper(
        "Patterson N, Hattangadi N, Lane B, et al.",
        "Methods for high-density admixture mapping of disease genes",
        AJHG,
        "74:979-1000",
    ),
    "Wang et al. 2020": Paper(
        "Wang G, Sarkar A, Carbonetto P, Stephens M",
        "A simple new approach to variable selection in regression, with application to genetic fine mapping",
        "Journal of the Royal Statistical Society, Series B",
        "82:1273-1300",
    ),
    "Yang et al. 2010": Paper(
        "Yang J, Benyamin B, McEvoy BP, et al.",
        "Common SNPs explain a large proportion of the heritability for human height",
        NATURE_GENETICS,
        "42:565-569",
    ),
    "Zaitlen et al. 2014": Paper(
        "Zaitlen N, Pasaniuc B, Sankararaman S, et al.",
        "Leveraging population admixture to characterize the heritability of complex traits",
        NATURE_GENETICS,
        "46:1356-1362",
    ),
}


def cited_in(text: str) -> dict[str, Paper]:
    return {words: paper for words, paper in PAPERS.items() if words in text}

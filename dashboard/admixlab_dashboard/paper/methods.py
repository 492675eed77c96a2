"""A paper's methods, in sentences that are true of the run and the results at hand."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import admixlab as al
from admixlab.ancestry.from_cohort.learning import LEARNT
from admixlab.core.genome import chromosome_slices
from admixlab.core.run import Run
from admixlab.variants.gwas import RELATIVES_NOTE
from admixlab.variants.gwas_result import GENOME_WIDE_P
from admixlab_dashboard.formatting import number
from admixlab_dashboard.plots.heritability import H2
from admixlab_dashboard.plots.scan import has

BUILT_IN_MAPS = ("GRCh37", "GRCh38")
HASEMAN_ELSTON = "Haseman-Elston regression (Haseman and Elston 1972)"
FITTED_BY = {
    "robust": "a form of REML in which each person has their own residual variance",
    "reml": "REML",
    "he": HASEMAN_ELSTON,
}
MIXED_MODELS = {"genome": "along the whole genome", "other-chromosomes": "on the other chromosomes (LOCO)"}
POOLED = "Cohorts were combined by inverse-variance weighting."
POOLED_HERITABILITY = "Cohorts' estimates of heritability were combined by inverse-variance weighting."
Sentences = Iterator[str]


def of_ancestry(run: Run) -> Sentences:
    made, summary = run.provenance, run.summary
    program = f"admixlab {made.version}"
    chromosomes = _counted(len(chromosome_slices(run.local.loci)), "chromosome")
    whose = f"Local ancestry of {_people(len(run.people))} on {chromosomes}" + f" ({made.build})" * bool(
        made.build
    )
    if run.details:
        model = "by a hidden Markov model (Patterson et al. 2004)"
        yield f"{whose} was inferred with {program}, {model}, {_evidence(run)}."
        yield from _references(run)
    elif "calls" in run.settings:
        yield f"{whose} was called by another program [name and cite it], and imported into {program}."
    else:
        yield f"{whose} was simulated with {program}, and is known without error."
    if batches := summary.get("runs merged"):
        again = ", and the whole cohort was then fitted again" if run.inference else ""
        yield f"It was found in {batches:,} runs, which were merged{again}."
    yield from _genetic_map(made.inputs.get("map", ()))
    yield from _sampling(run)
    if expected := run.details.get("expected_r2"):
        each = _and(f"{r2:.2f} for {name}" for name, r2 in expected.items())
        yield f"The expected r\N{SUPERSCRIPT TWO} between inferred and true ancestry was {each}."
    means = _and(f"{mean:.1%} {name}" for name, mean in run.shares.mean().items())
    yield f"The mean proportions were {means}."


def _evidence(run: Run) -> str:
    details, summary = run.details, run.summary
    kinds = {
        "markers": "from the allele frequencies of {}single markers",
        "windows": "from the haplotype frequencies of {}SNPs in short windows",
        "haplotypes": "by matching haplotypes of {}SNPs to the references' (Li and Stephens 2003)",
    }
    counts = {
        "markers": run.markers and len(run.markers.loci),
        "windows": summary.get("markers in windows"),
        "haplotypes": summary.get("markers in haplotypes"),
    }
    used = dict.fromkeys([*details["evidence"].split(" and "), *(kind for kind in kinds if kind in details)])
    text = _and(kinds[kind].format(f"{counts[kind]:,} " if counts[kind] else "") for kind in used)
    phased_here = run.snps is not None and run.snps.phased is not None
    return text + ", after phasing the cohort against the references" * phased_here


def _references(run: Run) -> Sentences:
    summary, panels = run.summary, []
    for name in run.ancestries:
        count = summary.get(f"reference people for {name}")
        populations = [each for each in run.provenance.populations.get(name, ()) if each != name]
        facts = [_people(count) if count else "", _and(populations)]
        panels += [f"{name} ({' of '.join(filter(None, facts))})"] if any(facts) else []
    if panels:
        yield f"The references were {_and(panels)}."
    for words, sentence in {
        "set aside": "Of the references, {} had to be set aside as mislabelled or related.",
        "masked": "Tracts of another ancestry were masked in the references, in {}.",
        "spliced": "The references were supplemented by {} spliced from the cohort's own tracts.",
    }.items():
        if count := sum(
            n for what, n in summary.items() if what.startswith("reference people") and words in what
        ):
            yield sentence.format(_counted(count, "genome") if words == "spliced" else _people(count))
    if LEARNT in summary:
        yield f"The ancestry {run.ancestries[-1]} had no reference, and was learnt from the cohort."


def _genetic_map(files: Sequence[str]) -> Sentences:
    if files and files[0] in BUILT_IN_MAPS:
        yield "The genetic map was that of HapMap (International HapMap Consortium 2007)."
    elif files:
        yield f"The genetic map was that of {files[0]}{' and the files beside it' * (len(files) > 1)}."


def _sampling(run: Run) -> Sentences:
    if run.inference and run.trace is not None:
        sizes, burn_in = run.trace.sizes, int(run.trace.attrs["burn_in"])
        chains = f"{_counted(sizes['chain'], 'chain')} of {sizes['iteration'] - burn_in:,} draws"
        yield (
            f"Ancestry proportions and generations since admixture were sampled by MCMC, in {chains} "
            f"after {burn_in:,} of burn-in (seed {run.settings['seed']})."
        )
        yield run.inference.convergence.verdict


def of_scan(scan: al.Scan, covariates: Sequence[str]) -> Sentences:
    settings = scan.settings
    tested = f"{_and(scan.ancestries)} ancestry jointly" if scan.joint else f"{scan.ancestry} ancestry"
    yield f"In {_sample(scan)}, {scan.trait} was tested against {tested} at {len(scan.table):,} loci."
    if "polygenic" not in settings:
        yield f"{POOLED}{' Their Bayes factors were multiplied.' * has(scan, 'lod')}"
    if has(scan, "lod"):
        risks = _and(f"{risk:g}" for risk in settings.get("risk", ()))
        models = f"relative risks of {risks} per copy" if risks else "risk models"
        yield (
            f"The locus-genome LOD (Patterson et al. 2004) was averaged over {models}, with an allowance for "
            "bias in local ancestry; a genome-wide LOD above 2 was significant."
        )
    if settings.get("prevalence"):
        yield f"Controls were taken to be unaffected, at a prevalence of {settings['prevalence']:g}."
    if has(scan, "p"):
        test = (
            "A linear regression"
            if scan.cases is None
            else "A logistic score test with a saddlepoint correction"
        )
        yield f"{test} was adjusted for {_and(['global ancestry', *covariates])}."
        where = MIXED_MODELS.get(settings.get("polygenic", "none")) if scan.polygenic is not None else None
        effects = [f"of ancestry {where}"] * bool(where) + ["of relatedness"] * bool(scan.familial)
        if effects:
            yield f"A mixed model allowed for a random effect {_and(effects)}."
        source = "extending " * scan.joint + "Grinde et al. 2019"
        yield f"The genome-wide 5% threshold was p = {number(scan.leading_threshold, 2)} ({source})."
    if settings.get("condition"):
        yield f"The scan was conditional on {_and(settings['condition'])}."


def of_heritability(result: al.Heritability) -> Sentences:
    if result.local:
        method = "he" if result.method == "robust" and result.ascertained else result.method
        together = result.conversion and result.conversion.heterozygosity
        given = [name.partition("=")[0] for name in result.fixed_effects if not name.startswith("share of ")]
        counted = "local ancestry" if together else f"local {result.ancestry} ancestry"
        yield (
            f"The variance of {result.trait} that {counted} explains on the autosomes was estimated in "
            f"{_people(result.n)} by {FITTED_BY[method]}, adjusted for "
            f"{_and(dict.fromkeys(['global ancestry', *given]))}."
        )
        if result.related_pairs:
            yield f"The estimate leaves out {_counted(result.related_pairs, 'pair')} of relatives."
        if result.leak is not None:
            yield "Typed SNPs were fitted beside local ancestry, to allow for causal variants among them."
        if driver := result.driver:
            yield f"One locus ({driver.chrom}:{driver.bp}) drives the estimate; F_STC does not hold for it."
        if result.fstc:
            yield f"It was converted to total {H2} with an F_STC of {result.fstc:.3f} (Zaitlen et al. 2014)."
            yield _source_of_fstc(result)
        else:
            yield f"F_STC was unknown, so it was not converted to total {H2} (Zaitlen et al. 2014)."
    if result.snp:
        where = f"{result.snp.snps:,} SNPs in {_people(result.snp.n)}"
        yield f"SNP heritability was estimated by REML from {where} (Yang et al. 2010)."
    if result.prevalence:
        yield f"The liability scale took a prevalence of {result.prevalence:g} (Lee et al. 2011)."
    elif result.case_share:
        yield "Estimates are on the observed scale of cases and controls."
    if result.too_small:
        yield result.headline


def _source_of_fstc(result: al.Heritability) -> str:
    error = result.conversion.fstc_se if result.conversion else 0
    allowed = f"its standard error of {number(error, 2)} is included in that of {H2}"
    if (classes := result.fstc_classes) is None:
        given = "F_STC was given, not estimated from these data [say where it is from]"
        return f"{given}; {allowed if error else 'it was taken to be exact'}."
    common = classes.loc["common"]
    markers = f"{int(common['markers']):,} common markers (MAF over 5%)"
    if not math.isclose(result.fstc or 0, common["fstc"]):
        markers = "markers weighted by class of frequency [give the weights]"
    return f"F_STC was estimated from the references' allele frequencies at {markers}; {allowed}."


def of_gwas(gwas: al.Gwas, covariates: Sequence[str]) -> Sentences:
    adjusted = _and(["local ancestry", "global ancestry", *covariates])
    yield (
        f"In {_sample(gwas)}, {gwas.variants:,} variants were tested against {gwas.trait}, with an effect "
        f"for each ancestry (Atkinson et al. 2021) and with one shared effect, adjusted for {adjusted}."
    )
    if not gwas.settings:
        yield POOLED
    else:
        model = "Linear regression" if gwas.cases is None else "Logistic regression"
        yield f"{model} was used, with a saddlepoint correction wherever the tails were not normal."
    if RELATIVES_NOTE in gwas.notes:
        yield "A mixed model allowed for relatives."
    if fewest := gwas.settings.get("min_mac"):
        yield f"An effect was tested only where there were at least {_counted(fewest, 'minor allele')}."
    if gwas.settings.get("condition"):
        yield f"The tests were conditional on {_and(gwas.settings['condition'])}."
    yield f"The threshold was p = {GENOME_WIDE_P:g}."


def of_finemap(found: al.FineMap, covariates: Sequence[str]) -> Sentences:
    settings, variants = found.settings, _counted(len(found.table), "variant")
    effects = _counted(settings["causal"], "single effect")
    yield (
        f"For {found.trait}, {variants} in {_counted(len(found.regions), 'region')} were fine-mapped as a "
        f"sum of up to {effects} (Wang et al. 2020), with {100 * settings['coverage']:g}% credible sets."
    )
    yield f"The model was adjusted for {_and(['global ancestry', *covariates])}."
    if settings["use_ancestry"]:
        yield "An effect could be shared by all ancestries, be one's alone, or be that of local ancestry."


def _sample(result: Any) -> str:
    cases = result.cases
    return _people(result.people) + ("" if cases is None else f" ({_counted(cases, 'case')})")


def _people(count: int) -> str:
    return "1 person" if count == 1 else f"{count:,} people"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def _and(items: Iterable[str]) -> str:
    *first, last = list(items) or [""]
    return f"{', '.join(first)} and {last}" if first else last

"""Heritability with relatives, typed causal variants and three ancestries."""

import os
import time
from pathlib import Path
from unittest.mock import patch

import admixlab as al
from admixlab.ancestry.genotype_findings import with_genotype_findings
from tests.support.realistic import realistic, unphased
from validation.rows import SHORT_CHAIN
from validation.rows import row as plain_row
from validation.validate_heritability import row

REPLICATES = 500
H2 = 0.6
TYPED = {"none": 0, "half": 0.5, "all": 1}


def totals(run, traits, covariates=None, **settings):
    """The default fit, less those of each chromosome, which take most of the time."""
    with patch("admixlab.h2.parts.Partition.fit"), patch("admixlab.h2.local_fit.x_model", return_value=None):
        return [result.total for result in al.heritability(run, traits, covariates, **settings).values()]


def cpu(function, *arguments, **settings):
    started = time.process_time()
    return function(*arguments, **settings), time.process_time() - started


def typed_causes_alone():
    simulation = al.simulate(people=2000, cases=0, h2=H2, seed=5)
    run, inferring = cpu(al.infer, simulation.study)
    trait = simulation.traits["trait"]
    plain, joint = (cpu(al.heritability, run, trait, typed_causes=typed)[1] for typed in (False, True))
    finding = cpu(with_genotype_findings, run, simulation.study)[1]
    added = (finding + joint - plain) / (inferring - finding + plain)
    yield plain_row("Clean panel: CPU time added, from study to h2", "under 20%", f"{added:.0%}")
    yield plain_row("Clean panel: pairs of relatives found", "0", str(len(run.kinship)))
    untyped, typed = (simulation.draw_traits(traits=REPLICATES, typed=t, seed=30 + t) for t in (False, True))
    for name, part in TYPED.items():
        traits = part**0.5 * typed.table + (1 - part) ** 0.5 * untyped.table
        fstc = part * typed.fstc + (1 - part) * untyped.fstc
        yield row(f"Clean panel, {name} of the causes typed", str(H2), totals(run, traits, fstc=fstc), H2)


def realistic_cohort():
    if "ADMIXLAB_TEST_DATA" not in os.environ:
        return
    cohort = unphased(realistic(Path(os.environ["ADMIXLAB_TEST_DATA"])))
    run = al.infer(cohort.study, evidence="windows", **SHORT_CHAIN)
    found, true = (set(zip(p["first"], p["second"], strict=True)) for p in (run.kinship, cohort.siblings))
    ours = f"{len(found & true)} and {len(found - true)}"
    yield plain_row("Realistic: pairs of siblings found, and false pairs", f"{len(true)} and 0", ours)
    for seed, (name, part) in enumerate(TYPED.items(), 1):
        traits = cohort.traits(REPLICATES, H2, typed=part, household=0.2, site=0.05, seed=seed)
        yield row(f"Realistic, {name} of the causes typed", str(H2), totals(run, traits, cohort.sites), H2)
    traits = cohort.traits(REPLICATES, 0, household=0.4, seed=4)
    yield row("Realistic, households and no genetic effect", "0", totals(run, traits, cohort.sites), 0)


def measure():
    with al.workers():
        yield from typed_causes_alone()
        yield from realistic_cohort()

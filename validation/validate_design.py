"""Patterson's power calculations (table 3, figures 6 to 10), beside ours."""

from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

import admixlab as al
from admixlab.design.power import samples_by_share
from admixlab.runtime import parallel
from tests.support.table_3 import TABLE_3, table_3_row

# Cases, risk, the paper's power (from 20 studies each), and our studies.
FIGURE_6 = [(250, 2.0, "60%", 50), (500, 1.7, "70%", 40), (1000, 1.5, "95%", 60), (2000, 1.3, "75%", 40)]
PAPERS_RISKS = [0.5, 1.3, 1.5, 2]
in_theory = partial(al.power, theory="paper")


def measure():
    for name, (*allele, admixture, haplotype, linkage) in TABLE_3.items():
        ours = table_3_row(*allele)
        paper = {"admixture": admixture, "haplotype": haplotype, "linkage": linkage}
        yield {"table 3": name} | {
            f"{key}: paper, ours": f"{paper[key]:,}, {ours[key]:,.0f}" for key in paper
        }
    panel = al.simulate(people=2).study
    for check, paper, ours, error in chain(theory(), figure_6(panel), figure_7(panel)):
        yield {"check": check, "paper": paper, "ours": ours, "sampling error": error}


def theory():
    needed = in_theory(risk=1.5, frequencies=[0.1, 0.6])
    cases, reverse = needed.loc["admixture", "samples"], in_theory(frequencies=[0.6, 0.1])["samples"].iloc[0]
    yield "figure 8A: cases for a 1.5-fold allele at 10% and 60%", "1,925", f"{cases:,.0f}", "none"
    ratios = needed / needed.loc["admixture"]
    others = ", ".join(f"{ratios.loc[method, 'samples']:.2g}" for method in ("haplotype", "linkage"))
    yield "figure 8A: haplotype and linkage samples, over admixture's", "fewer, many more", others, "none"
    yield (
        "figure 8B: haplotype genotypes, over admixture's",
        "100 times the markers",
        f"{ratios.iloc[1, 1]:.0f}",
        "none",
    )
    by_share = samples_by_share(risk=1.5, theory="paper").round(2).set_index("share")["admixture"]
    curve = ", ".join(f"{by_share[share]:,.0f}" for share in (0.02, 0.1, 0.2, 0.5, 0.8, 0.9, 0.98))
    yield (
        "figure 9: cases at risk 1.5 and proportions of 2, 10, 20, 50, 80, 90, 98%",
        "flat from 10 to 90%",
        curve,
        "none",
    )
    yield (
        "figure 10: the same allele with frequencies reversed",
        "1.24 times fewer",
        f"{cases / reverse:.2f}",
        "none",
    )
    for risk in (1.3, 1.5, 2):
        rarer, commoner = (in_theory(risk=r, share_sd=0.12)["samples"].iloc[0] for r in (risk, 1 / risk))
        yield (
            f"figure 10: cases at risk {risk} from the commoner and the rarer ancestry, 20% +- 12%",
            "ratio 1.2 to 1.3",
            f"{commoner:,.0f}, {rarer:,.0f} (ratio {commoner / rarer:.2f})",
            "none",
        )


def locus_with(rated, information):
    """The locus, away from the chromosomes' ends, whose information is nearest."""
    inner = rated[rated["cm"].between(10, rated.groupby("chrom")["cm"].transform("max") - 10)]
    return inner.loc[(inner["information"] - information).abs().idxmin()]


def figure_6(panel):
    rated = al.information(panel)
    yield "mean information of the panel", "71%", f"{rated['information'].mean():.0%}", "under 1%"
    locus = "8:{cm:g}".format(**locus_with(rated[rated["chrom"] == "8"], 0.67))
    for seed, (cases, risk, paper, replicates) in enumerate(FIGURE_6):
        trials = al.simulate_power(
            panel,
            cases=cases,
            risk=risk,
            locus=locus,
            replicates=replicates,
            seed=seed,
            scan_risks=PAPERS_RISKS,
        )
        plain = (trials.table["genome_lod_unadjusted"] > 2).mean()
        trials = replace(trials, table=trials.table.assign(found=trials.table["genome_lod"] > 2))
        yield (
            f"figure 6: power with {cases:,} cases at risk {risk}, information {trials.information:.0%}",
            paper,
            f"{plain:.0%} by the paper's score, {trials.power:.0%} by default",
            "{:.0%} to {:.0%} by default ({} studies)".format(*trials.interval, replicates),
        )


def figure_7(panel, replicates=100):
    """Six loci on six chromosomes share each study. The last is at a marker like Duffy."""
    counts = panel.reference_counts.copy()
    middle = panel.markers.query("chrom == '1' and 50 < cm < 230")
    duffy = middle.loc[(middle["cm"] % 1).idxmin()]  # on the grid
    counts[duffy.name] = [[10**4, 0], [0, 10**4]]
    panel = replace(panel, reference_counts=counts, references=None)
    rated = al.information(panel)
    loci = []
    for information in (0.5, 0.6, 0.7, 0.8, 0.9):
        taken = ["1", *(locus.chrom for locus in loci)]
        loci.append(locus_with(rated[~rated["chrom"].isin(taken)], information))
    loci.append(locus_with(rated[rated["chrom"] == "1"], 1))
    risk_loci = [f"{locus.chrom}:{locus.cm}:2" for locus in loci]

    def lods(seed):
        study = al.simulate(panel, people=400, risk_loci=risk_loci, causal=1, seed=seed).study
        run = al.infer(study, chains=1, burn_in=20, draws=50, seed=seed)
        table = al.scan(run, risk=[0.5, 1.3, 1.5, 2], polygenic="none", simulations=0).table
        at_loci = table.set_index(["chrom", "cm"])["lod_unadjusted"]
        # The genome-wide score that each locus's chromosome alone would give.
        genome = np.log10((10**at_loci).groupby("chrom").sum() / len(table))
        return [(at_loci[locus.chrom, locus.cm], genome[locus.chrom]) for locus in loci]

    scores = np.array(list(parallel.imap(lods, range(replicates))))
    means, errors = scores.mean(axis=0), scores.std(axis=0) / np.sqrt(replicates)
    for locus, mean, error in zip(loci, means, errors, strict=True):
        at_locus, genome = (
            f"{lod:.2f} ({lod / best:.0%})" for lod, best in zip(mean, means[-1], strict=True)
        )
        yield (
            f"figure 7: mean LOD (share of Duffy's), 200 cases, risk 2, information {locus.information:.0%}",
            "genome-wide about 50% of Duffy's" if locus is loci[2] else "",
            f"at the locus {at_locus}, genome-wide {genome}",
            f"{error[0]:.2f}, {error[1]:.2f}",
        )

"""Fine-mapping a peak of 50,000 variants in 20,000 people of three ancestries, from PLINK 2 files."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.io.genotype_writers import write_phased_pgen
from admixlab.io.writing import write_table
from admixlab.runtime.arrays import slices
from tests.support.timing import ADMIXLAB, time_command

START, END = 40_000_000, 50_000_000
LINKED, FOUNDERS = 250, 40  # variants in a block of LD, and its haplotypes in each ancestry


def write_peak(folder, people, count):
    """The run of a whole genome, and the region's variants. Returns the two that are causal."""
    rng = np.random.default_rng(1)
    cohort = al.simulate(people=people, cases=0, markers=44, shares=[0.2, 0.3, 0.5], phased=True)
    ids, own = cohort.study.people.index, cohort.study.markers.query("chrom == '1'")
    bp = np.linspace(START, END, count).astype(int)
    causes, liability = [count // 2, count // 3], rng.standard_normal(people)

    def blocks():
        for rows in slices(count, LINKED):
            place = pd.DataFrame({"chrom": ["1"], "cm": np.interp(bp[rows.start], own["bp"], own["cm"])})
            ancestry = cohort.truth.haplotype_ancestry(place)[..., 0].astype(int)
            # Ten variants share each pattern, but for a few founders.
            frequencies = rng.beta(0.5, 1, (LINKED // 10, 3)).repeat(FOUNDERS, axis=1)
            founders = (rng.random(frequencies.shape) < frequencies).repeat(10, axis=0)
            founders ^= rng.random(founders.shape) < 0.01
            alleles = founders[: rows.stop - rows.start].take(
                ancestry * FOUNDERS + rng.integers(FOUNDERS, size=ancestry.shape), axis=1
            )
            for cause in causes:
                if rows.start <= cause < rows.stop:
                    copies = alleles[cause - rows.start].sum(axis=1)
                    liability[:] += 15 / people**0.5 * (copies - copies.mean()) / copies.std()
            yield alleles.view(np.int8)

    write_phased_pgen(folder / "peak.pgen", people, count, blocks())
    names = [f"v{number}" for number in range(count)]
    write_table(
        pd.DataFrame({"#CHROM": 1, "POS": bp, "ID": names, "REF": "A", "ALT": "G"}), folder / "peak.pvar"
    )
    write_table(pd.DataFrame({"#IID": ids, "SEX": 2}), folder / "peak.psam")
    traits = {"id": ids, "height": liability, "status": (liability > 1).astype(int)}
    write_table(pd.DataFrame(traits), folder / "traits.tsv")
    write_table(
        pd.DataFrame({"id": ids} | {f"c{n}": rng.normal(size=people) for n in range(5)}), folder / "covar.tsv"
    )
    cohort.true_run().save(folder / "run.nc")
    return [names[cause] for cause in causes]


def measure(scale=1.0):
    people, count = round(20_000 * scale), round(50_000 * scale)
    with tempfile.TemporaryDirectory() as folder:
        causes = write_peak(Path(folder), people, count)
        command = [ADMIXLAB, "finemap", "run.nc", "--genotypes", "peak.pgen", "--pheno", "traits.tsv"]
        command += ["--covar", "covar.tsv", "--threads", "2", "--out", "peak"]
        for trait in ("height", "status"):
            # A small region first, so that compiling is not timed.
            time_command(*command, "--trait", trait, "--region", "1:44.9Mb-45.1Mb", cwd=folder)
            timing = time_command(*command, "--trait", trait, "--region", f"1:{START}-{END}", cwd=folder)
            sets = json.loads(Path(folder, "peak.finemap.json").read_text())["regions"][0]["credible_sets"]
            held = sum(any(cause in each["variants"] for each in sets) for cause in causes)
            yield {
                "task": f"admixlab finemap, {trait}, {people:,} people x {count:,} variants",
                "wall s": f"{timing.wall:.3g}",
                "CPU s": f"{timing.cpu:.3g}",
                "peak GB": f"{timing.peak_gb:.2f}",
                "causes in a set": f"{held} of {len(causes)}, in {len(sets)} sets",
            }

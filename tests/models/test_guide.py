"""The commands of docs/references.md, on small files laid out as gnomAD's HGDP and 1000 Genomes release."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd

import admixlab as al
from tests.inputs.cohorts import Cohort, needs_converters, run, write_bed, write_vcf
from tests.support.timing import ADMIXLAB

GUIDE = Path(__file__).parents[2] / "docs/references.md"
POPULATIONS = {
    "AMR": ["Maya", "Pima", "Karitiana", "Surui", "Colombian", "PEL", "CLM"],
    "EUR": ["IBS", "TSI", "French"],
    "AFR": ["YRI", "ESN", "GWD", "ASW"],
}


def as_cohort(people, markers, genotypes):
    alleles = genotypes.haplotypes(np.arange(len(markers)))
    return Cohort(people.reset_index(names="id").assign(sex="F"), markers, alleles)


def write_release(references, folder):
    """Indels and split sites among the SNPs; a sheet with several ids and populations, and a spare row."""
    regions = references.people["ancestry"]
    populations = [POPULATIONS[region][row % len(POPULATIONS[region])] for row, region in enumerate(regions)]
    sheet = {
        "s": references.people["id"],
        "project_meta.sample_id": "v3.1::" + references.people["id"],
        "project_meta.project_pop": regions.str.lower(),
        "sex_imputation.sex_karyotype": "XX",
        "sample_filters.hard_filters": "[]",
        "population_inference.pop": regions.str.lower(),
        "hgdp_tgp_meta.Project": "1000 Genomes",
        "hgdp_tgp_meta.Population": populations,
        "hgdp_tgp_meta.Genetic.region": regions,
        "population": populations,
        "latitude": np.nan,
    }
    table = pd.DataFrame(sheet)
    table = pd.concat([table, table[:1].assign(s="CHMI_CHMI3_WGS2", population=np.nan)])
    table.to_csv(folder / "gnomad_meta_updated.tsv", sep="\t", index=False, na_rep="NA")
    for chrom, rows in references.markers.groupby("chrom").indices.items():
        part = references.take(np.sort(np.append(rows, rows[:2])))
        part = part.with_markers(chrom=f"chr{chrom}", id=".", alt=["TTA", *part.markers["alt"][1:]])
        vcf = write_vcf(part, folder / chrom, "|")
        vcf.write_text(vcf.read_text().replace("#CHROM", f"##contig=<ID=chr{chrom}>\n#CHROM"))
        run(
            f"bcftools view -Ob -o hgdp1kgp_chr{chrom}.filtered.SNV_INDEL.phased.shapeit5.bcf {vcf.name}",
            folder,
        )


@needs_converters
def test_from_the_release_to_a_run(tmp_path):
    sizes = {"people": 20, "markers": 3000, "chromosomes": 2, "references": 28}
    simulation = al.simulate(design="dense", phased=True, ancestries=list(POPULATIONS), **sizes)
    study = simulation.study
    markers = study.markers.rename(columns={"counted": "alt", "other": "ref"})
    markers["bp"] = markers["bp"] * 9 // 10 + 1  # within GRCh38's chromosomes
    write_release(as_cohort(study.references.people, markers, study.references.genotypes), tmp_path)
    write_bed(as_cohort(study.people, markers, study.genotypes).take(slice(0, None, 2)), tmp_path / "cohort")

    commands = re.search(r"^    awk .*?(?=\n\n)", GUIDE.read_text(), re.MULTILINE | re.DOTALL)[0]
    path = {"PATH": f"{ADMIXLAB.parent}{os.pathsep}{os.environ['PATH']}"}
    script = commands.replace("{1..22}", "{1..2}") + " --evidence markers --draws 20"
    subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=os.environ | path, check=True)

    model, shares = al.open_model(tmp_path / "latino.nc"), al.open_run(tmp_path / "run.nc").shares
    assert (model.holds, model.ancestries, model.provenance.build) == (
        "haplotypes",
        ("NAT", "EUR", "AFR"),
        "GRCh38",
    )
    assert len(model.given_ids) == 24 + 19 + 21
    assert 1490 < len(model.markers) <= 1500
    assert np.abs(shares.to_numpy().mean(axis=0) - simulation.truth.shares.mean().to_numpy()).max() < 0.08

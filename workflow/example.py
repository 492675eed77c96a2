"""Write two chromosomes of the tutorial's study into this folder, as example.yaml names them."""

from pathlib import Path

import admixlab as al
from admixlab.io.genotype_writers import Genotyped, write_bed

CAUSE = "6:145051594"

study = al.real_example()
carrier = study.genotypes.counts(study.markers.index[study.markers["id"] == CAUSE].to_numpy())[0] > 0
study.people.assign(carrier=carrier.astype(int))["carrier"].to_csv("traits.tsv", sep="\t")
study.references.people["ancestry"].to_csv("labels.tsv", sep="\t")
Path("hidden.txt").write_text(CAUSE)
for chrom in ("6", "7"):
    part = study.without(markers=study.markers["id"][study.markers["chrom"] != chrom])
    for name, sample in {"cohort": part, "ref": part.references}.items():
        files = (Path(f"{name}.chr{chrom}.{ending}") for ending in ("bed", "bim", "fam"))
        write_bed(
            Genotyped(sample.people.assign(status=float("nan")), part.markers, sample.genotypes), *files
        )

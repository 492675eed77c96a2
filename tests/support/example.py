"""What the built-in example shows."""

import admixlab as al


def analyse(seed):
    example = al.example(seed)
    run = al.infer(example.study, chains=1, burn_in=15, draws=15)
    scan, h2 = al.scan(run, simulations=0), al.heritability(run, example.traits["trait"])
    locus, line = example.truth.risk_loci.iloc[0], h2.length_fits().iloc[0]
    holds = [
        peak.chrom == locus.chrom and peak.start_cm <= locus.cm <= peak.end_cm
        for peak in scan.peaks.itertuples()
    ]
    return {"peak": holds == [True], "lod": scan.genome_lod, "h2": h2.h2, "r": line.r, "p": line.p}

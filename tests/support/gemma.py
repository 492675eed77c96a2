"""GEMMA, as a peer."""

import re
from dataclasses import replace

import numpy as np

import admixlab as al
from admixlab.core.ancestry_kinship import ancestry_kinship
from tests.support.timing import time_command

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}


def gemma(run, trait, folder):
    """GEMMA on the exported kinship. Making the kinship is not timed. The result is h2_local and its s.e."""
    al.export(run, folder / "kinship", format="grm")
    matrix = np.zeros((len(trait), len(trait)))
    matrix[np.tril_indices(len(trait))] = np.fromfile(folder / "kinship.grm.bin", "<f4")
    matrix += np.tril(matrix, -1).T
    shares = ancestry_kinship(run).proportions
    np.savetxt(folder / "kinship.txt", matrix, "%.7f")
    np.savetxt(folder / "trait.txt", trait)
    np.savetxt(folder / "shares.txt", np.column_stack([np.ones(len(shares)), shares]))
    # GEMMA's linear mixed model reports the null model's variances, but wants a SNP to test.
    (folder / "snp.txt").write_text("snp,A,C," + ",".join(str(row % 3) for row in range(len(trait))) + "\n")
    words = "gemma -g snp.txt -p trait.txt -c shares.txt -k kinship.txt -lmm 1 -outdir . -o gemma"
    timing = time_command(*words.split(), cwd=folder, env=ONE_THREAD)
    log = (folder / "gemma.log.txt").read_text()
    genetic, residual, pve, pve_se = (
        float(re.search(rf"## {name} .*= (\S+)", log)[1]) for name in ("vg", "ve", "pve", r"se\(pve\)")
    )
    # Its own share, pve, weights the genetic variance by the kinship's mean diagonal.
    h2_local = genetic / (genetic + residual)
    return replace(timing, result=(h2_local, pve_se * h2_local * (1 - h2_local) / (pve * (1 - pve))))

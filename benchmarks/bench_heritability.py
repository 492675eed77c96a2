"""REML on local ancestry, beside GEMMA, glimix-core and GCTA, and at the paper's size."""

import re
import shutil
import tempfile
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import admixlab as al
from admixlab.core.ancestry_kinship import ancestry_kinship
from tests.support.gemma import gemma
from tests.support.timing import ADMIXLAB, time_call, time_command


def gcta(run, trait, folder):
    al.export(run, folder / "kinship", format="grm")
    for name, values in [("trait", trait), ("shares", ancestry_kinship(run).proportions)]:
        pd.DataFrame({"id": trait.index, name: values}, trait.index).to_csv(
            folder / name, sep=" ", header=False
        )
    words = "--reml --grm kinship --pheno trait --qcovar shares --thread-num 1 --out gcta"
    timing = time_command(gcta_command(), *words.split(), cwd=folder)
    found = re.search(r"V\(G\)/Vp\s+(\S+)\s+(\S+)", (folder / "gcta.hsq").read_text())
    return replace(timing, result=(float(found[1]), float(found[2])))


def gcta_command():
    return shutil.which("gcta64") or shutil.which("gcta")


def glimix(run, trait, _):
    from glimix_core.lmm import LMM
    from numpy_sugar.linalg import economic_qs_linear

    kinship = ancestry_kinship(run)
    columns = kinship.standardised(slice(None)).astype(float)
    design = np.column_stack([np.ones(len(trait)), kinship.proportions])

    def fit():
        model = LMM(trait.to_numpy(), design, economic_qs_linear(columns, return_q1=False), restricted=True)
        model.fit(verbose=False)
        return model.v0 / (model.v0 + model.v1), None

    with threadpool_limits(1):
        return time_call(fit)


def beside_peers(people, folder):
    simulation = al.simulate(people=people, cases=0, markers=44, h2=0.8)
    run, trait = simulation.true_run(), simulation.traits["trait"]

    def ours(method):
        fit = al.heritability(replace(run), trait, method=method, threads=1).local
        return fit.value, fit.se

    timings = {
        f"admixlab, {method}": time_call(lambda method=method: ours(method), 2)
        for method in ("reml", "robust")
    }
    peers = {
        "glimix-core": (glimix, find_spec("glimix_core")),
        "GEMMA": (gemma, shutil.which("gemma")),
        "GCTA": (gcta, gcta_command()),
    }
    timings |= {name: peer(run, trait, folder) for name, (peer, present) in peers.items() if present}
    for name, timing in timings.items():
        h2_local, se = timing.result
        yield {
            f"{people:,} people, one thread": name,
            "CPU s": f"{timing.cpu:.2f}",
            "times our default": f"{timing.cpu / timings['admixlab, robust'].cpu:.1f}",
            "times our REML": f"{timing.cpu / timings['admixlab, reml'].cpu:.1f}",
            "h2_local": f"{h2_local:.5f}",
            "s.e.": f"{se:.5f}" if se else "",
        }


def at_scale(people, folder, further_traits):
    simulation = al.simulate(people=people, cases=0, markers=44, h2=0.8, traits=2, causal=200)
    run, traits = simulation.true_run(), simulation.traits[["trait1", "trait2"]]
    run.save(folder / "run.nc")
    traits.to_csv(folder / "traits.tsv", sep="\t")
    timings = {}
    for method in ("robust", "reml") if further_traits else ("robust",):
        words = f"h2 run.nc --pheno traits.tsv --trait trait1 --fstc 0.18 --method {method} --out out"
        timings[f"`admixlab h2`, {method}"] = time_command(ADMIXLAB, *words.split(), cwd=folder)
        if further_traits:
            timings[f"a further trait, {method}"] = time_call(
                lambda method=method: al.heritability(run, traits["trait2"], method=method), 3
            )
    for name, timing in timings.items():
        yield {
            "people": f"{people:,}",
            "with each chromosome": name,
            "wall s": f"{timing.wall:.2f}",
            "CPU s": f"{timing.cpu:.2f}",
            "peak GB": "" if np.isnan(timing.peak_gb) else f"{timing.peak_gb:.2f}",
        }


def measure(peers=5000, paper=21_497, biobank=100_000):
    with tempfile.TemporaryDirectory() as name:
        yield from at_scale(paper, Path(name), further_traits=True)
        yield from at_scale(biobank, Path(name), further_traits=False)
        yield from beside_peers(peers, Path(name))

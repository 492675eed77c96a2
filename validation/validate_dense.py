"""Dense evidence with default settings, against known mosaics and other programs' keys."""

from dataclasses import replace

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.study import MISSING, GenotypeArray
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.dense_accuracy import against_key, against_truth, typed_h2_ratio


def measure():
    yield from many_references()
    if data := data_folder():
        for check in (given_mosaics, densities, three_ways, damaged, calibration, real_people, typed_causes):
            yield from check(data)


def row(check, target, value, error=None, stated=None):
    error, stated = ("" if each is None else f"{each:.3f}" for each in (error, stated))
    return {
        "check": check,
        "target": target,
        "ours": f"{value:.3f}",
        "sampling error": error,
        "stated": stated,
    }


def stated(run, ancestry="AFR"):
    return run.details["expected_r2"][ancestry]


def given_mosaics(data):
    study, truth = keys.read_chr2(data, "mosaic"), data / "chr2/mosaic.truth.tsv"
    run = al.infer(study)
    yield row("chr2 mosaics: r2", "0.977", *against_key(run, study.markers, truth), stated(run))
    yield row("... at the run's grid, not at the SNPs", "", *against_key(run, run.local.loci, truth))
    yield row("... mean generations", "6, within 15%", run.people["generations"].mean())
    for name, target, changed in [
        ("references unphased", "0.94", keys.unphased(study)),
        ("a tenth of the SNPs", "0.84", keys.thinned(study, 10)),
    ]:
        run = al.infer(changed)
        yield row(f"chr2 mosaics, {name}: r2", target, *against_key(run, study.markers, truth), stated(run))


def densities(data):
    simulation = keys.donor_mosaics(data, people=200, shares=[0.8])
    for step in (1, 3, 10, 15, 20, 40):
        study = keys.thinned(simulation.study, step)
        markers = against_truth(al.infer(study, evidence="markers"), simulation, "AFR")[0]
        run = al.infer(study)
        used = run.details["evidence"]
        check = f"{len(study.markers):,} SNPs, default ({used}): r2"
        yield row(check, f"marker model: {markers:.3f}", *against_truth(run, simulation, "AFR"), stated(run))


def three_ways(data):
    simulation = keys.donor_mosaics(data, keys.THREE, people=200)
    run = al.infer(simulation.study)
    for name in run.ancestries:
        yield row(
            f"three-way mosaics, {name}: r2", "0.94", *against_truth(run, simulation, name), stated(run, name)
        )


def damaged(data):
    simulation, rng = (
        keys.donor_mosaics(data, people=200, shares=[0.8], missing=0.05),
        np.random.default_rng(1),
    )
    values = simulation.study.genotypes.counts(np.arange(len(simulation.study.markers)))
    wrong = (rng.random(values.shape) < 0.01) & (values != MISSING)
    values[wrong] = (values[wrong] + rng.integers(1, 3, wrong.sum())) % 3
    run = al.infer(replace(simulation.study, genotypes=GenotypeArray(values)))
    yield row("5% of calls missing and 1% wrong: r2", "", *against_truth(run, simulation, "AFR"), stated(run))


def calibration(data):
    for generations, step in [(6, 1), (12, 1), (20, 1), (6, 10)]:
        simulation = keys.donor_mosaics(data, people=1000, shares=[0.8], generations=generations)
        run, truth = al.infer(keys.thinned(simulation.study, step)), simulation.truth
        name = f"{generations} generations, {20_000 // step:,} SNPs"
        yield row(f"{name}: r2", "", *against_truth(run, simulation, "AFR"), stated(run))
        copies = truth.copies(run.grid.loci, "AFR")
        chances, happened = run.grid.probabilities(0).ravel(), (copies[..., None] == np.arange(3)).ravel()
        yield row("... slope of outcome on probability", "1", np.polyfit(chances, happened, 1)[0])
        doubtful = (chances > 0.6) & (chances < 0.95)
        mean = f"{chances[doubtful].mean():.3f}"
        yield row("... calls with probability 0.6 to 0.95 that are right", mean, happened[doubtful].mean())
        ratio = run.people["generations"].mean() / truth.people["generations"].mean()
        yield row("... generations over the truth", "0.85 to 1.15", ratio)
        errors = run.grid.dosage(0) - copies
        worst = errors[:, abs(errors.mean(axis=0)).argmax()]
        yield row("... worst bias at a locus, in copies", "", worst.mean(), worst.std() / np.sqrt(len(worst)))
        yield row("... root mean square bias", "", np.sqrt((errors.mean(axis=0) ** 2).mean()))


def real_people(data):
    study = keys.read_chr2(data, "asw")
    run, path = al.infer(study), data / "chr2/asw.key.tsv"
    yield row("chr2 ASW: r2 with the key", "0.94", *against_key(run, study.markers, path), stated(run))
    shares = pd.read_csv(data / "kg3/key.global.tsv", sep="\t", index_col="id")
    for cohort, ancestry, targets in [("ASW", keys.KG3_TWO, {"AFR": "0.74"}), ("PUR", keys.KG3_THREE, {})]:
        study, path = keys.read_kg3(data, cohort, ancestry), data / f"kg3/key.tracts.{cohort}.tsv"
        run, markers = al.infer(study), al.infer(study, evidence="markers")
        for name in targets or ancestry:
            check = f"kg3 {cohort}, {name}: r2 with the key"
            yield row(
                check, targets.get(name, ""), *against_key(run, study.markers, path, name), stated(run, name)
            )
            yield row("... at the run's grid", "", *against_key(run, run.grid.loci, path, name))
            yield row(
                "... marker model, at the SNPs",
                "",
                *against_key(markers, study.markers, path, name),
                stated(markers, name),
            )
        correlation = run.shares["AFR"].corr(shares["african"])
        yield row(
            f"kg3 {cohort}: correlation of African proportions with the key",
            "0.98" if targets else "",
            correlation,
        )
    for name, each in [("default", run), ("marker model", markers)]:
        target = f"key: {shares['east_asian'][each.people.index].mean():.3f}"
        yield row(f"kg3 PUR, {name}: mean Native American proportion", target, each.shares["NAT"].mean())


def many_references():
    simulation = al.simulate(design="dense", people=200, markers=20_000, chromosomes=1, references=500)
    for name, change in [("phased", lambda study: study), ("unphased", keys.unphased)]:
        few = al.infer(change(keys.with_fewer_references(simulation.study, 60)))
        target = f"with 120: {against_truth(few, simulation, 'A')[0]:.3f}"
        many = al.infer(change(simulation.study))
        yield row(
            f"1,000 simulated references, {name}: r2",
            target,
            *against_truth(many, simulation, "A"),
            stated(many, "A"),
        )


def typed_causes(data):
    """The same traits, analysed with inferred and with true ancestry."""
    simulation = keys.donor_mosaics(data, people=3000, shares=[0.8], cases=0)
    true_run = simulation.true_run()
    for step in (1, 10):
        study = keys.thinned(simulation.study, step)
        check = f"typed causal variants, {len(study.markers):,} SNPs: h2 over h2 from true ancestry"
        yield row(check, "1", *typed_h2_ratio(study, al.infer(study), true_run, 8))

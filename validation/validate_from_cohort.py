"""References that are missing, small or distant, and the accuracy that runs state."""

from dataclasses import replace

import numpy as np

import admixlab as al
from admixlab.ancestry.from_cohort.noticing import survey
from admixlab.ancestry.training import trained
from benchmarks.tables import data_folder
from tests.support import dense_keys as keys
from tests.support.phased_sources import hapmap, mosaics, study_of, without_phase
from tests.support.poor_references import keeping, true_r2, with_small_reference, without_reference
from tests.support.spoilt_references import clean_and_spoilt
from validation.rows import SHORT_CHAIN

AFR_EUR = {name: keys.KG3_THREE[name] for name in ("AFR", "EUR")}


def measure():
    if data := data_folder():
        for table in (noticed, noticed_at_random, learnt, stated):
            yield from table(data)


def asian(data, proportion=0.2, people=200):
    return mosaics(hapmap(data, "continental"), 60, 8, people, shares=[0.5, 0.5 - proportion, proportion])


def noticed(data):
    close = mosaics(hapmap(data, "close"), 66).study
    studies = {
        "20% East Asian, with no such reference": without_reference(asian(data).study, "C"),
        "... 10%": without_reference(asian(data, 0.1).study, "C"),
        "... 20%, in 40 people": without_reference(asian(data, people=40).study, "C"),
        "... 5%": without_reference(asian(data, 0.05).study, "C"),
        "20% GIH, with no such reference": without_reference(close, "A"),
        **{f"{name}, with AFR and EUR": keys.read_kg3(data, name, AFR_EUR) for name in ("PUR", "MXL", "PEL")},
        "PUR, with EUR and PEL": keys.read_kg3(data, "PUR", {"EUR": AFR_EUR["EUR"], "NAT": ["PEL"]}),
        "ASW, with AFR and EUR": keys.read_kg3(data, "ASW", keys.KG3_TWO),
        **{
            f"{name}, and CHB too": keys.read_kg3(data, name, keys.KG3_THREE)
            for name in ("PUR", "MXL", "PEL")
        },
        **{
            f"{name}, and PEL too": keys.read_kg3(data, name, AFR_EUR | {"NAT": ["PEL"]})
            for name in ("PUR", "MXL")
        },
        "the real example": al.real_example(),
        "TSI mosaics, with CEU standing in": _tuscan(data).study,
        "mosaics with every reference": asian(data).study,
    }
    for name, study in studies.items():
        found, flags = survey(trained(study)), al.check(study).counts["flagged"]
        distant = "".join(f"{each} is distant" for each in np.array(study.ancestries)[found.stand_ins])
        yield {
            "cohort": name,
            "found": _verdict(found) or distant,
            "`check`: markers flagged": flags["freqcheck"] + flags["mapcheck"],
            "misfits": flags["misfit"],
        }


def _verdict(found):
    return "an ancestry is missing" if found.missing else "" if found.taken_for is None else "faint signs"


def noticed_at_random(data):
    """Cohorts of any size, age and density, whose seeds played no part in setting the thresholds."""
    rng, three = np.random.default_rng(32), hapmap(data, "continental")
    two = without_reference(three, "C")
    rank = two.references.people.groupby("ancestry").cumcount()
    kinds = [(f"none missing, {n} donors an ancestry", keeping(two, rank < 60 + n), 0) for n in (55, 10)]
    kinds += [(f"{part:.0%} East Asian missing", three, part) for part in (0.05, 0.1, 0.2)]
    for name, source, part in kinds:
        verdicts = []
        for seed in rng.integers(1000, 10_000, 15 if part else 40).tolist():
            first = float(rng.choice([0.2, 0.5, 0.7]))
            shares = [first, 1 - first - part, part] if part else [first, 1 - first]
            generations, people = int(rng.choice([5, 10, 20])), int(rng.choice([60, 150, 400]))
            study = mosaics(source, 60, generations, people, shares=shares, share_sd=0.05, seed=seed).study
            study = keys.thinned(without_reference(study, "C"), rng.choice([1, 5]))
            verdicts.append(_verdict(survey(study)))
        counts = {"stopped": "an ancestry is missing", "noted as faint": "faint signs", "nothing": ""}
        yield {"cohorts": name} | {column: verdicts.count(each) for column, each in counts.items()}


def _tuscan(data):
    """The donors of B are all TSI, and its references all CEU."""
    source = hapmap(data, "close")
    people = source.references.people
    rows = np.flatnonzero(people["ancestry"] == "B")
    tuscans = al.read_labels(data / "chr2/more.labels.tsv").eq("TSI").sum()
    ceu = keys.read_chr2(data, "donors", cohort=["CEU"]).people
    is_tsi = np.isin(np.arange(len(people)), rows[len(ceu) : len(ceu) + tuscans])
    other, even = (people["ancestry"] != "B").to_numpy(), np.arange(len(people)) % 2 == 0
    simulation = mosaics(keeping(source, is_tsi | other & even), 0)
    references = keeping(source, ~other & ~is_tsi | other & ~even)
    cohort = {"people": simulation.study.people, "genotypes": simulation.study.genotypes}
    return replace(simulation, study=replace(references, **cohort))


def _without_ld(source, people=1066):
    counts = source.reference_counts
    frequencies = (counts[..., 0] / counts.sum(axis=2)).repeat(people, axis=1)
    alleles = np.random.default_rng(0).random((*frequencies.shape, 2)) < frequencies[..., None]
    return study_of(source.markers, alleles.astype(np.int8), np.repeat(source.ancestries, people))


def _row(name, simulation, study, **settings):
    run = al.infer(study, **SHORT_CHAIN, **settings)
    true, said = true_r2(run, simulation, study), list(run.details.get("expected_r2", {}).values())
    bias = run.shares.mean().to_numpy() - simulation.truth.shares.mean().to_numpy()
    return {
        "case": name,
        "evidence": run.details["evidence"],
        "r2": ", ".join(f"{each:.2f}" for each in true),
        "worst error of the r2 stated": f"{max(said - true, key=abs):+.3f}" if said else "none is stated",
        "of a mean proportion": f"{max(bias, key=abs):+.3f}",
    }


def learnt(data):
    phased = asian(data)
    unphased = without_phase(phased).study
    for name, study, evidence in [
        ("phased", phased.study, "auto"),
        ("unphased", unphased, "auto"),
        ("references unphased", keys.unphased(unphased), "auto"),
        ("markers", unphased, "markers"),
    ]:
        lacking = without_reference(study, "C")
        yield _row(f"East Asian learnt, {name}", phased, lacking, evidence=evidence, missing_ancestry="learn")
    yield _row("... markers, with every reference", phased, unphased, evidence="markers")
    rare = asian(data, 0.1)
    yield _row("10% East Asian learnt", rare, without_reference(rare.study, "C"), missing_ancestry="learn")
    yield _row("10 East Asians against 60", phased, with_small_reference(phased.study, "C", 10))
    yield _row("10 Europeans against 60, unphased", phased, with_small_reference(unphased, "B", 10))
    close, tuscan = mosaics(hapmap(data, "close"), 66), _tuscan(data)
    yield _row("GIH, Europeans and East Asians", close, close.study)
    yield _row("... unphased", close, without_phase(close).study)
    yield _row("... markers", close, close.study, evidence="markers")
    ideal = mosaics(_without_ld(keys.thinned(hapmap(data, "close"), 13)), 66)
    yield _row("... markers, from their frequencies: no LD, and 1,000 donors each", ideal, ideal.study)
    yield _row("... CEU standing in for TSI", tuscan, tuscan.study)


def stated(data):
    old = mosaics(hapmap(data, "continental"), 70, 100)
    yield _row("YRI, CEU and East Asians, 100 generations", old, old.study)
    yield _row("... markers", old, old.study, evidence="markers")
    flawed = mosaics(hapmap(data, "continental"), 96, generations=8)
    yield _row(
        "8 generations, references mislabelled and admixed", flawed, clean_and_spoilt(flawed.study, 60)[1]
    )

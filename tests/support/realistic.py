"""One realistic cohort with known truth: real haplotypes, three ancestries, X, sibships and three sites.

    cohort = realistic(data)              # the folder of ADMIXLAB_TEST_DATA, or None for synthetic haplotypes
    run = al.infer(cohort.study)
    traits = cohort.traits(100, h2=0.5, typed=0.5, household=0.2, site=0.05)

Each chromosome is half of HapMap's chromosome 2, with its own share of the SNPs. Everyone is dropped from two
parents, who are mosaics of donors that are not among the references. The donor changes every cM or so, since
with so few donors strangers would otherwise share long haplotypes.
"""

from collections import namedtuple
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

import admixlab as al
from admixlab.core.genome import nearest_loci
from admixlab.core.study import GenotypeArray, References, Study

POPULATIONS = {"AFR": ["YRI"], "EUR": ["CEU"], "EAS": ["CHB", "JPT"]}
ANCESTRIES = tuple(POPULATIONS)
SITE_PROPORTIONS = {"north": (0.15, 0.60, 0.25), "coast": (0.45, 0.40, 0.15), "inland": (0.10, 0.40, 0.50)}
CONCENTRATION = 10  # of the proportions within a site
DONOR_CHANGES = 1.0  # per cM
UNTYPED = 300  # variants per chromosome that are kept out of the study, to be causes

# markers: bp and cm. references: [marker, person, 2], by ancestry. donors: [haplotype, marker], by ancestry.
Haplotypes = namedtuple("Haplotypes", ["markers", "references", "donors"])


@dataclass(frozen=True, eq=False)
class Realistic:
    """
    people: by id: `sex`, `site` and `household`, which full siblings share.
    shares, x_shares: the parents' proportions, about which each genome varies.
    ancestry: int8 [marker, person, 2] at the study's markers. A man's one X is there twice.
    untyped: int8 [variant, person], autosomal genotypes that the study lacks.
    """

    study: Study
    people: pd.DataFrame
    shares: pd.DataFrame
    x_shares: pd.DataFrame
    generations: float
    ancestry: np.ndarray
    untyped: np.ndarray

    @property
    def sites(self):
        """Indicators of all sites but the first, as covariates."""
        return pd.get_dummies(self.people["site"], drop_first=True, dtype=float)

    @property
    def siblings(self):
        """The true pairs, laid out as `Run.kinship`."""
        people = self.people["household"].rename_axis("id").reset_index()
        pairs = people.merge(people, on="household").query("id_x < id_y")
        return pd.DataFrame({"first": pairs["id_x"], "second": pairs["id_y"], "relatedness": 0.5})

    def copies(self, loci, ancestry):
        """int8 [person, locus]: true copies of a named ancestry at loci (chrom and cm)."""
        carries = self.ancestry[nearest_loci(self.study.markers, loci)] == ANCESTRIES.index(ancestry)
        single = np.outer(loci["chrom"] == "X", self.people["sex"] == "M")
        return (carries[..., 0].astype(np.int8) + (carries[..., 1] & ~single)).T

    def traits(self, count=1, h2=0.5, typed=0.0, household=0.0, site=0.0, causes=1000, seed=0):
        """Traits by id, each with effects of its own on standardised common variants.

        `h2`, `household` and the noise add up to 1 after ancestry proportions, and `site` is added to that.
        `typed` is the fraction of the genetic variance that comes from the study's own markers.
        """
        rng, size = np.random.default_rng(seed), len(self.people)
        autosomal = np.flatnonzero(self.study.markers["chrom"] != "X")
        chosen = rng.permutation(autosomal)[: 4 * causes]
        sources = {"typed": self.study.genotypes.counts(chosen), "untyped": self.untyped}
        values = np.sqrt(1 - h2 - household) * rng.standard_normal((size, count))
        for genotypes, part in zip(sources.values(), (typed, 1 - typed), strict=True):
            if h2 * part:
                values += np.sqrt(h2 * part) * self._genetic(genotypes, causes, count, rng)
        for column, variance in (("household", household), ("site", site)):
            groups, names = pd.factorize(self.people[column])
            values += np.sqrt(variance) * rng.standard_normal((len(names), count))[groups]
        return pd.DataFrame(values, self.people.index, [f"trait{number + 1}" for number in range(count)])

    def _genetic(self, genotypes, causes, count, rng):
        frequency = genotypes.mean(axis=1) / 2
        common = np.flatnonzero(np.abs(frequency - 0.5) < 0.45)
        p = frequency[common, None].astype(np.float32)
        standardised = (genotypes[common] - 2 * p) / np.sqrt(2 * p * (1 - p))
        effects = rng.standard_normal((len(common), count)) * (
            rng.random((len(common), count)) < causes / len(common)
        )
        values = standardised.T @ effects.astype(np.float32)
        shares = self.shares.to_numpy()
        return values / (values - shares @ np.linalg.lstsq(shares, values, rcond=None)[0]).std(axis=0)


def realistic(
    data=None,
    people=1500,
    in_sibships=0.5,
    chromosomes=12,
    step=5,
    panel=None,
    generations=10,
    sex_bias=0.0,
    sites=SITE_PROPORTIONS,
    seed=1,
):
    """Make the cohort.

    in_sibships: the fraction of people in sibships of two to four. chromosomes: autosomes, of 132 cM each.
    step: every so many SNPs are typed; 1 gives 75 a cM. panel: type only this many informative markers.
    sex_bias: the fraction of the EUR proportion that X lacks. sites: each one's mean proportions.
    """
    rng = np.random.default_rng(seed)
    source = _synthetic(rng) if data is None else _hapmap(data)
    table, household = _people(people, in_sibships, list(sites), rng)
    site_of = table.groupby(household)["site"].first()
    shares = np.array([rng.dirichlet(CONCENTRATION * np.array(sites[site])) for site in site_of])
    x_shares = shares * [1, 1 - sex_bias, 1]
    x_shares /= x_shares.sum(axis=1, keepdims=True)
    names = [*map(str, range(1, chromosomes + 1)), "X"]
    markers, references, alleles, ancestry, untyped = [], [], [], [], []
    for number, name in enumerate(names):
        typed, hidden = _variants(source, number, step, panel and panel // len(names), rng)
        rows = np.union1d(typed, hidden)
        place = source.markers.iloc[rows] - source.markers.iloc[rows[0]] + [10_000, 0]
        cm, on_x, is_typed = place["cm"].to_numpy(), name == "X", np.isin(rows, typed)
        rate = (generations * (2 / 3 if on_x else 1) - 1) / 100
        parents = _parents(source, rows, cm, x_shares if on_x else shares, rate, rng)
        children = _children(parents, cm, household, (table["sex"] == "M").to_numpy() if on_x else None, rng)
        alleles.append(children[is_typed] & 1)
        ancestry.append(children[is_typed] >> 1)
        if not on_x:
            untyped.append((children[~is_typed] & 1).sum(axis=2, dtype=np.int8))
        markers.append(place[is_typed].assign(chrom=name, id=[f"c{name}_{row}" for row in typed]))
        references.append(np.concatenate([haplotypes[typed] for haplotypes in source.references], axis=1))
    study = _study(table, names, markers, alleles, references, source)
    proportions = [pd.DataFrame(values[household], table.index, ANCESTRIES) for values in (shares, x_shares)]
    return Realistic(study, table, *proportions, generations, np.vstack(ancestry), np.vstack(untyped))


def unphased(cohort):
    """The same cohort, whose study has lost the phase of its people but not that of its references."""
    counts = cohort.study.genotypes.counts(np.arange(len(cohort.study.markers)))
    return replace(cohort, study=replace(cohort.study, genotypes=GenotypeArray(counts)))


def _hapmap(data):
    folder = data / "chr2"
    labels = al.read_labels(folder / "labels.tsv")
    study = al.read_study(
        folder / "donors.vcf.gz",
        ref=folder / "reference.vcf.gz",
        labels=folder / "labels.tsv",
        ancestry={name: populations[:1] for name, populations in POPULATIONS.items()},
        cohort=[population for populations in POPULATIONS.values() for population in populations],
        map=folder / "chr2.map",
    )
    rows = np.arange(len(study.markers))
    references, donors = study.references.genotypes.haplotypes(rows), study.genotypes.haplotypes(rows)
    return Haplotypes(
        study.markers[["bp", "cm"]],
        [references[:, study.references.people["ancestry"] == name] for name in ANCESTRIES],
        [
            donors[:, labels[study.people.index].isin(populations)].reshape(len(rows), -1).T
            for populations in POPULATIONS.values()
        ],
    )


def _synthetic(rng, markers=20_000, founders=24, each=120):
    """Haplotypes with LD: each ancestry's are mosaics of a few founders, drawn from drifted frequencies."""
    cm = np.sort(rng.uniform(0, 264, markers))
    ancestral = rng.uniform(0.1, 0.9, markers)
    pools = []
    for drift in (0.08, 0.1, 0.12):
        frequency = rng.beta(ancestral * (1 / drift - 1), (1 - ancestral) * (1 / drift - 1))
        first = (rng.random((founders, markers)) < frequency).astype(np.int8)
        copied = _along(_changes(2 * each, cm, 2.0, rng), lambda rows: rng.integers(founders, size=len(rows)))
        pools.append(first[copied, np.arange(markers)])
    places = pd.DataFrame({"bp": (1e6 * cm).astype(int) + np.arange(markers), "cm": cm})
    return Haplotypes(
        places, [pool[:each].T.reshape(markers, -1, 2) for pool in pools], [pool[each:] for pool in pools]
    )


def _people(size, in_sibships, sites, rng):
    sibships = np.repeat(np.arange(size), rng.integers(2, 5, size))[: round(size * in_sibships)]
    household = pd.factorize(rng.permutation(np.append(sibships, size + np.arange(size - len(sibships)))))[0]
    columns = {
        "sex": rng.choice(["F", "M"], size),
        "site": rng.choice(sites, size)[household],
        "household": [f"home{number}" for number in household],
    }
    return pd.DataFrame(columns, pd.Index([f"p{row:06}" for row in range(size)], name="id")), household


def _variants(source, number, step, informative, rng):
    """The rows of the source that a chromosome types, and those that it hides."""
    cm = source.markers["cm"].to_numpy()
    half = np.flatnonzero((cm > cm[-1] / 2) == number % 2)
    hidden = rng.choice(half, UNTYPED, replace=False)
    typed = np.setdiff1d(half[number // 2 % step :: step], hidden)
    if informative:
        frequencies = np.array([haplotypes[typed].mean(axis=(1, 2)) for haplotypes in source.references])
        stretches = np.array_split(np.arange(len(typed)), informative)
        typed = typed[[rows[frequencies[:, rows].var(axis=0).argmax()] for rows in stretches]]
    return typed, hidden


def _changes(haplotypes, cm, rate, rng):
    """bool [haplotype, marker]: the first marker, and those just after an event at `rate` per cM."""
    events = rng.poisson(rate * (cm[-1] - cm[0]) * haplotypes)
    changes = np.zeros((haplotypes, len(cm)), bool)
    changes[rng.integers(haplotypes, size=events), cm.searchsorted(rng.uniform(cm[0], cm[-1], events))] = True
    changes[:, 0] = True
    return changes


def _along(changes, draw):
    """[haplotype, marker]: what `draw(haplotypes)` gives at each change, kept until the next."""
    starts = np.flatnonzero(changes)
    values = draw(starts // changes.shape[1]).astype(np.int16)
    return np.repeat(values, np.diff(starts, append=changes.size)).reshape(changes.shape)


def _parents(source, rows, cm, shares, rate, rng):
    """int8 [household, parent, haplotype, marker]: twice the ancestry, plus the allele."""
    bounds = np.repeat(shares, 4, axis=0).cumsum(axis=1)[:, :-1]
    tracts = _changes(len(bounds), cm, rate, rng)
    ancestry = _along(tracts, lambda of: (rng.random((len(of), 1)) > bounds[of]).sum(axis=1))
    pool = np.vstack([donors[:, rows] + 2 * k for k, donors in enumerate(source.donors)]).astype(np.int8)
    sizes = np.array([len(donors) for donors in source.donors])
    changes = tracts | _changes(len(bounds), cm, DONOR_CHANGES, rng)
    at = ancestry[changes]
    donor = _along(changes, lambda _: (sizes.cumsum() - sizes)[at] + rng.integers(sizes[at]))
    return pool[donor, np.arange(len(rows))].reshape(len(shares), 2, 2, -1)


def _children(parents, cm, household, male_on_x, rng):
    """[marker, person, 2]: a gamete from the mother and one from the father."""
    gametes = []
    for parent in (0, 1):
        # Half of the events at twice the rate of crossing over change the haplotype.
        second = _along(_changes(len(household), cm, 0.02, rng), lambda rows: rng.integers(2, size=len(rows)))
        gametes.append(np.where(second, parents[household, parent, 1], parents[household, parent, 0]))
    if male_on_x is not None:
        gametes[1] = np.where(male_on_x[:, None], gametes[0], parents[household, 1, 0])
    return np.ascontiguousarray(np.stack(gametes, axis=2).transpose(1, 0, 2))


def _study(people, names, markers, alleles, references, source):
    table = pd.concat(markers, ignore_index=True).assign(counted="A", other="G")
    table = table.astype({"chrom": pd.CategoricalDtype(names, ordered=True), "bp": np.int64})
    haplotypes = np.vstack(references)
    labels = np.repeat(ANCESTRIES, [values.shape[1] for values in source.references])
    ids = pd.Index([f"r{row:03}" for row in range(len(labels))], name="id")
    counts = [
        [(haplotypes[:, labels == name] == allele).sum(axis=(1, 2)) for allele in (1, 0)]
        for name in ANCESTRIES
    ]
    return Study(
        people[["sex"]].assign(status=np.nan),
        table[["chrom", "bp", "cm", "id", "counted", "other"]],
        ANCESTRIES,
        GenotypeArray(np.vstack(alleles)),
        np.array(counts, np.int32).transpose(2, 0, 1).copy(),
        References(pd.DataFrame({"sex": "F", "ancestry": labels}, ids), GenotypeArray(haplotypes)),
    )

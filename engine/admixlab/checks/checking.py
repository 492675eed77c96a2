"""Running every check that a study or a run allows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from admixlab.ancestry.from_cohort.learning import with_learnt_ancestry
from admixlab.ancestry.from_cohort.noticing import survey
from admixlab.ancestry.from_cohort.suiting import distant_notes, faint_notes, missing_note
from admixlab.ancestry.markers import choose_markers, information, marker_frequencies
from admixlab.ancestry.misfit import FLAG, misfit
from admixlab.ancestry.starting import unlinked_proportions
from admixlab.ancestry.training import trained
from admixlab.checks import duplicates
from admixlab.checks.genotypes import Tallies, sex_from_x, tally
from admixlab.checks.markers import MarkerModel, check_markers, evidence_at, people_tested
from admixlab.checks.result import FLAG_COLUMNS, PEAK_COLUMNS, Check, no_relatives
from admixlab.core.genome import X, even_grid
from admixlab.core.kinds import require_kind
from admixlab.core.run import GRID_CM, Run
from admixlab.core.settings.calls import CheckSettings
from admixlab.core.settings.infer import InferSettings
from admixlab.core.study import GenotypeArray, Study
from admixlab.io.kinship import pairs_to_use
from admixlab.io.relatives import counted_pairs, pair_table, relatives_by_proportions
from admixlab.io.snps import open_snps
from admixlab.mapping.result import Scan
from admixlab.mapping.scan import scan
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Mask, spread
from admixlab.runtime.errors import InputError
from admixlab.runtime.keywords import takes
from admixlab.runtime.memory import KERNEL_BYTES, require_memory
from admixlab.runtime.parallel import workers
from admixlab.stats.close_pairs import FIRST_DEGREE

CHECKS = [
    "freqcheck",
    "mapcheck",
    "missing markers",
    "leave1out",
    "sex",
    "duplicates",
    "missing people",
    "misfit",
]
MARKERS_FOR_PROPORTIONS = 500
CHOSEN_ONLY = "A run keeps only the markers that it used. Check the genotypes to test them all."
CLEANING = "Inference cleans the references by itself, as follows. Nobody need be left out for it."
LEARNT_HERE = "These checks learnt it from the cohort. Add references for it, or have inference learn it too."
NO_GENOTYPES = "This run keeps no genotypes. Check the genotypes for markers, sex and duplicates."


@dataclass
class _Findings:
    settings: CheckSettings
    people: pd.DataFrame
    markers: pd.DataFrame
    tested: dict[str, int] = field(default_factory=dict)
    flags: list[tuple[str, str, str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    relatives: pd.DataFrame = field(default_factory=no_relatives)

    def add(self, check: str, kind: str, tested: int, failed: pd.DataFrame, reason: str) -> None:
        """`failed` is indexed by id, and its columns fill in `reason`."""
        self.tested[check] = int(tested)
        rows = zip(failed.index, failed.to_dict("records"), strict=True)
        self.flags += [(kind, name, check, reason.format(**row)) for name, row in rows]


@takes(CheckSettings)
def check(
    source: Study | Run,
    trait: pd.Series | None = None,
    covariates: pd.DataFrame | None = None,
    threads: int | None = None,
    **settings: Any,
) -> Check:
    """Look for faulty markers and people, before a run or after it.

    freqcheck, mapcheck and leave1out are the "Automatic Checks" of Patterson et al. (2004). People are
    checked for missing calls, wrong sex, duplicates, and fitting no mixture of the references. Relatives
    are listed, and not flagged.

    Parameters
    ----------
    source : Study or Run
        A run keeps at most the markers that it used, so a study gets more tests.
    trait : pandas.Series or None, default None
        With a run: by id, a trait whose peaks are scored again without their best marker (default: the
        run's status).
    covariates : pandas.DataFrame or None, default None
        By id, for that scan.

    Returns
    -------
    Check
        The `flags`, and every statistic. `cleaned(study)` leaves out what was flagged.

    Raises
    ------
    InputError
        If a study has no people or no autosomal markers, or comes with a trait.

    Examples
    --------
    >>> study = al.simulate(people=100, markers=300, chromosomes=3).study
    >>> al.check(study)
    Check(0 markers and 0 people flagged)
    """
    require_kind(source, "source", Study, Run)
    chosen = CheckSettings(**settings)
    if isinstance(source, Study) and (trait is not None or covariates is not None):
        raise InputError("A trait is used only to check a run's peaks. Give a run, or no trait.", "trait")
    found = _Findings(
        chosen, source.people[["sex"]].rename_axis("id"), pd.DataFrame(index=pd.Index([], name="id"))
    )
    peaks = pd.DataFrame(columns=[*PEAK_COLUMNS, "stands"])
    with workers(threads):
        if isinstance(source, Study):
            _require_checkable(source)
            _check_genotypes(found, model := _model_of_study(*_as_inferred(found, source)))
            close = relatives_by_proportions(open_snps(source), model.proportions)
            _report_relatives(found, pair_table(source.people.index, close), close.limit)
        else:
            if trait is not None or (source.people["status"] == 1).any():
                peaks = _leave_one_out(found, source, trait, covariates)
            _check_run(found, source)
            _report_relatives(found, pairs_to_use(source), source.provenance.relatedness_limit)
    flags = pd.DataFrame(found.flags, columns=FLAG_COLUMNS)
    counts = pd.DataFrame({"tested": pd.Series(found.tested), "flagged": flags["check"].value_counts()})
    counts = counts.reindex(CHECKS).fillna(0).astype(int).rename_axis("check")
    return Check(flags, counts, found.people, found.markers, peaks, tuple(found.notes), found.relatives)


def _require_checkable(study: Study) -> None:
    if study.people.empty or (study.markers["chrom"] == X).all():
        raise InputError("The checks need people and autosomal markers. Add them to the study.", "genotypes")
    _require_room(study)


def _as_inferred(found: _Findings, given: Study) -> tuple[Study, Mask]:
    """With the references cleaned and any missing ancestry learnt, so that no sound marker takes the blame.

    Also which references are distant stand-ins.
    """
    study = trained(given)
    if changes := study.notes[len(given.notes) :]:
        found.notes += [CLEANING, *changes]
    cohort = survey(study)
    if not cohort.missing:
        found.notes += distant_notes(study, cohort) + faint_notes(study, cohort)
        return study, cohort.stand_ins
    found.notes.append(f"{missing_note(study, cohort)} {LEARNT_HERE}")
    return with_learnt_ancestry(study)[0], np.append(cohort.stand_ins, True)


def _model_of_study(study: Study, stand_ins: Mask) -> MarkerModel:
    chosen, frequencies = choose_markers(study, InferSettings())[0], marker_frequencies(study)
    autosomal = chosen[study.markers["chrom"].to_numpy()[chosen] != X]
    best = np.sort(
        autosomal[np.argsort(-information(frequencies[autosomal]), kind="stable")[:MARKERS_FOR_PROPORTIONS]]
    )
    proportions = unlinked_proportions(
        evidence_at(study, best), len(study.ancestries), frequencies[best], len(best)
    )
    return MarkerModel(study, chosen, frequencies, proportions, stand_ins)


def _require_room(study: Study) -> None:
    """The factors come from measured peaks."""
    people, markers, k = len(study.people), len(study.markers), len(study.ancestries)
    local = people_tested(study) * (26 * k * len(even_grid(study.markers, GRID_CM)))
    chosen = 4 * people_tested(study) * min(markers, InferSettings().max_markers)
    size = (
        KERNEL_BYTES
        + max(local + chosen, 20e3 * people)
        + (400 + 100 * k) * markers
        + 40e6 * parallel.threads()
    )
    require_memory(size, f"Checking {people:,} people at {markers:,} markers", "Use a larger machine.")


def _check_run(found: _Findings, run: Run) -> None:
    if evidence := run.markers:
        genotypes = GenotypeArray(evidence.genotypes)
        study = Study(run.people, evidence.loci, run.ancestries, genotypes, evidence.reference_counts)
        if run.merged:  # a marker that only some batches used would seem poorly typed
            study = study.without(markers=run.merged.unshared)
        _require_room(study)
        everywhere, stand_ins = np.arange(len(study.markers)), survey(study).stand_ins
        model = MarkerModel(study, everywhere, marker_frequencies(study), run.shares.to_numpy(), stand_ins)
        _check_genotypes(found, model)
        found.notes.append(CHOSEN_ONLY)
    else:
        found.people["missing"] = run.people["missing"]
        _flag_missing(found, "missing people", "person", found.people)
        found.notes.append(NO_GENOTYPES)
    if run.details and run.references.allele_counts is not None:  # the run itself looked, with every marker
        unfit = run.people["flag"].str.contains(FLAG, regex=False)
        new = ~run.people.index.isin([name for _, name, test, _ in found.flags if test == "misfit"])
        found.add("misfit", "person", len(unfit), found.people[unfit & new], FLAG)


def _check_genotypes(found: _Findings, model: MarkerModel) -> None:
    study, people = model.study, found.people
    tallies = tally(study, model.frequencies, model.proportions)
    _flag_markers(found, model, tallies)
    people["missing"] = tallies.person_missing
    _flag_missing(found, "missing people", "person", people)
    _flag_sex(found, tallies)
    _flag_duplicates(found, study, tallies)
    if study.reference_counts.any():
        fit = misfit(study, model.proportions)
        people["misfit_z"] = fit.z
        found.add("misfit", "person", len(people), people[fit.flagged], FLAG + " (z = {misfit_z:.1f})")
        found.notes += fit.notes


def _flag_markers(found: _Findings, model: MarkerModel, tallies: Tallies) -> None:
    table = model.study.markers[["id", "chrom", "bp", "cm"]].assign(missing=tallies.marker_missing)
    table = table.join(check_markers(model, found.settings.false_alarms)).set_index("id")
    table["hint"] = np.where(table["swapped"], "; its alleles look swapped", "")
    found.add(
        "freqcheck",
        "marker",
        table["freq_p"].count(),
        table[table["freqcheck"]],
        "frequency {frequency:.2f} where the references predict {expected:.2f} (misfit {misfit:.2f}){hint}",
    )
    reason = "does not follow its neighbours' ancestry (slope {linkage:.2f}, not 1); it may be misplaced"
    found.add("mapcheck", "marker", table["map_p"].count(), table[table["mapcheck"]], reason)
    _flag_missing(found, "missing markers", "marker", table)
    found.markers = table.drop(columns="hint")


def _flag_missing(found: _Findings, check: str, kind: str, table: pd.DataFrame) -> None:
    missing = table["missing"]
    failed = (missing > missing.median() + found.settings.max_missing) | (missing == 1)
    found.add(check, kind, len(table), table[failed], "{missing:.0%} missing")


def _flag_sex(found: _Findings, tallies: Tallies) -> None:
    if not tallies.x_expected.any():
        return
    people = found.people
    people["x_heterozygosity"] = tallies.x_heterozygous / np.where(
        tallies.x_expected, tallies.x_expected, np.nan
    )
    people["sex_from_x"] = sex_from_x(tallies, found.settings.false_alarms)
    told, recorded = people["sex_from_x"] != "U", people["sex"] != "U"
    wrong = people[told & recorded & (people["sex"] != people["sex_from_x"])]
    found.add("sex", "person", (told & recorded).sum(), wrong, "recorded as {sex}, but X says {sex_from_x}")
    if males := ((people["sex_from_x"] == "M") & ~recorded).sum():
        found.notes.append(
            f"{males:,} people of unknown sex look male. Record it, or they count as having two X's."
        )


def _flag_duplicates(found: _Findings, study: Study, tallies: Tallies) -> None:
    """Of each set of copies, the one with fewest missing genotypes is kept."""
    autosomal = np.flatnonzero(study.markers["chrom"] != X)
    # From the most heterozygous quarter, evenly along the genome, since neighbours repeat each other.
    ranked = autosomal[np.argsort(-tallies.heterozygosity[autosomal], kind="stable")]
    common = np.sort(ranked[: max(len(ranked) // 4, duplicates.MARKERS)])
    pairs = duplicates.find_duplicates(
        study.genotypes.counts(common[spread(len(common), duplicates.MARKERS)])
    )
    kept = duplicates.best_copies(pairs, tallies.person_missing)
    people, copies = found.people, kept != np.arange(len(kept))
    people["duplicate_of"] = np.where(copies, people.index[kept], "")
    enough = tallies.heterozygosity[common].sum() >= duplicates.FEWEST_TELLING
    found.add(
        "duplicates",
        "person",
        len(people) * enough,
        people[copies],
        "the same person as {duplicate_of}, or a twin",
    )


def _report_relatives(found: _Findings, pairs: pd.DataFrame | None, limit: float | None) -> None:
    """They are no fault, so nobody is flagged."""
    if pairs is not None and len(pairs):
        found.relatives = pairs
        first_degree = (pairs["relatedness"] > FIRST_DEGREE).sum()
        found.notes.append(
            f"Relatives: {counted_pairs(pairs)}; of the first degree or closer: {first_degree:,}. "
            "Keep them, since scans and heritability allow for them."
        )
    elif limit and limit > FIRST_DEGREE:
        found.notes.append("Relatives: these data are too few to tell siblings from strangers.")
    else:
        found.notes.append(f"Relatives: none{f' with a relatedness above {limit:.2f}' if limit else ''}.")


def _leave_one_out(
    found: _Findings, run: Run, trait: pd.Series | None, covariates: pd.DataFrame | None
) -> pd.DataFrame:
    result = scan(run, trait, covariates)
    assert isinstance(result, Scan)
    stood, fell = (table.reindex(columns=PEAK_COLUMNS) for table in (result.peaks, result.withheld))
    peaks = pd.concat([stood.assign(stands=True), fell.assign(stands=False)], ignore_index=True)
    alone = fell.dropna(subset="left_out_marker").set_index("left_out_marker")
    found.add(
        "leave1out",
        "marker",
        peaks["left_out_marker"].count(),
        alone,
        "alone makes the peak at {chrom}:{cm:g} cM",
    )
    found.notes += result.notes
    found.notes += [
        f"The peak at {peak.chrom}:{peak.cm:g} cM {'stands' if peak.stands else 'falls'} without"
        f" {peak.left_out_marker}."
        for peak in peaks.dropna(subset="left_out_marker").itertuples()
    ]
    return peaks

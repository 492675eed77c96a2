"""Which files each format has, and writing them all or none."""

import logging
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from admixlab.core.kinds import require_kind
from admixlab.core.run import Run
from admixlab.core.settings.calls import EXPORT_FORMATS, ExportSettings
from admixlab.core.study import Study
from admixlab.io.companions import companions
from admixlab.io.export.dosages import global_table, write_dosages
from admixlab.io.export.naming import Naming
from admixlab.io.export.sites import find_sites
from admixlab.io.export.tract_files import write_bed, write_msp
from admixlab.io.export.tractor import tractor_endings, write_tractor
from admixlab.io.export.variant_files import write_lanc, write_vcf
from admixlab.io.genotypes.file import GenotypeFile
from admixlab.io.snps import GenotypeSource
from admixlab.io.text import as_paths
from admixlab.io.writing import write_table
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath, Writers, file_words, sparing, write_together
from admixlab.runtime.parallel import workers

if TYPE_CHECKING:
    from admixlab.variants.alleles import Variants

log = logging.getLogger(__name__)
BY_HAPLOTYPE = ("bed", "msp", "flare", "lanc", "tractor")
NO_PHASE = "This run's calls have no phase"


@takes(ExportSettings)
def export(
    run: Run,
    out: FilePath,
    threads: int | None = None,
    genotypes: GenotypeSource | None = None,
    **settings: Any,
) -> list[Path]:
    """Write a run's ancestry in the formats that other programs read. All files are written, or none.

    Parameters
    ----------
    run : Run
        From `infer`, `import_calls` or `open_run`.
    out : path
        The start of the files' names.
    threads : int, optional
        Threads to use. By default, one for each core.
    genotypes : path, paths or Study, optional
        The formats msp, flare, lanc, tractor and frequencies are written for these SNPs and people. By
        default, for the run's own.

    Returns
    -------
    list of pathlib.Path
        The files written.

    Raises
    ------
    InputError
        If a format is unknown or needs phase that the run lacks, if the genotypes have another phase than
        the calls, or if the files cannot be written or would not fit on the disk.

    Examples
    --------
    >>> import tempfile
    >>> import admixlab as al
    >>> run = al.simulate(people=20, markers=200).true_run()
    >>> [path.name for path in al.export(run, f"{tempfile.mkdtemp()}/study", format=["bed", "q"])]
    ['study.tracts.bed', 'study.Q', 'study.Q.ids']
    """
    require_kind(run, "run", Run)
    chosen = ExportSettings(**settings)
    formats = dict.fromkeys(name.lower() for name in chosen.format)
    with workers(threads), sparing(_inputs(run, out, genotypes)):
        by_haplotype = [name for name in formats if name in BY_HAPLOTYPE]
        if "tractor" in formats and not _has_given_phase(run):
            by_haplotype.remove("tractor")
        paired = _haplotype_writers(run, by_haplotype, genotypes, chosen.without_phase, out)
        writers: Writers = {}
        for name in formats:
            writers |= paired if name in by_haplotype else _writers(run, name, chosen.ancestry, genotypes)
        paths = write_together(out, writers, private=True)
    for path in paths:
        log.info(f"Wrote {path}")
    return paths


def _has_given_phase(run: Run) -> bool:
    """A phase that was only guessed would put some alleles on the wrong ancestry."""
    return bool(run.calls and run.calls.phased and not (run.snps and run.snps.phased))


def _inputs(run: Run, out: FilePath, genotypes: GenotypeSource | None) -> list[Path]:
    """The genotypes, and the run's inputs if they lie here: a .lanc's companions have everyday names."""
    paths = [] if genotypes is None or isinstance(genotypes, Study) else as_paths(genotypes)
    paths += [
        Path(out).parent / name for key in ("genotypes", "ref") for name in run.provenance.inputs.get(key, ())
    ]
    return [each for path in paths for each in (path, *companions(path))]


def _haplotype_writers(
    run: Run, formats: list[str], genotypes: GenotypeSource | None, without_phase: bool, out: FilePath
) -> Writers:
    phased, at_snps = (
        bool(run.calls and run.calls.phased),
        [name for name in formats if name in ("flare", "lanc", "tractor")],
    )
    if not phased and (at_snps or (formats and genotypes is not None)):
        cause = f"{NO_PHASE}, so they cannot be paired with alleles. Infer from phased references, with "
        raise InputError([cause, Setting("evidence", "haplotypes"), "."], "format")
    if not phased and "msp" in formats and not without_phase:
        remedy: list[str | Setting] = ["Choose tsv or bed, or ask for ", Setting("without_phase", True), "."]
        raise InputError(
            [f"{NO_PHASE}, and the columns of msp promise haplotypes. ", *remedy], "without_phase"
        )
    sites = find_sites(run, genotypes) if formats and phased else None
    column = "haplotype" if phased or without_phase else "unphased_copy"
    writers: Writers = {(".tracts.bed",): partial(write_bed, run, column)} if "bed" in formats else {}
    if "msp" in formats:
        writers[(".msp.tsv",)] = partial(write_msp, run, sites)
    if writers and sites and sites.phased_here:
        writers[(".phased.vcf.gz",)] = partial(write_vcf, run, sites, with_calls=False)
    if not at_snps:
        return writers
    needs_alleles = "tractor" in formats or ("lanc" in formats and Path(f"{out}.pgen").exists())
    if sites is None or (needs_alleles and not sites.alleles):
        cause = "This run keeps no genotypes to write. Give the phased "
        raise InputError([cause, Setting("genotypes"), " that its calls were made on."], "genotypes")
    if not sites.alleles:
        log.warning(
            "No alleles are written, only calls. Tractor and admix-kit need the phased genotypes: give them."
        )
    if "flare" in formats:
        writers[(".anc.vcf.gz",)] = partial(write_vcf, run, sites)
    if "tractor" in formats:
        log.info(f"Tractor's ancestries, from anc0, are {', '.join(run.ancestries)}.")
        writers[tractor_endings(run)] = partial(write_tractor, run, sites)
    if "lanc" in formats:
        log.info(f"The codes of the .lanc file, from 0, are {', '.join(run.ancestries)}.")
        writers[(".lanc", ".pvar", ".psam", *[".pgen"] * bool(sites.alleles))] = partial(
            write_lanc, run, sites
        )
    return writers


def _writers(run: Run, name: str, ancestry: str | None, genotypes: GenotypeSource | None) -> Writers:
    match name:
        case "tsv":
            dosages: Writers = {
                (f".dosage.{word}.tsv.gz",): partial(write_dosages, run, index)
                for index, word in enumerate(file_words(run.ancestries))
            }
            return {(".global.tsv",): partial(write_table, global_table(run)), **dosages}
        case "q":
            log.info(f"The columns of the .Q file are {', '.join(run.ancestries)}.")
            return {(".Q", ".Q.ids"): partial(_write_q, run)}
        case "frequencies":
            from admixlab.variants.frequencies import write_frequencies

            variants, names = _variants(run, genotypes), Naming.of(run).chromosomes
            return {(".frequencies.tsv.gz",): partial(write_frequencies, variants, names)}
        case "tractor":
            from admixlab.variants.tractor import write_expected_tractor

            log.info(f"Tractor's ancestries, from anc0, are {', '.join(run.ancestries)}.")
            return {tractor_endings(run): partial(write_expected_tractor, _variants(run, genotypes))}
        case "kinship":
            from admixlab.io.export.kinship import write_relatives

            return {(".kin0", ".sparse.grm.sp", ".sparse.grm.id"): partial(write_relatives, run)}
        case "grm":
            from admixlab.core.ancestry_kinship import ancestry_kinship
            from admixlab.io.export.kinship import write_grm

            kinship = ancestry_kinship(run, ancestry)
            log.info(f"The kinship counts {run.ancestries[kinship.ancestry]} at {len(kinship.loci):,} loci.")
            return {(".grm.bin", ".grm.N.bin", ".grm.id", ".grm.qcovar"): partial(write_grm, kinship)}
    raise InputError(f"There is no format {name!r}. Choose from: {', '.join(EXPORT_FORMATS)}.", "format")


def _variants(run: Run, genotypes: GenotypeSource | None) -> "Variants":
    """Those of `genotypes`, or else the SNPs that the run phased."""
    from admixlab.variants.opening import open_variants

    if genotypes is not None:
        variants = open_variants(run, genotypes)
    elif run.snps and run.snps.phased:
        markers = run.snps.markers.reset_index(drop=True)
        variants = open_variants(run, GenotypeFile(Path(), run.cohort, markers, run.snps.phased))
    else:
        cause = "This run keeps no genotypes to write. Give the cohort's "
        raise InputError([cause, Setting("genotypes"), "."], "genotypes")
    for reason, count in variants.left_out.items():
        log.info(f"Left out {count:,} variants: {reason}.")
    for note in variants.notes:
        log.info(note)
    if not len(variants):
        raise InputError("The genotypes have no variant where the run has ancestry. Check them.", "genotypes")
    return variants


def _write_q(run: Run, proportions: Path, ids: Path) -> None:
    naming = Naming.of(run)
    np.savetxt(proportions, run.shares.to_numpy()[naming.people], fmt="%.6f")
    write_table(naming.ids.to_frame(), ids, header=False)

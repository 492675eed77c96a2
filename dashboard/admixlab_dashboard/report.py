"""One self-contained HTML file: figures, tables, notes, methods, settings, versions and citations."""

import logging
import platform
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

import admixlab as al
from admixlab.ancestry.diagnostics import diagnose
from admixlab.core.genome import chromosome_slices
from admixlab.core.settings.figures import PaperSettings
from admixlab.runtime import progress
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath, replacing
from admixlab.runtime.wording import shareable
from admixlab_dashboard.formatting import as_text, bare_names, keys_in_words, message_of
from admixlab_dashboard.paper import methods, of_variants
from admixlab_dashboard.paper.citations import cited_in
from admixlab_dashboard.paper.registry import FIGURES
from admixlab_dashboard.paper.sheet import Sheet
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots import (
    cohort,
    credible_sets,
    forest,
    heritability,
    locus,
    person,
    sampler,
    scan,
    study,
    variants,
)
from admixlab_dashboard.plots.figure import DRAWING, Listing, title_and_help

PACKAGES = ["admixlab", "numpy", "scipy", "pandas", "xarray", "numba", "matplotlib"]
Block = dict[str, Any]  # a piece of a section, as report.html reads it
Blocks = Iterator[Block]


def write_report(subjects: Sequence[Subject], path: FilePath, label: str, command: str) -> None:
    """A run, with the analyses of each subject's trait."""
    first = subjects[0]
    of_run = {"Data": _data, "Sampler": _sampler, "Ancestry": _ancestry}
    of_traits = {"Scan": _scan, "Fine-mapping": _finemap, "Association": _gwas, "Heritability": _heritability}
    makers = [(title, maker, first) for title, maker in of_run.items()]
    for each in subjects:
        trait = f": {each.scan_trait}" if len(subjects) > 1 else ""
        makers += [(title + trait, maker, each) for title, maker in of_traits.items()]
    makers.append(("Other cohorts", _combined, first))
    sections = {}
    for done, (title, maker, subject) in enumerate(makers):
        progress.report("Writing the report", done, len(makers))
        sections[title] = list(_or_reason(title, maker, subject))
    progress.report("Writing the report", len(makers), len(makers))
    paragraphs = [block["methods"] for blocks in sections.values() for block in blocks if "methods" in block]
    page = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    ).render(
        label=label,
        sections={title: blocks for title, blocks in sections.items() if blocks},
        methods=paragraphs,
        papers=cited_in(" ".join(paragraphs)),
        settings=_settings(subjects),
        command=command,
        versions={"Python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    )
    with replacing(path) as (draft,):
        draft.write_text(page, encoding="utf-8")


def _settings(subjects: Sequence[Subject]) -> dict[str, str]:
    """One that differs between traits, such as a prevalence, is given for each."""
    values: dict[str, dict[str | None, str]] = {}
    for subject in subjects:
        for name, value in subject.choices().items():
            values.setdefault(name, {})[subject.scan_trait] = value
    return {
        name: "; ".join(f"{value} ({trait})" for trait, value in each.items())
        if len(set(each.values())) > 1
        else next(iter(each.values()))
        for name, each in values.items()
    }


def _or_reason(title: str, maker: Callable[[Subject], Blocks], of: Subject) -> Blocks:
    """An analysis that does not apply, such as heritability in cases alone, says why."""
    try:
        yield from maker(of)
    except InputError as error:
        if of.is_to_blame(error):
            raise
        logging.getLogger("admixlab").info(f"{title} could not be done. The report says why.")
        yield {"text": f"This could not be done. {message_of(error)}"}


def _shown(function: Callable[..., Any], *arguments: Any, column: str = "double") -> Block:
    """What a function of plots/ makes of its arguments."""
    title, help_line = title_and_help(function)
    with DRAWING:
        content = function(*arguments)
    # What a click does in the dashboard means nothing here.
    block = {"title": title, "help": re.split(r" Click ", help_line)[0], "caption": content.caption}
    if isinstance(content, Listing):
        return block | {"table": as_text(content.shown), "column": column}
    return block | {"figure": Sheet(content, PaperSettings(column=column))._repr_svg_(), "column": column}


def _figures(of: Subject, *names: str) -> Blocks:
    """Those that apply."""
    for name in names:
        call: partial[Any] | None = None
        with suppress(InputError):
            call = FIGURES[name].call(of)
        if call:
            yield _shown(call.func, *call.args, column=FIGURES[name].column)


def _notes(notes: Iterable[str]) -> Block:
    return {"notes": [keys_in_words(bare_names(note)) for note in shareable(notes)]}


def _methods(sentences: Iterable[str]) -> Block:
    return {"methods": " ".join(sentences)}


def _data(of: Subject) -> Blocks:
    run = of.run
    proportions = [(name, f"{mean:.1%}", "mean proportion") for name, mean in run.shares.mean().items()]
    chromosomes = len(chromosome_slices(run.local.loci))
    people = "People", f"{len(run.people):,}", f"{chromosomes} chromosome{'s' * (chromosomes > 1)}"
    yield {"facts": [people, *proportions]} | _methods(methods.of_ancestry(run))
    if run.summary:
        yield _shown(study.what_was_read, run) | {"caption": ""}
    yield _notes(run.notes)


def _sampler(of: Subject) -> Blocks:
    run = of.run
    if run.inference and run.trace is not None and run.posterior is not None:
        yield {"text": run.inference.convergence.verdict}
        traces, burn_in = sampler.series(run.trace), int(run.trace.attrs["burn_in"])
        for label in ("Log-likelihood", f"Mean proportion, {of.ancestry}", "Mean generations"):
            yield _shown(sampler.trace, traces[label], label, burn_in, column="single") | {"title": label}
        yield _shown(sampler.diagnostics_table, diagnose(run.posterior), column="single")


def _ancestry(of: Subject) -> Blocks:
    yield from _figures(of, "proportions", "generations", "dates", "sex-bias")
    if of.run.sex_bias is not None:
        yield _shown(cohort.sex_bias, of.run)
    yield from _figures(of, "tracks")
    for each in of.people[:2]:
        yield _shown(person.karyogram, of.run, each, of.shown.painting, of.shown.unit, column="single")
    yield from _figures(of, "mean-ancestry", "information")


def _scan(of: Subject) -> Blocks:
    if not of.has("scan"):
        return
    result = of.scan
    yield {"facts": scan.scan_facts(result)} | _notes(result.notes)
    yield _methods(methods.of_scan(result, of.adjusted_for(al.Scan)))
    for figure in scan.along_genome(result):
        yield _shown(figure, result, of.colour, of.trait_truth)
    yield _shown(scan.peak_table, result)
    yield from _figures(of, "scan-region", "scan-qq")


def _finemap(of: Subject) -> Blocks:
    if not of.has("finemap"):
        return
    found = of.finemap
    if found.regions.empty:
        yield {"text": "The scan has no peak to fine-map."}
        return
    yield _notes(found.notes) | _methods(methods.of_finemap(found, of.adjusted_for(al.FineMap)))
    for region in found.regions.itertuples():
        regional = of_variants.regional(of, region.region)
        yield {"text": region.verdict, "facts": locus.finemap_facts(found, region.region)}
        yield _shown(regional.func, *regional.args)
        if (lead := locus.focus(found, region.region)) is not None:
            for figure in (credible_sets.variant_frequencies, credible_sets.variant_effects):
                yield _shown(figure, found, lead, column="single")
    if len(found.credible_sets):
        yield _shown(credible_sets.set_table, found)


def _gwas(of: Subject) -> Blocks:
    if not of.has("gwas"):
        return
    drawn = of_variants.thinned(of)
    yield {"facts": variants.gwas_facts(drawn)} | _notes(of.gwas.notes)
    yield _methods(methods.of_gwas(of.gwas, of.adjusted_for(al.Gwas)))
    yield _shown(variants.manhattan, drawn)
    yield _shown(variants.hit_table, drawn)
    yield _shown(variants.variant_qq, drawn, column="single")
    yield _shown(variants.untested_table, of.gwas, column="single")


def _heritability(of: Subject) -> Blocks:
    if not of.has("heritability"):
        return
    result = of.heritability
    yield {"facts": heritability.heritability_facts(result)} | _notes(result.notes)
    yield _methods(methods.of_heritability(result))
    if not result.too_small:
        yield from _figures(of, "h2", "sensitivity", "haseman-elston")
        yield _shown(forest.forest, forest.forest_rows(result, of.every_trait))
    if len(result.regions):
        yield _shown(heritability.region_table, result)


def _combined(of: Subject) -> Blocks:
    if meta := of.combined_scan:
        yield _shown(scan.combined, meta, of.scan, of.colour)
        yield _shown(scan.combined_peaks, meta)
        yield _notes(meta.notes) | _methods(methods.of_scan(meta, ["[each cohort's covariates]"]))
    if estimates := of.combined_heritability:
        yield _shown(forest.forest, forest.forest_rows(None, meta=estimates))
        yield _notes(forest.cohort_notes(estimates)) | _methods([methods.POOLED_HERITABILITY])

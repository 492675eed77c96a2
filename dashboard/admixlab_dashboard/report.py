"""One self-contained HTML file: figures, tables, settings, versions and citations."""

import platform
import re
from collections.abc import Callable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jinja2

from admixlab.core.settings.figures import PaperSettings
from admixlab.runtime import progress
from admixlab.runtime.errors import InputError
from admixlab.runtime.outputs import FilePath, replacing
from admixlab.runtime.wording import shareable
from admixlab_dashboard.formatting import as_text, bare_names, message_of, setting_text
from admixlab_dashboard.plots import cohort, heritability, person, sampler, scan, study
from admixlab_dashboard.plots.figure import DRAWING, Figure, Listing, title_and_help
from admixlab_dashboard.state import recipe
from admixlab_dashboard.state.summaries import chosen_locus
from admixlab_dashboard.state.workbench import Workbench

PACKAGES = ["admixlab", "numpy", "scipy", "pandas", "xarray", "numba", "holoviews", "bokeh"]
# A part of a section: a paragraph, a list of facts, or a plot or table function with its arguments.
Part = str | list[tuple[str, str, str]] | tuple[Any, ...]


def write_report(bench: Workbench, path: FilePath) -> None:
    """The workbench's run, with a scan and heritability if it has a trait."""
    assert bench.data is not None
    makers = {
        "Data": _data,
        "Sampler": _sampler,
        "Ancestry": _ancestry,
        "Scan": _scan,
        "Heritability": _heritability,
    }
    sections = {}
    for done, (title, maker) in enumerate(makers.items()):
        progress.report("Writing the report", done, len(makers))
        sections[title] = [_block(part) for part in _or_reason(maker, bench) if part]
    progress.report("Writing the report", len(makers), len(makers))
    settings = {name: setting_text(value) for name, value in bench.choices().items()}
    if bench.trait_name("scan_trait") is None:
        settings = {name: value for name, value in settings.items() if ":" not in name}
    page = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True
    ).render(
        label=bench.data.label,
        sections={title: blocks for title, blocks in sections.items() if blocks},
        settings=settings,
        command=recipe.as_command(bench, with_ids=False),
        versions={"Python": platform.python_version()} | {name: version(name) for name in PACKAGES},
    )
    with replacing(path) as (draft,):
        draft.write_text(page, encoding="utf-8")


def _or_reason(maker: Callable[[Any], Iterator[Part]], bench: Workbench) -> Iterator[Part]:
    """An analysis that does not apply, such as heritability in cases alone, says why."""
    try:
        yield from maker(bench)
    except InputError as error:
        yield f"This could not be done. {message_of(error)}"


def _block(part: Part) -> dict[str, Any]:
    if not isinstance(part, tuple):
        return {"text" if isinstance(part, str) else "facts": part}
    function, *arguments = part
    title, help_line = title_and_help(function)
    with DRAWING:
        content: Figure | Listing = function(*arguments)
        # What a click does in the dashboard means nothing here.
        block = {"title": title, "help": re.split(r" Click ", help_line)[0], "caption": content.caption}
        if isinstance(content, Listing):
            return block | {"table": as_text(content.shown)}
        from admixlab_dashboard.paper.sheet import Sheet

        return block | {"figure": Sheet(content, PaperSettings())._repr_svg_()}


def _data(bench: Any) -> Iterator[Part]:
    run = bench.run
    proportions = [
        (name, f"{proportion:.1%}", "mean proportion") for name, proportion in run.shares.mean().items()
    ]
    yield [("People", f"{len(run.people):,}", f"{len(bench.chromosomes)} chromosomes"), *proportions]
    if run.summary or run.notes:
        yield study.what_was_read, run


def _sampler(bench: Any) -> Iterator[Part]:
    trace = bench.run.trace
    if trace is not None:
        table = bench.results["convergence"].get().table
        yield bench.run.inference.convergence.verdict
        traces = sampler.series(trace)
        for label in ("Log-likelihood", f"Mean proportion, {bench.ancestry_name}", "Mean generations"):
            yield sampler.trace, traces[label], label, int(trace.attrs["burn_in"])
        yield sampler.diagnostics_table, table


def _ancestry(bench: Any) -> Iterator[Part]:
    run, ancestry, people = bench.run, bench.ancestry_name, bench.shown_people
    yield cohort.proportion_bars, run, ancestry
    if run.people["generations"].notna().any():
        yield cohort.proportions_and_generations, run, ancestry
    if run.sex_bias is not None:
        yield cohort.sex_bias, run
    yield person.tracks, run, people, bench.shown_chromosome, ancestry, bench.truth
    yield person.karyogram, run, people[0]
    profile = bench.results["profile"].get()
    yield cohort.mean_ancestry, run, profile
    yield cohort.information, profile


def _scan(bench: Any) -> Iterator[Part]:
    result = bench.scan
    if result is None:
        return
    colour = scan.colour_of(result, bench.run.ancestries)
    yield scan.scan_facts(result)
    for figure in scan.along_genome(result):
        yield figure, result, colour, bench.trait_truth
    yield scan.peak_table, result
    yield scan.region, result, *chosen_locus(bench, result), colour, bench.trait_truth
    if scan.has(result, "p"):
        yield scan.qq, result, colour
    yield bare_names("\n".join(shareable(result.notes)))


def _heritability(bench: Any) -> Iterator[Part]:
    result = bench.heritability
    if result is None:
        return
    yield heritability.heritability_facts(result)
    if result.too_small:
        yield bare_names("\n".join(shareable(result.notes)))
        return
    truth = bench.trait_truth if result.trait != "status" else None
    yield heritability.chromosomes_by_length, result, truth
    yield heritability.sensitivity, result, truth
    yield heritability.haseman_elston, bench.results["pairs"].get(), result.h2_local
    yield bare_names("\n".join(shareable(result.notes)))

"""`al.plot`: any figure of the dashboard, for a paper."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import matplotlib.figure
import pandas as pd

from admixlab.core.run import Run
from admixlab.core.settings.figures import FigureSettings, PaperSettings
from admixlab.runtime.errors import InputError, Setting
from admixlab.runtime.keywords import takes
from admixlab.runtime.outputs import FilePath, check_writable, replacing
from admixlab.runtime.parallel import workers
from admixlab_dashboard.paper.options import FILES, OF_FIGURES
from admixlab_dashboard.paper.registry import entry_of
from admixlab_dashboard.paper.sheet import METADATA, Sheet
from admixlab_dashboard.paper.subject import Subject
from admixlab_dashboard.plots.figure import DRAWING


@takes(FigureSettings, PaperSettings)
def plot(
    figure: str,
    run: Run | FilePath | None = None,
    pheno: FilePath | pd.DataFrame | pd.Series | None = None,
    covar: FilePath | pd.DataFrame | None = None,
    *,
    out: FilePath | None = None,
    person: str | Sequence[str] | None = None,
    trait: str | None = None,
    covar_names: Sequence[str] | None = None,
    results: Any = None,
    threads: int | None = None,
    scheduler: Any = None,
    **options: Any,
) -> matplotlib.figure.Figure:
    """Draw any figure of the dashboard at a journal's size, with no browser.

    Any other keyword of `scan`, `heritability`, `gwas`, `finemap`, `read_traits` or `power`, such as
    `ancestry`, `genotypes` or `fstc`, goes to the analysis that the figure shows.

    Parameters
    ----------
    figure : str
        Such as karyogram, tracks, scan, region or h2. docs/figures.md lists them all.
    run : Run or path, optional
        Figures of `results`, and of power, need none.
    pheno, covar : path, pandas.DataFrame or pandas.Series, optional
        Traits (default: the status in the run), and covariates, by id.
    out : path, optional
        A .svg, .png or .pdf file to write. Text in an SVG or a PDF stays text.
    person : str or list of str, optional
        Whose karyogram or tracks to draw (default: the first in the run).
    trait : str, optional
        The column of `pheno`, if it has several.
    covar_names : list of str, optional
        The columns of `covar` (default: all).
    results : result, path or list of them, optional
        Finished analyses to draw, in place of computing them; or a simulation's `truth` to overlay.

    Returns
    -------
    matplotlib.figure.Figure
        To show in a notebook, or to change and then `savefig`.

    Raises
    ------
    InputError
        If there is no such figure, person or chromosome, or the figure does not apply to these data.

    Examples
    --------
    >>> import admixlab as al
    >>> run = al.simulate(people=5, markers=100).true_run()
    >>> drawn = al.plot("karyogram", run, person=run.people.index[2], unit="Mb")   # or out="karyogram.svg"
    >>> drawn.axes[0].get_xlabel(), round(drawn.get_figwidth() * 25.4)
    ('Position (Mb)', 89)
    """
    entry, kind = entry_of(figure), Path(out or "").suffix.lower().removeprefix(".")
    for name in set(options).difference(FILES, *(group.names() for group in OF_FIGURES.values())):
        raise InputError(["No figure or analysis has a setting ", Setting(name), "."], name)
    if out is not None:
        if kind not in METADATA:
            raise InputError(f"Cannot tell the format of {out}. End its name in .svg, .png or .pdf.", "out")
        check_writable(out)
    choices = {"person": person, "trait": trait, "covar_names": covar_names, "results": results}
    subject = Subject(run, pheno, covar, **choices, **options)
    paper = PaperSettings(**subject.settings(PaperSettings))
    paper.column = entry.column if paper.column == "auto" else paper.column
    with workers(threads=threads, scheduler=scheduler):
        described = entry.call(subject)
    with DRAWING:
        content = described()
    sheet = Sheet(content, paper)
    results = [*subject.analyses.values(), subject.combined_heritability]
    notes = dict.fromkeys([*(note for result in results if result for note in result.notes), content.caption])
    for note in filter(None, notes):
        logging.getLogger("admixlab").info(note)
    if out is not None:
        with replacing(out) as (draft,):
            draft.write_bytes(sheet.content(kind))
    return sheet

"""PREFIX.infer.json: what a pipeline needs to know of a run, without opening it."""

from pathlib import Path
from typing import Any

import pandas as pd

from admixlab.core.model import short_name
from admixlab.core.run import Run
from admixlab.runtime.outputs import FilePath

ENDING, REFERENCES = ".infer.json", ".references.tsv"


def summary_prefix(run_path: FilePath) -> str:
    """`cohort` for `cohort.nc`. Other endings stay, so that `cohort.1` and `cohort.2` share no file."""
    path = Path(run_path)
    return str(path.with_suffix("") if path.suffix.lower() in (".nc", ".run") else path)


def reference_tables(report: pd.DataFrame | None) -> dict[str, pd.DataFrame]:
    """PREFIX.references.tsv, if there is anything to report."""
    if report is None or report.empty:
        return {}
    return {REFERENCES: report.reset_index(drop=report.index.name is None)}


def run_summary(run: Run) -> dict[str, Any]:
    convergence = run.inference.convergence if run.inference else None
    return {
        "people": len(run.cohort),
        "counts": run.summary,
        "ancestries": list(run.ancestries),
        "shares": run.shares.mean().to_dict(),
        "generations": run.mean_generations._asdict(),
        "sex_bias": None if run.sex_bias is None else run.sex_bias.to_dict("index"),
        "model": short_name(run.provenance.fingerprints) if run.provenance.fingerprints else None,
        "evidence": run.details.get("evidence"),
        "expected_r2": run.details.get("expected_r2"),
        "converged": convergence and convergence.converged,
        "convergence": convergence and convergence.verdict,
        "settings": run.settings,
        "notes": list(run.notes),
    }

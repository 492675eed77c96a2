"""The run file: netCDF, with a group for each part of a Run. docs/architecture.md describes the format."""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from admixlab.core.evidence import Evidence, MarkerEvidence, WindowEvidence
from admixlab.core.local_ancestry import LocalAncestry
from admixlab.core.run import Run
from admixlab.io.writing import json_text
from admixlab.runtime.arrays import Array
from admixlab.runtime.errors import InputError
from admixlab.runtime.netcdf import Groups, reading, write_groups
from admixlab.runtime.outputs import FilePath
from admixlab.runtime.two_bits import pack_codes, unpack_codes

FORMAT = 1
LARGEST_IN_MEMORY = 2**28  # bytes of local ancestry; more than this stays on disk
DATASETS = ("held_out", "posterior", "trace", "frequencies", "sampler_state")


def save_run(run: Run, path: FilePath) -> None:
    about = {name: getattr(run, name) for name in ("ancestries", "settings", "summary", "notes", "details")}
    by_person = ["person", "ancestry"]
    sample = run.reference_sample
    groups = {
        "about": xr.Dataset({"json": ("byte", np.frombuffer(json_text(about).encode(), np.uint8))}),
        "people": _dataset(run.people.rename_axis("id").reset_index()),
        "global": xr.Dataset({"share": (by_person, run.shares), "share_sd": (by_person, run.shares_sd)}),
        "loci": _dataset(run.local.loci),
        "local": xr.Dataset({"codes": run.local.codes}),
        "ploidy": xr.Dataset({"x": ("person", run.local.x_ploidy)}),
        "references": None
        if sample is None
        else xr.Dataset({"counts": (["marker", "ancestry", "allele"], sample)}),
        "tracts": None if run.tracts is None else _dataset(run.tracts),
        "evidence_loci": _dataset(run.evidence.loci) if run.evidence else None,
        "evidence": _evidence_dataset(run.evidence) if run.evidence else None,
    }
    write_groups(path, groups | {name: getattr(run, name) for name in DATASETS}, {"format_version": FORMAT})


def open_run(path: FilePath) -> Run:
    """Open a saved run. Nothing in the file is executed."""
    with reading(path, "run file") as file:
        if (version := int(file.attrs["format_version"])) > FORMAT:
            raise InputError(
                f"{path} comes from a newer admixlab (run format {version}; this one reads up to {FORMAT}). "
                "Upgrade admixlab to open it.",
                "run",
            )
        about = json.loads(file["about"]["json"].to_numpy().tobytes())
        people, shares, ploidy = (
            _table(file["people"]).set_index("id"),
            file["global"],
            file["ploidy"]["x"].to_numpy(),
        )
        local = LocalAncestry(
            _table(file["loci"]), file.on_demand("local", "codes", LARGEST_IN_MEMORY), ploidy
        )
        references, tracts = file.get("references"), file.get("tracts")
        return Run(
            people=people,
            shares=pd.DataFrame(shares["share"].to_numpy(), people.index, about["ancestries"]),
            shares_sd=pd.DataFrame(shares["share_sd"].to_numpy(), people.index, about["ancestries"]),
            local=local,
            reference_sample=None if references is None else references["counts"].to_numpy(),
            evidence=_read_evidence(file, ploidy),
            tracts=None if tracts is None else _table(tracts),
            settings=about["settings"],
            summary=about["summary"],
            notes=tuple(about["notes"]),
            details=about["details"],
            **{name: file.get(name) for name in DATASETS},
        )


def _dataset(table: pd.DataFrame) -> xr.Dataset:
    """Columns are numbered, since their names can hold users' text, which netCDF restricts."""
    columns: dict[str, Any] = {"names": ("column", np.array(table.columns, object))}
    for index, (_, column) in enumerate(table.items()):
        if isinstance(column.dtype, pd.CategoricalDtype):
            columns[f"categories_{index}"] = (f"category_{index}", column.cat.categories.to_numpy(object))
            column = column.cat.codes
        is_text = not pd.api.types.is_numeric_dtype(column)
        columns[f"column_{index}"] = (
            "row",
            column.to_numpy(object, na_value="") if is_text else column.to_numpy(),
        )
    return xr.Dataset(columns)


def _table(dataset: xr.Dataset) -> pd.DataFrame:
    def column(index: int) -> Any:
        values, categories = dataset[f"column_{index}"].to_numpy(), dataset.get(f"categories_{index}")
        return values if categories is None else pd.Categorical.from_codes(values, categories.to_numpy())

    columns = {name: column(index) for index, name in enumerate(dataset["names"].to_numpy())}
    return pd.DataFrame(columns, copy=False)


def _evidence_dataset(evidence: Evidence) -> xr.Dataset:
    if isinstance(evidence, WindowEvidence):
        return xr.Dataset({"codes": (["window", "pair", "person"], evidence.codes)})
    packed = pack_codes(evidence.genotypes)
    counts = (["marker", "ancestry", "allele"], evidence.reference_counts)
    return xr.Dataset({"genotypes": (["marker", "four_people"], packed), "reference_counts": counts})


def _read_evidence(file: Groups, ploidy: Array) -> Evidence | None:
    if (stored := file.get("evidence")) is None:
        return None
    loci = _table(file["evidence_loci"])
    if "codes" in stored:
        return WindowEvidence(loci, stored["codes"].to_numpy(), ploidy)
    genotypes = unpack_codes(stored["genotypes"].to_numpy(), len(ploidy))
    return MarkerEvidence(loci, genotypes, stored["reference_counts"].to_numpy(), ploidy)

"""`al.open_result`: any saved result."""

from admixlab.checks.result import CHECK_ENDING, Check, open_check
from admixlab.design.trials import POWER_ENDING, Trials, open_trials
from admixlab.fine_mapping.result import FineMap, open_finemap
from admixlab.io.result_files import refusing_damage
from admixlab.meta_analysis.opening import Result, open_estimates
from admixlab.runtime.outputs import FilePath
from admixlab.variants.scores import PolygenicScore, open_score


def open_result(path: FilePath) -> Result | Check | Trials | FineMap | PolygenicScore:
    """Reopen a result that `save` or a command wrote.

    Parameters
    ----------
    path : path
        PREFIX.scan.json (or .scan.tsv), .h2.json, .meta.json, .check.json, .power.json, .gwas.json,
        .finemap.json or .score.json. Its tables lie beside it.

    Returns
    -------
    Scan | Heritability | Heritabilities | Meta | Check | Trials | Gwas | FineMap | PolygenicScore
        With its notes. Tables have the 8 digits that were saved. A scan holds no people, so what needs
        the run (`Scan.with_risks`, `Scan.drivers`) is refused.

    Raises
    ------
    InputError
        If the file is no result, or is damaged.

    Examples
    --------
    >>> import tempfile
    >>> import pandas as pd
    >>> import admixlab as al
    >>> combined = al.meta(pd.DataFrame({"cohort": ["a", "b"], "h2": [0.5, 0.7], "h2_se": [0.1, 0.1]}))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     al.open_result(combined.save(f"{folder}/height")[0])
    trait, h2: 0.600 (s.e. 0.071) from 2 cohorts; heterogeneity p 0.16
    """
    with refusing_damage(path):
        if str(path).endswith(CHECK_ENDING):
            return open_check(str(path).removesuffix(CHECK_ENDING))
        if str(path).endswith(POWER_ENDING):
            return open_trials(str(path).removesuffix(POWER_ENDING))
        stem = str(path).removesuffix(".json").removesuffix(".tsv")
        if stem.endswith(".finemap"):
            return open_finemap(stem.removesuffix(".finemap"))
        if stem.endswith(".score"):
            return open_score(stem.removesuffix(".score"))
    return open_estimates(path)

"""Savings that only a command with a process of its own may make. They are a third of its start-up."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

OBJECTS_BETWEEN_COLLECTIONS = 50_000


@contextmanager
def lean_process(cluster: bool) -> Iterator[None]:
    # Imports make objects by the hundred thousand, which the collector would search again and again.
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    # BLAS is held to one thread anyway, and the others would spin as it loads.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if not cluster and "xarray" not in sys.modules:  # once imported, it remembers that dask is there
        sys.modules.setdefault("dask", None)  # type: ignore[arg-type]  # or xarray imports all of dask.array
    try:
        yield
    finally:
        gc.freeze()

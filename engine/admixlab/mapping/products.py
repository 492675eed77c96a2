"""One pass over blocks of people gives every sum that regression on local ancestry needs."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from admixlab.core.genome import chromosome_slices
from admixlab.mapping.excess import Excess
from admixlab.mapping.null_model import Block, NullModel
from admixlab.runtime import parallel
from admixlab.runtime.arrays import Floats, Integers

FEWEST_SEGMENTS, MOST_SEGMENTS, PEOPLE_PER_SEGMENT = 400, 1200, 10


@dataclass(frozen=True)
class Products:
    """Sums over people of whitened values, with the covariates projected out.

    K ancestries add up to a constant, so they are held as K - 1 contrasts. The polygenic background is
    local ancestry summed over short segments, which begin at the loci `starts`.

    scores: [trait, contrast, locus]. information: [contrast, contrast, locus].
    background: [segment and contrast, contrast, locus]. raw: [locus], the trace before projection.
    """

    scores: Floats
    information: Floats
    background: Floats
    raw: Floats
    starts: Integers

    def by_segment(self, values: Floats) -> Floats:
        return _by_segment(values, self.starts)


def contrasts(ancestries: int) -> Floats:
    """[ancestry, contrast], orthonormal: an ancestry's excess is its row times the contrasts."""
    return scipy.linalg.helmert(ancestries).T


def read_contrasts(excess: Excess, people: Integers, loci: slice | Integers) -> Floats:
    """float32 [person, contrast, locus]."""
    weights = contrasts(len(excess.run.ancestries))
    # The last ancestry's excess is minus the sum of the others', so it need not be read.
    loadings = (weights[:-1] - weights[-1]).astype(np.float32)
    values = excess.at(0, people, loci)[:, None] * loadings[0, :, None]
    for ancestry in range(1, len(loadings)):
        values += excess.at(ancestry, people, loci)[:, None] * loadings[ancestry, :, None]
    return values


def accumulate(excess: Excess, models: list[NullModel], loci: slice, polygenic: bool) -> Products:
    """`models` share their people and design."""
    model = models[0]
    starts = _segment_starts(excess, loci, len(model.people)) if polygenic else np.zeros(0, int)
    known = np.column_stack([model.basis, *(each.residual for each in models)]).astype(np.float32)

    def multiply(block: Block) -> tuple[Floats, Floats]:
        values = read_contrasts(excess, model.people[block.rows], loci)
        flat = block.whiten(values.reshape(len(values), -1))
        values = flat.reshape(values.shape)
        left = np.hstack([known[block.rows], _by_segment(values, starts)])
        return left.T @ flat, np.einsum("pal,pbl->abl", values, values)

    parts = parallel.imap(multiply, model.blocks, label="Regression", local=True)
    crossed, squares = (part.astype(float) for part in next(parts))
    for more_crossed, more_squares in parts:
        crossed += more_crossed
        squares += more_squares
    covariates, scores, background = np.split(
        crossed.reshape(-1, *squares.shape[1:]), [model.basis.shape[1], known.shape[1]]
    )
    background -= np.tensordot(_by_segment(covariates, starts).T, covariates, 1)
    information = squares - np.einsum("cal,cbl->abl", covariates, covariates)
    return Products(scores, information, background, np.einsum("aal->l", squares), starts)


def _segment_starts(excess: Excess, loci: slice, people: int) -> Integers:
    """Larger cohorts resolve finer detail of the background, so they get shorter segments."""
    grid = excess.run.grid.loci
    columns = len(grid) * (len(excess.run.ancestries) - 1)
    width = np.clip(columns / np.clip(people / PEOPLE_PER_SEGMENT, FEWEST_SEGMENTS, MOST_SEGMENTS), 2, 20)
    return np.concatenate(
        [
            np.linspace(rows.start, rows.stop, int(np.ceil((rows.stop - rows.start) / width)), False).astype(
                int
            )
            for rows in chromosome_slices(grid.iloc[loci]).values()
        ]
    )


def _by_segment(values: Floats, starts: Integers) -> Floats:
    """From [row, contrast, locus] to [row, segment and contrast], scaled so that every locus weighs alike."""
    scale = np.diff(starts, append=values.shape[-1]).astype(values.dtype) ** -0.5
    sums = np.add.reduceat(values, starts, axis=-1) * scale
    return sums.transpose(0, 2, 1).reshape(len(values), len(starts) * values.shape[1])

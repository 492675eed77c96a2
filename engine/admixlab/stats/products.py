"""One pass over blocks of people gives every sum that regression on a block of predictors needs.

A block has some loci, and each locus has one or more predictors, which may be tested jointly.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from admixlab.runtime import parallel
from admixlab.runtime.arrays import ALL, Floats, Integers, Selection
from admixlab.stats.glm import NullModel, RowBlock

# Given people and loci of the block, float32 [person, predictor, locus].
Read = Callable[[Integers, Selection], Floats]
NO_SEGMENTS = np.zeros(0, int)


@dataclass(frozen=True)
class Products:
    """Sums over people of whitened values, with the covariates projected out.

    The polygenic effect is that of the predictors summed over short segments, which begin at `starts`.

    scores: [trait, predictor, locus]. information: [predictor, predictor, locus].
    segments: [segment and predictor, predictor, locus]. raw: [locus], the trace before projection.
    """

    scores: Floats
    information: Floats
    segments: Floats
    raw: Floats
    starts: Integers

    def by_segment(self, values: Floats) -> Floats:
        return _by_segment(values, self.starts)


def accumulate(read: Read, models: list[NullModel], starts: Integers = NO_SEGMENTS) -> Products:
    """`models` share their people and design."""
    model = models[0]
    known = np.column_stack([model.basis, *(each.residual for each in models)]).astype(np.float32)

    def multiply(block: RowBlock) -> tuple[Floats, Floats]:
        values = read(model.people[block.rows], ALL)
        flat = block.whiten(values.reshape(len(values), -1))
        values = flat.reshape(values.shape)
        left = np.hstack([known[block.rows], _by_segment(values, starts)])
        return left.T @ flat, np.einsum("pal,pbl->abl", values, values)

    parts = parallel.imap(multiply, model.blocks, label="Regression", local=True)
    crossed, squares = (part.astype(float) for part in next(parts))
    for more_crossed, more_squares in parts:
        crossed += more_crossed
        squares += more_squares
    covariates, scores, segments = np.split(
        crossed.reshape(-1, *squares.shape[1:]), [model.basis.shape[1], known.shape[1]]
    )
    segments -= np.tensordot(_by_segment(covariates, starts).T, covariates, 1)
    information = squares - np.einsum("cal,cbl->abl", covariates, covariates)
    return Products(scores, information, segments, np.einsum("aal->l", squares), starts)


def _by_segment(values: Floats, starts: Integers) -> Floats:
    """From [row, predictor, locus] to [row, segment and predictor], scaled so that loci weigh alike."""
    scale = np.diff(starts, append=values.shape[-1]).astype(values.dtype) ** -0.5
    sums = np.add.reduceat(values, starts, axis=-1) * scale
    return sums.transpose(0, 2, 1).reshape(len(values), len(starts) * values.shape[1])

"""Finding people who are in a study twice, without comparing every pair."""

from functools import partial

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from admixlab.core.study import MISSING
from admixlab.runtime.arrays import Array, Floats, Integers
from admixlab.runtime.parallel import imap

MARKERS = 1024
ROUNDS, KEY_MARKERS = 96, 32
# Of the markers where either is heterozygous or the two differ. Siblings differ at about half.
MOST_DISCORDANCE, FEWEST_TELLING = 0.2, 40


def find_duplicates(genotypes: Array) -> pd.DataFrame:
    """Pairs `first` < `second` with their `discordance`, from genotypes [marker, person] at common markers.

    Each round sorts people by their genotypes at a few random markers and compares each with the next.
    Two copies of a person come out side by side unless a call that is missing or wrong parts them, so
    some round finds them. The cost grows with people, not with pairs.
    """
    commonest = np.argmax([np.count_nonzero(genotypes == value, axis=1) for value in range(3)], axis=0)
    filled = np.where(genotypes == MISSING, commonest[:, None].astype(np.int8), genotypes).astype(np.uint8)
    planes = [_bits(mask) for mask in (genotypes != MISSING, genotypes == 1, genotypes == 2)]
    rounds = imap(partial(_neighbours, filled, planes), range(ROUNDS), label="Finding duplicates", local=True)
    pairs = np.unique(np.concatenate(list(rounds), axis=1), axis=1)
    return pd.DataFrame({"first": pairs[0], "second": pairs[1], "discordance": _discordance(planes, *pairs)})


def best_copies(pairs: pd.DataFrame, missing: Floats) -> Integers:
    """For each person, the one with the least `missing` among all who are linked to them by `pairs`."""
    links = coo_array((np.ones(len(pairs)), (pairs["first"], pairs["second"])), shape=(len(missing),) * 2)
    groups = connected_components(links, directed=False)[1]
    order = np.argsort(missing, kind="stable")
    return order[np.unique(groups[order], return_index=True)[1]][groups]


def _bits(mask: Array) -> Array:
    """uint64 [person, word]."""
    padded = np.pad(mask, [(0, -len(mask) % 64), (0, 0)]).view(np.uint8).reshape(-1, 8, mask.shape[1])
    packed = np.bitwise_or.reduce([padded[:, bit] << bit for bit in range(8)])
    return np.ascontiguousarray(packed.T).view(np.uint64)


def _neighbours(filled: Array, planes: list[Array], seed: int) -> Integers:
    keys = np.zeros(filled.shape[1], np.uint64)
    for marker in np.random.default_rng(seed).permutation(len(filled))[:KEY_MARKERS]:
        keys <<= 2
        keys |= filled[marker]
    order = np.argsort(keys, kind="stable")
    pairs = np.sort([order[:-1], order[1:]], axis=0)
    # Most pairs already differ at a third of the first 64 markers.
    called, *values = (plane[:, 0][pairs] for plane in planes)
    differing = (values[0][0] ^ values[0][1] | values[1][0] ^ values[1][1]) & called[0] & called[1]
    pairs = pairs[:, np.bitwise_count(differing) <= 16]
    return pairs[:, _discordance(planes, *pairs) < MOST_DISCORDANCE]


def _discordance(planes: list[Array], first: Integers, second: Integers) -> Floats:
    called, one, two = planes
    both, heterozygous = called[first] & called[second], one[first]
    differing = (heterozygous ^ one[second] | two[first] ^ two[second]) & both
    telling = np.bitwise_count(differing | heterozygous & both).sum(axis=1)
    return np.where(
        telling >= FEWEST_TELLING, np.bitwise_count(differing).sum(axis=1) / telling.clip(min=1), 1
    )

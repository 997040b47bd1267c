"""The signs of arcs, read from their tables (Wellman 1990; weak influence is from Liu 2002)."""

from collections.abc import Collection

import numpy as np

from planner.arrays import Floats
from planner.inference.core.network import BayesianNetwork
from planner.inference.results import ArcSign, Sign

ROUNDING = 1e-12


def sign_of(can_rise: bool, can_fall: bool) -> Sign:
    if can_rise:
        return "ambiguous" if can_fall else "positive"
    return "negative" if can_fall else "none"


def cdfs_by_parent(table: Floats, axis: int) -> Floats:
    """A row for each state of one parent, holding the child's CDFs under all the other parents' states."""
    return np.moveaxis(table.cumsum(axis=-1), axis, 0).reshape(table.shape[axis], -1)


def strict_sign(cdfs: Floats) -> Sign:
    """Positive if raising the parent never raises the child's CDF."""
    changes = np.diff(cdfs, axis=0)
    return sign_of(bool((changes < -ROUNDING).any()), bool((changes > ROUNDING).any()))


def arc_sign(cdfs: Floats) -> tuple[ArcSign, list[int]]:
    """The sign and, if it is weak, the first state of each of the finest groups between which it holds."""
    if (sign := strict_sign(cdfs)) != "ambiguous":
        return sign, []
    if borders := _dominance_borders(cdfs):
        return "weak_positive", [0, *borders]
    if borders := _dominance_borders(-cdfs):
        return "weak_negative", [0, *borders]
    return sign, []


def _dominance_borders(cdfs: Floats) -> list[int]:
    """The states from which on every row lies below every row before."""
    lowest_before = np.minimum.accumulate(cdfs)[:-1]
    highest_after = np.maximum.accumulate(cdfs[::-1])[::-1][1:]
    return (np.flatnonzero((highest_after <= lowest_before + ROUNDING).all(axis=1)) + 1).tolist()


def path_sign(network: BayesianNetwork, cause: int, effect: int, observed: Collection[int]) -> Sign:
    """What the arcs' signs alone say: their products along the directed paths that no evidence blocks."""
    products = {cause: {1}}
    for number in network.order:
        if number == cause or number in observed:
            continue
        variable = network.variables[number]
        for axis, parent in enumerate(variable.parents):
            if parent in products:
                sign = strict_sign(cdfs_by_parent(variable.table, axis))
                factors = {"positive": [1], "negative": [-1], "none": [], "ambiguous": [1, -1]}[sign]
                products.setdefault(number, set()).update(a * b for a in products[parent] for b in factors)
    return sign_of(1 in products.get(effect, ()), -1 in products.get(effect, ()))

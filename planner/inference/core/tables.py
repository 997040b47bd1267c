"""Check the tables of any kind of model, and divide them safely."""

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.inference.definition import Linking, Table

SUM_TOLERANCE = 1e-6


def read_weights(rows: Table, height: int, width: int, where: str) -> Floats:
    if len(rows) != height:
        raise InvalidInputError(f"{where} has {len(rows)} rows, and must have {height}")
    for number, row in enumerate(rows):
        if len(row) != width:
            raise InvalidInputError(
                f"{where}: row {number} has {len(row)} entries, and must have {width}, one for each state"
            )
    weights = np.array(rows, float)
    if weights.min() < 0:
        raise InvalidInputError(f"{where}: row {weights.min(axis=1).argmin()} has a negative entry")
    if weights.max() > 1e300:
        raise InvalidInputError(f"{where}: row {weights.max(axis=1).argmax()} has an entry above 1e300")
    return weights


def read_table(rows: Table | None, height: int, width: int, where: str) -> Floats:
    """Rows that sum to 1 within the tolerance are made to do so exactly."""
    if rows is None:
        raise InvalidInputError(f"{where} is missing; give it, or learn the model from examples")
    table = read_weights(rows, height, width, where)
    sums = table.sum(axis=1, keepdims=True)
    worst = int(abs(sums - 1).argmax())
    if abs(sums[worst, 0] - 1) > SUM_TOLERANCE + 1e-12:
        raise InvalidInputError(f"{where}: row {worst} sums to {sums[worst, 0]:.9g}, and must sum to 1")
    return table / sums


def read_link(link: Linking, height: int, width: int, where: str) -> Floats:
    """Its table, or its potential scaled to a maximum of 1."""
    if link.potential is None:
        return read_table(link.table, height, width, f"{where}: table")
    if link.table is not None:
        raise InvalidInputError(f"{where}: give table or potential, not both")
    potential = read_weights(link.potential, height, width, f"{where}: potential")
    if not potential.any():
        raise InvalidInputError(f"{where}: potential is 0 everywhere, which allows no state")
    return potential / potential.max()


def ratio(numerator: Floats, denominator: Floats) -> Floats:
    """Division in which anything over 0 is 0, and so is what would overflow."""
    return numerator / np.where(denominator > 1e-300, denominator, np.inf)


def conditional(joint: Floats) -> Floats:
    """Scaled to sum to 1 along the last axis, or left at 0."""
    return ratio(joint, joint.sum(axis=-1, keepdims=True))

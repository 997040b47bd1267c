"""Put a distribution on the time grid.

Every kind is cut into point masses. Each is conditioned on the regime first, and then split between its
two neighbouring grid points so that its mean is kept. A continuous distribution is cut at the grid
points, and each piece stands at its own mean, which gives just what splitting every value would.
"""

import math

from numba import types
from numba.extending import get_cython_function_address

from planner.arrays import Floats, Ints, Longs
from planner.distributions import Kind
from planner.kernels.runtime.jit import external, helper, inlined, unsigned
from planner.kernels.time.tables import Copula, PmfCache, Traffic
from planner.units import WEEK_S

INDEPENDENT = -1  # in place of a regime
# The mass beyond which a continuous tail becomes one atom.
_STATED_TAIL = 1e-9
_ASSUMED_TAIL = 1e-3
_PIECES_PER_DEVIATION = 8
_PIECES_PER_LINE = 32
_ROUNDING = 1e-9

_upper_gamma = external(
    "gammaincc",
    get_cython_function_address("scipy.special.cython_special", "gammaincc"),
    types.float64(types.float64, types.float64, types.intc),
)


@inlined
def last_at_most(values: Floats | Ints | Longs, begin: int, end: int, value: float) -> int:
    """The last index in `[begin, end)` of ascending values that holds at most `value`, or `begin`."""
    count = end - begin
    while count > 1:
        half = count >> 1
        begin += half if values[begin + half] <= value else 0
        count -= half
    return begin


@inlined
def split_step(position: float) -> tuple[int, float]:
    """The step at or below a position, and the share of a mass there that goes to the next."""
    below = math.floor(position + _ROUNDING)
    return below, position - below if position - below > _ROUNDING else 0.0


@helper
def add_atom(pmfs: PmfCache, begin: int, end: int, position: float, mass: float) -> int:
    """Split a mass, `position` steps long, into the atoms `[begin, end)`. Return their new end."""
    below, upper_share = split_step(position)
    for step, part in ((below, mass * (1.0 - upper_share)), (below + 1, mass * upper_share)):
        if part <= 0.0:
            continue
        place = end
        while place > begin and pmfs.steps[place - 1] >= step:
            place -= 1
        if place == end or pmfs.steps[place] != step:
            for later in range(end, place, -1):
                pmfs.steps[later] = pmfs.steps[later - 1]
                pmfs.masses[later] = pmfs.masses[later - 1]
            pmfs.steps[place], pmfs.masses[place] = step, 0.0
            end += 1
        pmfs.masses[place] += part
    return end


@helper
def map_atoms(
    steps: Ints, masses: Floats, atoms: tuple[int, int], scale: float, shift: float, most: float, begin: int
) -> int:
    """Write the atoms of `scale × x + shift`, held from 0 to `most`, from `begin` on. Return their end.

    The order is kept, so a mass can only join the last two atoms. That needs no branch, unlike `add_atom`.
    """
    at, step, own, above = begin - 1, -2, 0.0, 0.0
    for atom in range(unsigned(atoms[0]), unsigned(atoms[1])):
        below, upper_share = split_step(min(max(scale * steps[atom] + shift, 0.0), most))
        rise, upper = below - step, masses[atom] * upper_share
        at += min(rise, 2 if above > 0.0 else 1)
        own = masses[atom] - upper + (own if rise == 0 else above if rise == 1 else 0.0)
        step, above = below, upper + (above if rise == 0 else 0.0)
        steps[unsigned(at)], steps[unsigned(at + 1)] = step, step + 1
        masses[unsigned(at)], masses[unsigned(at + 1)] = own, above
    return at + (2 if above > 0.0 else 1)


@helper
def regime_mass(copula: Copula, regime: int, from_level: float, to_level: float) -> float:
    """The chance, in a regime, of the values over which the edge's own CDF climbs between levels."""
    if regime == INDEPENDENT:
        return to_level - from_level
    mass = 0.0
    for level, sign in ((to_level, 1.0), (from_level, -1.0)):
        knot = last_at_most(copula.levels, 0, len(copula.levels) - 1, level)
        along = (level - copula.levels[knot]) / (copula.levels[knot + 1] - copula.levels[knot])
        low, high = copula.conditional[regime, knot], copula.conditional[regime, knot + 1]
        mass += sign * (low + along * (high - low))
    return mass


@helper
def put_on_grid(traffic: Traffic, distribution: int, regime: int, share: float, begin: int) -> int:
    """Write the atoms of `share` of a distribution from `begin` on, and return their end."""
    table, pmfs, copula = traffic.distributions, traffic.pmfs, traffic.copula
    kind = table.kind[distribution]
    first, last = table.first_point[distribution], table.first_point[distribution + 1]
    scale = share / traffic.step_s
    end, level = begin, 0.0
    total = table.probabilities[last - 1] if kind >= Kind.CDF else 0.0
    if kind < Kind.CDF:
        total = table.probabilities[first:last].sum()
    if Kind.LOGNORMAL <= kind <= Kind.ASSUMED:
        level, total = 1.0 - total, 1.0
        moments = table.moments[distribution]
        end = _add_continuous(pmfs, begin, copula, regime, kind, moments, scale, level)
    for point in range(first, last):
        reached = table.probabilities[point] / total + (level if kind < Kind.CDF else 0.0)
        position = table.seconds[point] * scale
        if kind == Kind.LINEAR_CDF and point > first and table.seconds[point - 1] * scale < position:
            line = (table.seconds[point - 1] * scale, position, level, reached)
            end = _add_line(pmfs, begin, end, copula, regime, line)
        else:
            end = add_atom(pmfs, begin, end, position, regime_mass(copula, regime, level, reached))
        level = reached
    return end


@helper
def _add_line(
    pmfs: PmfCache, begin: int, end: int, copula: Copula, regime: int, line: tuple[float, float, float, float]
) -> int:
    """Add a stretch over which the CDF is straight."""
    left, stop, level, stop_level = line
    slope = (stop_level - level) / (stop - left)
    longest = (stop - left) / _PIECES_PER_LINE + _ROUNDING
    while left < stop and slope > 0.0:
        right = min(math.floor(left) + 1.0, left + longest, stop)
        reached = stop_level - slope * (stop - right)
        mass = regime_mass(copula, regime, level, reached)
        end = add_atom(pmfs, begin, end, (left + right) / 2, mass)
        left, level = right, reached
    return end


@helper
def _add_continuous(
    pmfs: PmfCache,
    begin: int,
    copula: Copula,
    regime: int,
    kind: int,
    moments: Floats,
    scale: float,
    weight: float,
) -> int:
    """Add a shifted lognormal or gamma distribution of total mass `weight`."""
    least, deviation = moments[0] * scale, moments[2] * scale
    mean = moments[1] * scale - least
    if deviation < 1e-6:
        return add_atom(pmfs, begin, begin, least + mean, weight)
    tail = _ASSUMED_TAIL if kind == Kind.ASSUMED else _STATED_TAIL
    # Regimes differ within a step, so a correlated distribution is cut more finely.
    width = 1.0 if regime == INDEPENDENT else 1.0 / math.ceil(_PIECES_PER_DEVIATION / deviation)
    left = least + max(0.0, mean - 6.5 * deviation)  # neither kind has 1e-9 of its mass below
    right = (math.floor(left / width) + 1) * width
    end, beyond, moment = begin, 1.0, mean
    while beyond > tail and right < WEEK_S * scale:
        next_beyond, next_moment = _tail_of(kind, mean, deviation, right - least)
        if next_beyond < beyond:
            centre = min(max(least + (moment - next_moment) / (beyond - next_beyond), left), right)
            mass = regime_mass(copula, regime, 1.0 - beyond, 1.0 - next_beyond)
            end = add_atom(pmfs, begin, end, centre, weight * mass)
        if right > least + mean and beyond - next_beyond < _STATED_TAIL:
            width *= 2  # keeps a long thin tail sparse
        left, right, beyond, moment = right, right + width, next_beyond, next_moment
    if beyond > 0.0:
        centre = min(max(least + moment / beyond, left), WEEK_S * scale)
        mass = regime_mass(copula, regime, 1.0 - beyond, 1.0)
        end = add_atom(pmfs, begin, end, centre, weight * mass)
    return end


@helper
def _tail_of(kind: int, mean: float, deviation: float, value: float) -> tuple[float, float]:
    """P(X > value) and E[X; X > value]."""
    if value <= 0.0:
        return 1.0, mean
    if kind == Kind.LOGNORMAL:
        sigma = math.sqrt(math.log1p((deviation / mean) ** 2))
        score = math.log(value / mean) / sigma + sigma / 2
        root = math.sqrt(2.0)
        return math.erfc(score / root) / 2, mean * math.erfc((score - sigma) / root) / 2
    shape, scaled = (mean / deviation) ** 2, value * mean / deviation**2
    beyond = _upper_gamma(shape, scaled, 0)
    return beyond, mean * (beyond + math.exp(shape * math.log(scaled) - scaled - math.lgamma(shape + 1.0)))

"""Look up what decides the travel times of some arcs."""

from typing import NamedTuple

from planner.arrays import Floats, Ints, Records
from planner.kernels.closures import NO_CLOSURE
from planner.kernels.runtime.jit import brief_kernel


class ArcTimes(NamedTuple):
    """By arc. An empty array stands for no closures, or for zeros."""

    profile: Ints
    closure: Ints
    turn_delay: Floats  # in steps
    slowdown: Floats  # the steps that the vehicle's own speed limit adds to the whole edge


@brief_kernel
def fill_traversals(times: ArcTimes, arcs: Ints, shares: Floats, out: Records) -> None:
    """None of an arc takes no time, and meets no closure."""
    for i, traversal in enumerate(out):
        arc, share = arcs[i], shares[i]
        traversal.profile, traversal.share = times.profile[arc], share
        traversal.closure = times.closure[arc] if share and len(times.closure) else NO_CLOSURE
        traversal.delay = times.turn_delay[arc] if share and len(times.turn_delay) else 0.0
        traversal.delay += share * times.slowdown[arc] if len(times.slowdown) else 0.0

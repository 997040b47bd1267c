"""The arrays of the hidden Markov model: the graph that it moves on, its states, and its scratch space.

A cost is a negative log-likelihood in metres of driving. A path costs its length, more on slow roads and
for each turn, less the straight distance between its pings. A ping's own costs are in nats, and its
`metres_per_nat` is the β of Newson and Krumm (2009).
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Flags, Floats, Ints, Longs, Records

NONE = -1  # in place of a link, a state or a row

# A link is an edge and the vertex that it leads to, which together decide where a vehicle may go next.
LINK = np.dtype(
    [
        ("cost", np.float64),
        ("length_m", np.float64),
        ("edge", np.int32),
        ("reverse", np.int32),  # the link that turning round leads to
        ("first_turn", np.int32),
        ("end_turn", np.int32),
    ]
)
TURN = np.dtype([("link", np.int32), ("cost", np.float32)])
# The best way to have been at one place when one ping was sent.
STATE = np.dtype(
    [
        ("cost", np.float64),
        ("share", np.float64),
        ("ping", np.int32),
        ("link", np.int32),
        ("previous", np.int32),
        ("first_step", np.int32),  # the links entered since the previous state, last first
        ("end_step", np.int32),
        ("parent", np.int32),  # during its search, as a label's
        ("turned", np.bool_),  # round, at the previous state's place
    ],
    align=True,
)
# The best way to the end of a link in one search.
LABEL = np.dtype(
    [
        ("cost", np.float64),
        ("range_m", np.float64),  # how much further the vehicle could have got in the time
        ("search", np.int64),
        ("parent", np.int32),  # the link before, or `start_mark` of the state that it began at
        ("is_settled", np.bool_),
    ],
    align=True,
)


class Links(NamedTuple):
    links: Records
    turns: Records
    end_points: Floats  # by link
    first_link: Ints  # by edge, for a vehicle that starts on it
    twin: Ints  # by edge, the other direction of its road, or `NONE`
    usual_cost: float  # of a metre


class Pings(NamedTuple):
    points: Floats
    seconds: Floats
    noise_m: Floats
    radius_m: Floats  # within which its road must lie
    metres_per_nat: Floats


class Costs(NamedTuple):
    max_speed: float  # m/s
    turning_round_m: float  # in mid-street or against the rules; this and the next add up
    turning_round_nats: float
    outlier_nats: float
    end_outlier_nats: float  # more, since to drop an end would also excuse any detour to it
    beam_m: float  # how far behind the best a state is still kept


class Lattice(NamedTuple):
    states: Records  # with room for every candidate of a run
    first_state: Longs  # by ping
    steps: Ints  # its count, and then links
    candidates: Records  # of the current ping
    arrivals: Records  # the state at each of them
    slot: Ints  # by edge: its candidate's position from 1, or 0
    labels: Records  # by link
    heap: Longs
    searches: Longs  # how many there have been
    timer: Floats


class Matches(NamedTuple):
    """Pieces of path. A row is an edge as it was driven."""

    row_count: Longs
    edge: Ints
    from_share: Floats
    to_share: Floats
    piece: Longs  # the first row of its piece
    ping_row: Longs  # by ping; `NONE` if it is left out
    ping_share: Floats
    has_road: Flags  # by ping

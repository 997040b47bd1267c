"""Every heuristic of the search. None can make a certificate false; they change only how soon it comes."""

from dataclasses import astuple, dataclass

from planner.traffic.memory import SEARCH_MEMORY, MemoryBudget


@dataclass(frozen=True)
class MarginShares:
    """The error budget: what each approximation may add to a bound, as a share of the search's margin.

    The margin is the tolerance, in the units of the utility. Each error is added to the bound, which thus
    stays true. If the shares came to more than the whole, the bound could not fall to the cutoff.
    """

    implausible_steps: float = 0.05  # weighing each arc over just the steps at which it is likely entered
    cut_domains: float = 0.05  # keeping the value function for just those steps
    certain_regimes: float = 0.15  # granting every route the regimes in which the best is nearly certain
    bellman_residual: float = 0.2  # ending the backward pass before it has converged
    aggregation: float = 0.02  # grouping the labels' states; 0 turns it off
    dominance: float = 0.05  # pruning labels that are only nearly dominated
    queue_order: float = 0.1  # settling labels that are only nearly the best
    horizons: float = 0.25  # ignoring a mean's time past the horizons, or legs with time to spare
    improvement: float = 0.1  # on a small graph, not seeking routes that gain less than this

    def __post_init__(self) -> None:
        shares = astuple(self)
        if min(shares) < 0 or sum(shares) > 1:
            raise ValueError(f"the shares must not be negative, and add up to {sum(shares):g} of at most 1")


@dataclass(frozen=True)
class SearchOptions:
    shares: MarginShares = MarginShares()
    memory: MemoryBudget = SEARCH_MEMORY  # by default, the one of the whole process
    uses_dominance: bool = True
    uses_backward_pass: bool = True  # without it, labels are ranked by Chernoff bounds alone
    seeks_least_time: bool = True  # as the bound of a search that stops, in place of 0
    seeks_fastest_route: bool = True  # by time-dependent Dijkstra, as a last try of a search that stops

    # The initial solution weighs each edge by its least mean over this long from a leg's start,
    initial_span_s: int = 600
    # and a departure curve finds a new one after this long.
    initial_lifetime_s: int = 1200
    # A one-to-many tree weighs edges over this long.
    tree_span_s: int = 1800
    # People ask about deadlines that they will probably meet, so this chance guides `on_time`.
    usual_chance: float = 0.9
    # `leave_by` finds its initial solution this long before the deadline, less the dwells.
    usual_duration_s: int = 1800

    # A corridor with fewer vertices is searched sooner than its distances are tightened. Traffic changes
    # little during a brief trip, whose corridor may therefore have ten times as many.
    tightened_vertices: float = 2000
    brief_trip_s: int = 2400
    # One with more than this is tightened twice, which saves more memory than time in the backward pass.
    retightened_vertices: float = 300_000
    # A corridor's arcs follow the clock if the trip may last this many quarter hours, with at most so many
    # weights for them all. Routes that stray from the clock are granted this share of the utility in doubt.
    timed_slots: int = 3
    timed_weights: int = 1_000_000
    timed_loss: float = 0.03
    # A mean's horizons lie this far past a blend's caps, since a Chernoff bound is loose near a horizon.
    blend_room_steps: int = 100
    # With no tolerance, the Bellman residual may be this share of the cutoff.
    residual_without_margin: float = 1e-4
    # A round that has made this many labels stops seeking gains within the tolerance.
    patient_labels: int = 1_000
    # Under `max_states` the gap may never close, so a round gives up after this many labels.
    capped_labels: int = 20_000
    # A pass that fills its memory moves to the next size, and stops after the last. All but the first are
    # large enough for the allocator to give them back at once.
    capacities_bytes: tuple[int, ...] = (12 << 20, 48 << 20, 256 << 20, 1 << 30)

    # A trip with this many stops, or with a window, is first bounded leg by leg. Each approximation there
    # may use this share of the margin, and a corridor holds routes up to so much longer than its best.
    leg_by_leg_stops: int = 3
    leg_by_leg_share: float = 0.1
    leg_by_leg_slack_s: float = 3600
    # With this many stops, one corridor for the whole trip seldom fits in any memory, so it is given little.
    long_tour_stops: int = 8
    long_tour_bytes: int = 256 << 20
    # It is not tried at all if each leg would have less than this for each vertex of the map.
    least_bytes_per_vertex: int = 24

    # On a graph with at most this many vertices, whose best route a user can work out, gains within the
    # tolerance are sought too, and `on_time` always looks for a tie.
    small_graph_vertices: int = 500
    # `cvar` spends this share of the tolerance on wide, and so few, intervals. The rest is their margin.
    cvar_widening: float = 0.8
    # One search of a frontier covers the deadlines over which a CDF rises by this share of the tolerance,
    frontier_rise_share: float = 0.4
    # or by this probability once a search has met more than so many labels.
    frontier_crowded_rise: float = 0.002
    frontier_crowded_labels: int = 10_000
    # One corridor serves a frontier's deadlines over this many steps.
    frontier_shared_steps: int = 16
    # A frontier's edges are narrowed down against up to so many routes, until there are this few.
    frontier_bases: int = 4
    frontier_few_edges: int = 300
    # Each try for an alternative adds this share to the costs of the edges that the last one used.
    alternative_penalty: float = 0.25
    tries_per_alternative: int = 8

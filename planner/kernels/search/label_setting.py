"""Label setting over arrival-time distributions (Liu 2002), best first by the expected value function.

The invariant: every route not yet ruled out has a label in the queue whose CDF, in every regime, is at
least that of the route's true prefix. Aggregation into an upper CDF, the envelope, and pruning by
first-order stochastic dominance all keep it, provided that no label is barred from a vertex. So a round
searches either walks with dominance, or simple paths without.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.kernels.runtime.heap import first_item, first_priority, pop, push
from planner.kernels.runtime.jit import allocating_kernel, helper, inlined, kernel, single, summing
from planner.kernels.runtime.rounding import ROUND_UP
from planner.kernels.runtime.timer import add_work, runs_out
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.value_function import DONE, FIRST, FULL, OFFSET, SIZE, TIMED_OUT, ValueFunction
from planner.kernels.time.aggregation import POSITIONAL, count_states, group_into, group_within_cost
from planner.kernels.time.convolution import EXACT, UPPER, Arrivals, Scratch, clear, copy, extend
from planner.kernels.time.tables import Traffic

NO_LABEL = -1
_BASE, _FIRST, _LAST = 0, 1, 2

# A queued label has only its parent's key, until `is_scored`. Its masses are stored once it settles.
LABEL = np.dtype(
    [("key", np.float64)]
    + [(name, np.int32) for name in ("vertex", "parent", "arc", "next_settled")]
    + [("is_scored", np.bool_), ("is_exact", np.bool_)],
    align=True,
)
COUNTERS = ("labels", "pruned_by_dominance", "pruned_by_bound", "states_before", "states_after")
COUNTS = np.dtype([(name, np.int64) for name in (*COUNTERS, "used")] + [("pruned_key", np.float64)])


class Labels(NamedTuple):
    table: Records
    spans: Ints  # by label and regime, the fields of its `Arrivals`
    masses: Floats
    last_settled: Ints  # by vertex
    queue: Longs
    counts: Records  # a single one


class RoundSettings(NamedTuple):
    start: int  # the step of departure
    may_wait: bool  # labels stand for all later departures too
    is_simple: bool  # only simple paths, in place of walks
    uses_dominance: bool
    group_cost: float  # the most expected utility that one superstate may gain by aggregation
    slope: float  # what a step counts for in aggregation, besides its effect on the value function
    max_states: int
    dominance_slack: float  # how far a dominating CDF may fall below the one that it dominates
    maximum: float  # of the utility
    allowance: float  # added to every key, for the cut domains and the dominance slack
    residual: float  # added to the keys that rest on the backward pass
    patience: int  # the number of labels after which only those above the cutoff are kept
    queue_slack: float  # how far a label may trail the queue's best and still be settled
    pull: float = 0.0  # what a label's key is expected to lose yet, for each unit of its distance to the sink


@kernel
def start_round(labels: Labels, settings: RoundSettings) -> None:
    labels.last_settled[:] = NO_LABEL
    labels.queue[0] = 0
    _enqueue(labels, settings, SOURCE, NO_LABEL, -1, settings.maximum, 0.0)


@kernel
def next_arrival(
    traffic: Traffic,
    corridor: Corridor,
    u: ValueFunction,
    probabilities: Floats,
    settings: RoundSettings,
    labels: Labels,
    target: float,
    cutoff: float,
    scratch: Scratch,
    line: Floats,
    timer: Floats,
) -> int:
    """Go on until a label reaches the sink with a key above `target`. Return that label, or a status.

    Once the patience is spent, `cutoff` takes the place of `target`.
    """
    counts, queue, leaving = labels.counts[0], labels.queue, corridor.leaving
    while queue[0]:
        number = first_item(queue)
        label = labels.table[number]
        vertex = label.vertex
        least_key = target if counts.labels < settings.patience else cutoff
        is_computed = label.key > least_key
        if is_computed:
            states = u.domains[vertex, :, SIZE].sum()
            children = leaving.first[vertex + 1] - leaving.first[vertex]
            if counts.used + states > len(labels.masses) or counts.labels + children > len(labels.table):
                return FULL
            if runs_out(timer, 100.0 * states):
                return TIMED_OUT
            _arrive(traffic, corridor, u, settings, labels, number, scratch, line)
            label.key = _score(u, probabilities, settings, labels, number)
        pop(queue)
        if (
            is_computed
            and settings.uses_dominance
            and vertex != SINK
            and _is_dominated(labels, number, settings.dominance_slack, timer)
        ):
            counts.pruned_by_dominance += 1
            continue
        if label.key <= least_key:
            counts.pruned_by_bound += 1
            counts.pruned_key = max(counts.pruned_key, label.key)
            continue
        priority = _priority(corridor, settings, vertex, label.key)
        if not label.is_scored and queue[0] and priority > first_priority(queue) + settings.queue_slack:
            label.is_scored = True
            push(queue, priority, number)
            continue
        if vertex == SINK:
            return number

        _settle(u, probabilities, settings, labels, number)
        key = _score(u, probabilities, settings, labels, number)
        priority = _priority(corridor, settings, vertex, key)
        for i in range(leaving.first[vertex], leaving.first[vertex + 1]):
            arc, head = leaving.arcs[i], leaving.ends[i]
            if u.is_useful[arc] and not _turns_back(labels, settings, number, head):
                _enqueue(labels, settings, head, number, arc, key, priority)
    return DONE


@kernel
def best_queued_key(labels: Labels) -> float:
    best = 0.0
    for position in range(labels.queue[0]):
        best = max(best, labels.table[first_item(labels.queue[position:])].key)
    return best


@allocating_kernel
def trace_label(labels: Labels, number: int, arcs: Ints) -> int:
    """Write a label's arcs, with its loops cut out, to the end of `arcs`. Return where they start."""
    table = labels.table
    first_visit = np.empty(len(labels.last_settled), np.int32)
    at = number
    while at != NO_LABEL:
        first_visit[table[at].vertex] = at
        at = table[at].parent
    first = len(arcs)
    while table[number].parent != NO_LABEL:
        first -= 1
        arcs[first] = table[number].arc
        number = first_visit[table[table[number].parent].vertex]
    return first


@inlined
def _priority(corridor: Corridor, settings: RoundSettings, vertex: int, key: float) -> float:
    """The least is taken first. The order changes only how soon a good route arrives."""
    return single(max(settings.maximum - key, 0.0) + settings.pull * corridor.to_sink[vertex])


@inlined
def _enqueue(
    labels: Labels, settings: RoundSettings, vertex: int, parent: int, arc: int, key: float, priority: float
) -> None:
    counts = labels.counts[0]
    label = labels.table[counts.labels]
    label.vertex, label.parent, label.arc, label.key = vertex, parent, arc, key
    label.is_scored = False
    label.is_exact = settings.is_simple and (parent == NO_LABEL or labels.table[parent].is_exact)
    push(labels.queue, priority, counts.labels)
    counts.labels += 1


@inlined
def _arrivals(labels: Labels, number: int, regime: int) -> Arrivals:
    span = labels.spans[number, regime]
    return Arrivals(span[_BASE] + 0, span[_FIRST] + 0, span[_LAST] + 0)


@inlined
def _extent(arrivals: Arrivals) -> slice:
    return slice(arrivals.base + arrivals.first, arrivals.base + arrivals.last + 1)


@inlined
def _turns_back(labels: Labels, settings: RoundSettings, number: int, head: int) -> bool:
    """Whether a simple path has been at `head`, or a walk has just come from there and would be dominated."""
    ancestor = labels.table[number].parent
    while ancestor != NO_LABEL:
        if labels.table[ancestor].vertex == head:
            return True
        ancestor = labels.table[ancestor].parent if settings.is_simple else NO_LABEL
    return False


@inlined
def _arrive(
    traffic: Traffic,
    corridor: Corridor,
    u: ValueFunction,
    settings: RoundSettings,
    labels: Labels,
    number: int,
    scratch: Scratch,
    line: Floats,
) -> None:
    """Compute a label's masses, within its vertex's domains, after those that are stored."""
    label, free = labels.table[number], labels.counts[0].used
    for regime, domain in enumerate(u.domains[label.vertex]):
        horizon = domain[FIRST] + domain[SIZE] - 1
        first, last = 0, -1
        if label.parent == NO_LABEL:
            if settings.start <= horizon:
                first, last, line[settings.start] = settings.start, settings.start, 1.0
        elif domain[SIZE]:
            arc, entries = corridor.arcs[label.arc], _arrivals(labels, label.parent, regime)
            before = u.domains[arc.tail, regime]
            latest = before[FIRST] + before[SIZE] - 1
            if arc.tail == SOURCE and not settings.may_wait:
                latest = settings.start
            side = EXACT if label.is_exact else UPPER
            if entries.first <= entries.last:
                first, last = extend(
                    traffic, arc, regime, labels.masses, entries, side, latest, scratch, line, horizon
                )
        if first > last:
            first, last = 0, -1
        elif first < domain[FIRST]:
            line[domain[FIRST]] += line[first : domain[FIRST]].sum()
            line[first : domain[FIRST]] = 0.0
            first, last = domain[FIRST], max(last, domain[FIRST])
        span = labels.spans[number, regime]
        span[_BASE], span[_FIRST], span[_LAST] = free - first, first, last
        copy(labels.masses, free, line, first, last - first + 1)
        clear(line, first, last)
        free += last - first + 1


@inlined
def _value_offset(u: ValueFunction, vertex: int, regime: int, step: int) -> int:
    domain = u.domains[vertex, regime]
    return max(domain[OFFSET] + step - domain[FIRST], 0)


@summing
def _dot(masses: Floats, values: Singles) -> float:
    total = 0.0
    for i in range(len(masses)):
        total += masses[i] * values[i]
    return total


@helper
def _score(
    u: ValueFunction, probabilities: Floats, settings: RoundSettings, labels: Labels, number: int
) -> float:
    """A bound on the expected utility of every route that a label stands for."""
    vertex, expected = labels.table[number].vertex, 0.0
    for regime, probability in enumerate(probabilities):
        arrivals = _arrivals(labels, number, regime)
        values = u.values[_value_offset(u, vertex, regime, arrivals.first) :]
        expected += probability * _dot(labels.masses[_extent(arrivals)], values)
    if vertex != SINK:
        expected = expected * ROUND_UP + settings.residual
    return min(expected + settings.allowance, settings.maximum)


@helper
def _is_dominated(labels: Labels, number: int, slack: float, timer: Floats) -> bool:
    """Whether some label settled at the same vertex has a CDF nowhere lower, in every regime."""
    other = labels.last_settled[labels.table[number].vertex]
    while other != NO_LABEL:
        add_work(timer, 200.0)
        for regime in range(labels.spans.shape[1]):
            settled, new = _arrivals(labels, other, regime), _arrivals(labels, number, regime)
            if not _dominates(labels.masses, settled, new, slack):
                break
        else:
            return True
        other = labels.table[other].next_settled
    return False


@inlined
def _dominates(masses: Floats, one: Arrivals, other: Arrivals, slack: float) -> bool:
    cdf_gap = 0.0
    for step in range(min(one.first, other.first), other.last + 1):
        if one.first <= step <= one.last:
            cdf_gap += masses[one.base + step]
        if step >= other.first:
            cdf_gap -= masses[other.base + step]
        if cdf_gap < -slack:
            return False
    return True


@inlined
def _settle(
    u: ValueFunction, probabilities: Floats, settings: RoundSettings, labels: Labels, number: int
) -> None:
    """Aggregate a label's states, and store it."""
    label, counts = labels.table[number], labels.counts[0]
    for regime, probability in enumerate(probabilities):
        arrivals = _arrivals(labels, number, regime)
        masses = labels.masses[_extent(arrivals)]
        if not len(masses):
            continue
        counts.states_before += count_states(masses)
        if settings.group_cost > 0.0:
            values = u.values[_value_offset(u, label.vertex, regime, arrivals.first) :]
            group_within_cost(masses, values, settings.slope, settings.group_cost / probability)
        if len(masses) > settings.max_states and group_into(masses, settings.max_states, POSITIONAL, UPPER):
            label.is_exact = False
        counts.states_after += count_states(masses)
        count = len(masses)
        while count and masses[count - 1] == 0.0:
            count -= 1
        labels.spans[number, regime, _LAST] = arrivals.first + count - 1
        counts.used = arrivals.base + arrivals.first + count
    label.next_settled = labels.last_settled[label.vertex]
    labels.last_settled[label.vertex] = number

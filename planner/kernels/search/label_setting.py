"""Label-setting over arrival-time distributions, best first by expected u.

The invariant: every route not yet ruled out has a label in the queue whose CDF, in every regime, is
at least that of the route's true prefix. Grouping into an upper CDF, the envelope, and dropping a
label that another leads (first-order stochastic dominance) all keep it, provided that no label is
barred from a vertex. So a round either searches walks with dominance, or simple paths without.
"""

from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ints, Longs, Records, Singles
from planner.kernels.runtime.heap import first_item, pop, push
from planner.kernels.runtime.jit import allocating_kernel, helper, inlined, kernel, summing
from planner.kernels.runtime.timer import runs_out
from planner.kernels.search.corridor import SINK, SOURCE, Corridor
from planner.kernels.search.value_function import (
    DONE,
    FIRST,
    OFFSET,
    OUT_OF_ROOM,
    ROUND_UP,
    SIZE,
    TIMED_OUT,
    Utilities,
)
from planner.kernels.time.aggregation import POSITIONAL, count_states, group_into, group_within_cost
from planner.kernels.time.convolution import EXACT, UPPER, Arrivals, Leg, Scratch, clear, copy, extend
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
TALLY = np.dtype([(name, np.int64) for name in (*COUNTERS, "used")] + [("pruned_key", np.float64)])


class Labels(NamedTuple):
    table: Records
    spans: Ints  # by label and regime, the fields of its `Arrivals`
    masses: Floats
    last_settled: Ints  # by vertex
    queue: Longs
    tally: Records  # a single one


class Rules(NamedTuple):
    start: int  # the step of departure
    may_wait: bool  # labels stand for all later departures too
    is_simple: bool  # simple paths without dominance, in place of walks with it
    group_cost: float
    slope: float
    max_states: int
    lead_slack: float  # how far a leading CDF may fall below the one that it leads
    top: float  # the most that a route can be worth
    window_allowance: float  # added to every key
    unsent_allowance: float  # added to the keys that rest on the backward pass
    patience: int  # the number of labels after which the search settles for the bar
    leeway: float  # how far a label may trail the queue's best and still be taken


@kernel
def start_round(labels: Labels, rules: Rules) -> None:
    labels.last_settled[:] = NO_LABEL
    labels.queue[0] = 0
    _enqueue(labels, rules, SOURCE, NO_LABEL, -1, rules.top)


@kernel
def next_arrival(
    traffic: Traffic,
    corridor: Corridor,
    utilities: Utilities,
    probabilities: Floats,
    rules: Rules,
    labels: Labels,
    aim: float,
    bar: float,
    scratch: Scratch,
    line: Floats,
    timer: Floats,
) -> int:
    """Go on until a label with a key above `aim`, or later `bar`, arrives. Return it, or a status."""
    tally, queue, leaving = labels.tally[0], labels.queue, corridor.leaving
    while queue[0]:
        number = first_item(queue)
        label = labels.table[number]
        vertex = label.vertex
        least_key = aim if tally.labels < rules.patience else bar
        is_computed = label.key > least_key
        if is_computed:
            room = utilities.windows[vertex, :, SIZE].sum()
            children = leaving.first[vertex + 1] - leaving.first[vertex]
            if tally.used + room > len(labels.masses) or tally.labels + children > len(labels.table):
                return OUT_OF_ROOM
            if runs_out(timer, 100.0 * room):
                return TIMED_OUT
            _arrive(traffic, corridor, utilities, rules, labels, number, scratch, line)
            label.key = _score(utilities, probabilities, rules, labels, number)
        pop(queue)
        if (
            is_computed
            and not rules.is_simple
            and vertex != SINK
            and _is_led(labels, number, rules.lead_slack, timer)
        ):
            tally.pruned_by_dominance += 1
            continue
        if label.key <= least_key:
            tally.pruned_by_bound += 1
            tally.pruned_key = max(tally.pruned_key, label.key)
            continue
        rival = labels.table[first_item(queue)].key if queue[0] else 0.0
        if not label.is_scored and label.key < rival - rules.leeway:
            label.is_scored = True
            push(queue, max(rules.top - label.key, 0.0), number)
            continue
        if vertex == SINK:
            return number

        _settle(utilities, probabilities, rules, labels, number)
        key = _score(utilities, probabilities, rules, labels, number)
        for i in range(leaving.first[vertex], leaving.first[vertex + 1]):
            arc, head = leaving.arcs[i], leaving.ends[i]
            if utilities.is_useful[arc] and not _turns_back(labels, rules, number, head):
                _enqueue(labels, rules, head, number, arc, key)
    return DONE


@kernel
def best_queued_key(labels: Labels) -> float:
    best = 0.0
    for position in range(labels.queue[0]):
        best = max(best, labels.table[first_item(labels.queue[position:])].key)
    return best


@allocating_kernel
def route_of(labels: Labels, number: int) -> Ints:
    """A label's arcs from the source on, with its loops cut out."""
    table = labels.table
    first_visit = np.empty(len(labels.last_settled), np.int32)
    count, at = 0, number
    while at != NO_LABEL:
        first_visit[table[at].vertex] = at
        count, at = count + 1, table[at].parent
    arcs = np.empty(count, np.int32)
    while table[number].parent != NO_LABEL:
        count -= 1
        arcs[count] = table[number].arc
        number = first_visit[table[table[number].parent].vertex]
    return arcs[count:]


@inlined
def _enqueue(labels: Labels, rules: Rules, vertex: int, parent: int, arc: int, key: float) -> None:
    tally = labels.tally[0]
    label = labels.table[tally.labels]
    label.vertex, label.parent, label.arc, label.key = vertex, parent, arc, key
    label.is_scored = False
    label.is_exact = rules.is_simple and (parent == NO_LABEL or labels.table[parent].is_exact)
    push(labels.queue, max(rules.top - key, 0.0), tally.labels)
    tally.labels += 1


@inlined
def _arrivals(labels: Labels, number: int, regime: int) -> Arrivals:
    span = labels.spans[number, regime]
    return Arrivals(span[_BASE] + 0, span[_FIRST] + 0, span[_LAST] + 0)


@inlined
def _extent(arrivals: Arrivals) -> slice:
    return slice(arrivals.base + arrivals.first, arrivals.base + arrivals.last + 1)


@inlined
def _turns_back(labels: Labels, rules: Rules, number: int, head: int) -> bool:
    """Whether a simple path has been at `head`, or a walk just was, and so would be led there."""
    ancestor = labels.table[number].parent
    while ancestor != NO_LABEL:
        if labels.table[ancestor].vertex == head:
            return True
        ancestor = labels.table[ancestor].parent if rules.is_simple else NO_LABEL
    return False


@inlined
def _arrive(
    traffic: Traffic,
    corridor: Corridor,
    utilities: Utilities,
    rules: Rules,
    labels: Labels,
    number: int,
    scratch: Scratch,
    line: Floats,
) -> None:
    """Compute a label's masses, within its vertex's windows, in the free room."""
    label, free = labels.table[number], labels.tally[0].used
    for regime, window in enumerate(utilities.windows[label.vertex]):
        horizon = window[FIRST] + window[SIZE] - 1
        first, last = 0, -1
        if label.parent == NO_LABEL:
            if rules.start <= horizon:
                first, last, line[rules.start] = rules.start, rules.start, 1.0
        elif window[SIZE]:
            arc, entries = corridor.arcs[label.arc], _arrivals(labels, label.parent, regime)
            before = utilities.windows[arc.tail, regime]
            latest = before[FIRST] + before[SIZE] - 1
            if arc.tail == SOURCE and not rules.may_wait:
                latest = rules.start
            leg, side = Leg(arc.profile, arc.share, regime), EXACT if label.is_exact else UPPER
            if entries.first <= entries.last:
                first, last = extend(
                    traffic, leg, labels.masses, entries, side, latest, scratch, line, horizon
                )
        if first > last:
            first, last = 0, -1
        elif first < window[FIRST]:
            line[window[FIRST]] += line[first : window[FIRST]].sum()
            line[first : window[FIRST]] = 0.0
            first, last = window[FIRST], max(last, window[FIRST])
        span = labels.spans[number, regime]
        span[_BASE], span[_FIRST], span[_LAST] = free - first, first, last
        copy(labels.masses, free, line, first, last - first + 1)
        clear(line, first, last)
        free += last - first + 1


@inlined
def _utility_offset(utilities: Utilities, vertex: int, regime: int, step: int) -> int:
    window = utilities.windows[vertex, regime]
    return max(window[OFFSET] + step - window[FIRST], 0)


@summing
def _dot(masses: Floats, utility: Singles) -> float:
    total = 0.0
    for i in range(len(masses)):
        total += masses[i] * utility[i]
    return total


@helper
def _score(utilities: Utilities, probabilities: Floats, rules: Rules, labels: Labels, number: int) -> float:
    """The most that any route which a label stands for can be worth."""
    vertex, worth = labels.table[number].vertex, 0.0
    for regime, probability in enumerate(probabilities):
        arrivals = _arrivals(labels, number, regime)
        utility = utilities.values[_utility_offset(utilities, vertex, regime, arrivals.first) :]
        worth += probability * _dot(labels.masses[_extent(arrivals)], utility)
    if vertex != SINK:
        worth = worth * ROUND_UP + rules.unsent_allowance
    return min(worth + rules.window_allowance, rules.top)


@helper
def _is_led(labels: Labels, number: int, slack: float, timer: Floats) -> bool:
    """Whether some label settled at the same vertex has a CDF nowhere lower, in every regime."""
    other = labels.last_settled[labels.table[number].vertex]
    while other != NO_LABEL:
        timer[1] += 200.0
        for regime in range(labels.spans.shape[1]):
            leader, follower = _arrivals(labels, other, regime), _arrivals(labels, number, regime)
            if not _leads(labels.masses, leader, follower, slack):
                break
        else:
            return True
        other = labels.table[other].next_settled
    return False


@inlined
def _leads(masses: Floats, leader: Arrivals, follower: Arrivals, slack: float) -> bool:
    lead = 0.0
    for step in range(min(leader.first, follower.first), follower.last + 1):
        if leader.first <= step <= leader.last:
            lead += masses[leader.base + step]
        if step >= follower.first:
            lead -= masses[follower.base + step]
        if lead < -slack:
            return False
    return True


@inlined
def _settle(utilities: Utilities, probabilities: Floats, rules: Rules, labels: Labels, number: int) -> None:
    """Group a label's states, and keep it."""
    label, tally = labels.table[number], labels.tally[0]
    for regime, probability in enumerate(probabilities):
        arrivals = _arrivals(labels, number, regime)
        masses = labels.masses[_extent(arrivals)]
        if not len(masses):
            continue
        tally.states_before += count_states(masses)
        if rules.group_cost > 0.0:
            utility = utilities.values[_utility_offset(utilities, label.vertex, regime, arrivals.first) :]
            group_within_cost(masses, utility, rules.slope, rules.group_cost / probability)
        if len(masses) > rules.max_states and group_into(masses, rules.max_states, POSITIONAL, UPPER):
            label.is_exact = False
        tally.states_after += count_states(masses)
        count = len(masses)
        while count and masses[count - 1] == 0.0:
            count -= 1
        labels.spans[number, regime, _LAST] = arrivals.first + count - 1
        tally.used = arrivals.base + arrivals.first + count
    label.next_settled = labels.last_settled[label.vertex]
    labels.last_settled[label.vertex] = number

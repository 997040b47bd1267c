"""A planted FHHMM with two hierarchies, and samples from any small chain."""

from itertools import permutations

import numpy as np

from planner.inference.models import build_model

SYMBOLS = [f"r{number}" for number in range(6)]


def hierarchical_factor(name, groups, leaves, rng):
    """States persist, and are left for a sibling more often than for another group."""
    members = {f"{name}{g}": [f"{name}{g}.{leaf}" for leaf in range(leaves)] for g in range(groups)}

    def shares(names):
        return dict(zip(names, rng.dirichlet(np.full(len(names), 4)).tolist(), strict=True))

    moves = {group: shares([other for other in members if other != group] or [group]) for group in members}
    entry, exits = {}, {}
    for siblings in members.values():
        entry |= shares(siblings)
        for leaf in siblings:
            others = shares([other for other in siblings if other != leaf])
            moves[leaf] = {leaf: 0.8} | {other: 0.2 * share for other, share in others.items()}
            exits[leaf] = rng.uniform(0.01, 0.08)
    return {
        "name": name,
        "states": [leaf for siblings in members.values() for leaf in siblings],
        "levels": [{"name": f"{name} group", "groups": members}],
        "hierarchy": {"moves": moves, "entry": entry, "exit": exits},
    }


def planted(rng, shapes=((2, 3), (2, 2)), channels=6):
    """Every channel reads every factor, and one of them more strongly."""
    factors = [hierarchical_factor(name, *shape, rng) for name, shape in zip("abc", shapes, strict=False)]
    sensors = []
    for number in range(channels):
        links = []
        for position, factor in enumerate(factors):
            spread = 2.0 if number % len(factors) == position else 0.5
            potential = rng.lognormal(0, spread, (len(factor["states"]), len(SYMBOLS)))
            links.append({"from": factor["name"], "potential": potential.tolist()})
        sensors.append({"name": f"y{number}", "states": SYMBOLS, "links": links})
    return build_model({"kind": "fhhmm", "factors": factors, "channels": sensors})


def sample(model, steps, rng):
    """Each channel's readings, and each factor's hidden states."""
    chain = model.chain
    moves, states = (
        chain.transition.matrix().cumsum(axis=1),
        [rng.choice(chain.space.size, p=chain.initial.ravel())],
    )
    for draw in rng.random(steps - 1):
        states.append(np.searchsorted(moves[states[-1]], draw))
    readings = {}
    for channel in chain.channels:
        table = np.broadcast_to(channel.table, (len(channel.states), *chain.space.shape))
        cdfs = table.reshape(len(table), -1).cumsum(axis=0)[:-1, states]
        readings[channel.name] = np.array(list(channel.states))[
            (cdfs < rng.random(steps)).sum(axis=0)
        ].tolist()
    return readings, np.unravel_index(states, chain.space.shape)


def as_steps(readings):
    return [dict(zip(readings, row, strict=True)) for row in zip(*readings.values(), strict=True)]


def matched_states(model, readings, factor, truth):
    """The true state that each learned one stands for, and the share of steps that this gets right."""
    name = model.definition.factors[factor].name
    path = model.track({"readings": as_steps(readings), "task": "viterbi"}).path[name]
    found = np.array([model.states[name].index(state) for state in path])
    agreements = np.zeros((len(model.states[name]),) * 2)
    np.add.at(agreements, (found, truth), 1)
    order = max(
        permutations(range(len(agreements))), key=lambda each: agreements[range(len(each)), each].sum()
    )
    return np.array(order), np.mean(np.array(order)[found] == truth)

"""Write some steps of an FHHMM as a flattened network, whose variables are named `name@step`."""

from typing import Any

import numpy as np

from planner.errors import TooLargeError
from planner.fields import parse
from planner.inference.definition import MAX_ENTRIES, MAX_VARIABLES, FlattenedDefinition
from planner.inference.fhhmm.chain import Chain


def unroll(chain: Chain, steps: int) -> FlattenedDefinition:
    """The links repeat. One observed variable in each step carries b / Z, so no fit depends on the length."""
    transition, leaves = chain.transition, chain.space.leaves
    entries = 2 * chain.space.size + sum(table.size for table in chain.emissions)
    entries += sum(link.potential.size for link in transition.links)
    if (
        steps * entries > MAX_ENTRIES
        or steps * max(len(chain.readable) + 1, len(transition.links)) > MAX_VARIABLES
    ):
        raise TooLargeError(f"steps: {steps:,} of them make too large a network; unroll fewer")
    balance = "step"
    while balance in chain.readable:
        balance += "'"
    variables, links = [], []
    for step in range(steps):
        variables += _variables(chain, step)
        weights = (transition.weights if step else chain.initial) * (
            transition.departure if step < steps - 1 else 1
        )
        chances = weights.ravel() / weights.max()
        variables.append(
            {
                "name": f"{balance}@{step}",
                "states": ["false", "true"],
                "parents": [f"{leaf.name}@{step}" for leaf in leaves],
                "table": np.c_[1 - chances, chances].tolist(),
                "observed": "true",
            }
        )
        for link in transition.links if step else []:
            ends = {
                "from": f"{link.source.name}@{step - link.is_dynamic}",
                "to": f"{link.target.name}@{step}",
            }
            links.append(ends | {"potential": link.potential.tolist()})
    return parse(FlattenedDefinition, {"kind": "flattened", "variables": variables, "links": links})


def _variables(chain: Chain, step: int) -> list[dict[str, Any]]:
    variables, leaves = [], chain.space.leaves
    for (name, states), table in zip(chain.readable.items(), chain.emissions, strict=True):
        variable: dict[str, Any] = {"name": f"{name}@{step}", "states": list(states)}
        if states.borders:
            variable["borders"] = states.borders
        if chain.space.levels.get(name) in leaves:
            variable["probabilities"] = [1 / len(states)] * len(states)
        else:
            read = [leaf for leaf, size in zip(leaves, table.shape[1:], strict=True) if size > 1]
            variable["parents"] = [f"{leaf.name}@{step}" for leaf in read]
            variable["table"] = table.reshape(len(states), -1).T.tolist()
        variables.append(variable)
    return variables

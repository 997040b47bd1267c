"""Short ways to write probabilistic models, and their answers by enumeration."""

from functools import reduce

import numpy as np

from planner.inference.models import build_model


def states(count):
    return [str(state) for state in range(count)]


def variable(name, table, *parents):
    return {"name": name, "states": states(len(table[0])), "parents": list(parents), "table": table}


def binary(name, zeros=(0.5,), *parents):
    """`zeros` gives the chance of state 0 in each row."""
    return variable(name, [[zero, 1 - zero] for zero in zeros], *parents)


def agree(chance):
    return [[chance, 1 - chance], [1 - chance, chance]]


def network(*variables):
    return build_model({"kind": "bayesian_network", "variables": list(variables)})


def random_table(rng, height, width, zero_share=0.0):
    table = rng.dirichlet(np.full(width, 0.7), height) * (rng.random((height, width)) >= zero_share)
    table[np.arange(height), rng.integers(width, size=height)] += 0.01
    return table / table.sum(axis=1, keepdims=True)


def signed_table(rng, parent_sizes, width):
    """Each parent shifts the child one way, whatever the others."""
    shifts = [np.sort(rng.normal(size=size)) * rng.choice([-1, 1]) for size in parent_sizes]
    shift = reduce(np.add.outer, shifts, np.zeros(())).reshape(-1, 1)
    cdfs = 1 / (1 + np.exp(shift - np.sort(rng.normal(size=width - 1))))
    return np.diff(cdfs, prepend=0, append=1)


def random_variables(rng, count, most_states=5, is_signed=False, zero_share=0.0):
    sizes, variables = rng.integers(1 + is_signed, most_states + 1, count), []
    for number, size in enumerate(sizes):
        parents = rng.permutation(number)[: rng.integers(min(number, 1), 4)]
        if is_signed:
            table = signed_table(rng, sizes[parents], size)
        else:
            table = random_table(rng, int(sizes[parents].prod()), size, zero_share)
        variables.append(variable(f"v{number}", table.tolist(), *(f"v{parent}" for parent in parents)))
    return variables


def joint(variables, evidence=None):
    """An axis for each variable, not normalised, and 0 wherever the evidence does not hold."""
    axes, operands = {each["name"]: axis for axis, each in enumerate(variables)}, []
    for each in variables:
        family = [axes[name] for name in [*each["parents"], each["name"]]]
        operands += [np.reshape(each["table"], [len(variables[axis]["states"]) for axis in family]), family]
        if state := (evidence or {}).get(each["name"], each.get("observed")):
            operands += [np.array(each["states"]) == state, family[-1:]]
    return np.einsum(*operands, list(axes.values()))


def marginal(distribution, *axes):
    return np.einsum(distribution, list(range(distribution.ndim)), list(axes)) / distribution.sum()


def joint_of(model):
    """Over a flattened network's own variables, by way of its export."""
    exported = model.as_bayesian_network().model_dump(exclude_none=True)["variables"]
    return marginal(joint(exported), *range(len(model.states)))


def values(distribution):
    return np.array(list(distribution.values()))

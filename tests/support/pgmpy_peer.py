"""pgmpy's engine for one of our networks. Its own reader takes many seconds over a large file."""

import numpy as np
from pgmpy.factors.discrete import TabularCPD
from pgmpy.inference import VariableElimination
from pgmpy.models import DiscreteBayesianNetwork


def engine(definition):
    states = {variable.name: variable.states for variable in definition.variables}
    network = DiscreteBayesianNetwork([(p, v.name) for v in definition.variables for p in v.parents])
    network.add_nodes_from(states)
    for variable in definition.variables:
        columns, sizes = np.transpose(variable.table), [len(states[p]) for p in variable.parents]
        names = {name: states[name] for name in [variable.name, *variable.parents]}
        table = TabularCPD(
            variable.name, len(columns), columns / columns.sum(0), variable.parents, sizes, names
        )
        network.add_cpds(table)
    return VariableElimination(network)

"""Turn pairwise links, which may form cycles, into a Bayesian network (Gelly, Bredeche and Sebag 2005).

Each link becomes a child of its two ends that is observed to be true. Its chance of being true, the
link's *potential*, is fitted so that the pair's joint distribution is the one that the link states.
"""

from collections.abc import Sequence

import numpy as np

from planner.arrays import Floats
from planner.errors import InvalidInputError
from planner.inference.core.names import States, look_up
from planner.inference.core.network import BayesianNetwork, Variable
from planner.inference.core.tables import SUM_TOLERANCE, conditional, ratio, read_link
from planner.inference.definition import FitOptions, LinkDefinition
from planner.inference.exact.posteriors import ExactInference
from planner.inference.flattened.potentials import FITS, Field, Link, StatedLink, fit_report
from planner.inference.results import PotentialFit

_REPAIR_SWEEPS = 2000
_REPAIR_REMEDY = 'correct it, or set "fit": {"repair": true}'


def flatten(
    ordinary: BayesianNetwork, definitions: Sequence[LinkDefinition], options: FitOptions
) -> tuple[BayesianNetwork, PotentialFit | None]:
    """The marginals to be kept are those of the `ordinary` network, which has no links."""
    given, stated = _read_links(ordinary, definitions, options.repair)
    report = None
    if stated:
        field = Field(ordinary, given, stated)
        report = _report(field, FITS[options.method](field, options))
        worst = max(zip(report.links, field.links, strict=True), key=lambda pair: pair[0].residual)
        if options.method == "proportional" and worst[0].residual > options.tolerance:
            raise InvalidInputError(
                f"{worst[1].label}: no joint distribution with all the links' tables was found; this one is "
                f"still off by {worst[0].residual:.3g} after {report.sweeps} sweeps. Correct the tables on "
                'its cycles, or set "fit": {"method": "compromise"}'
            )
    variables, names = list(ordinary.variables), set(ordinary.numbers)
    for link in [*stated, *given]:
        stem = name = "~".join(variables[end].name[:100] for end in link.ends)
        copy = len(variables)
        while name in names:
            name, copy = f"{stem}~{copy}", copy + 1
        names.add(name)
        table = np.stack([1 - link.potential, link.potential], axis=-1)
        variables.append(Variable(name, States(["false", "true"], name), link.ends, table, observed=1))
    return BayesianNetwork(variables), report


def _read_links(
    network: BayesianNetwork, definitions: Sequence[LinkDefinition], repair: bool
) -> tuple[list[Link], list[StatedLink]]:
    """The links whose potentials are given, and those whose potentials are to be fitted."""
    given: list[Link] = []
    tabled: list[Link] = []
    for definition in definitions:
        label = definition.label
        source, target = (
            look_up(network.numbers, end, label) for end in (definition.source, definition.target)
        )
        if source == target or source in network.observed or target in network.observed:
            raise InvalidInputError(f"{label}: its ends must be two different variables, neither observed")
        weights = read_link(definition, network.sizes[source], network.sizes[target], label)
        (tabled if definition.potential is None else given).append(Link(label, (source, target), weights))
    if not tabled:
        return given, []
    ends = sorted({end for link in tabled for end in link.ends})
    marginals = ExactInference(network).posteriors(ends, network.observed)
    by_pair: dict[frozenset[int], list[StatedLink]] = {}
    for link in tabled:
        joint = stated_joint(
            link.label, link.potential, marginals[link.ends[0]], marginals[link.ends[1]], repair
        )
        stated = StatedLink(link.label, link.ends, link.potential, joint)
        by_pair.setdefault(frozenset(link.ends), []).append(stated)
    return given, [_merged(links, repair) for links in by_pair.values()]


def stated_joint(
    label: str, table: Floats, source: Floats, target: Floats, repair: bool, remedy: str = _REPAIR_REMEDY
) -> Floats:
    """The pair's distribution. Scaling rows and columns in turn also removes rounding errors."""
    joint = source[:, None] * table
    implied = joint.sum(axis=0)
    for _ in range(_REPAIR_SWEEPS):
        if abs(joint.sum(axis=0) - target).max() < 1e-14:
            break
        joint = source[:, None] * conditional(joint * ratio(target, joint.sum(axis=0)))
    if abs((joint.sum(axis=0) if repair else implied) - target).max() > 2 * SUM_TOLERANCE:
        raise InvalidInputError(
            f"{label}: its table gives the second variable the probabilities "
            f"{implied.round(6).tolist()!s:.120}, not {target.round(6).tolist()!s:.120}; "
            + ("its zeros allow no repair" if repair else remedy)
        )
    return joint


def _merged(links: list[StatedLink], repair: bool) -> StatedLink:
    """Links between the same two variables state the same thing, whichever way they point."""
    first = links[0]
    joints = np.array([link.joint if link.ends == first.ends else link.joint.T for link in links])
    if not repair and np.ptp(joints, axis=0).max() > 2 * SUM_TOLERANCE:
        raise InvalidInputError(
            f"{first.label}: another link gives this pair a different distribution; {_REPAIR_REMEDY}"
        )
    first.joint = joints.mean(axis=0)
    return first


def _report(field: Field, sweeps: int) -> PotentialFit:
    names = [variable.name for variable in field.network.variables]
    links = [(names[link.ends[0]], names[link.ends[1]], link.potential) for link in field.links]
    return fit_report(sweeps, links, field.residuals())

"""Name each of a reply's routes by its streets, so that no two are called the same."""

from collections import Counter
from collections.abc import Container, Sequence
from math import isnan

from planner import Network
from planner.routing.results import Route

_STREETS_NAMED = 2


def route_labels(network: Network, routes: Sequence[Route]) -> list[str]:
    """A route with the main streets of an earlier one adds the street on which it most differs."""
    labels, seen = list[str](), Counter[str]()
    mains = [_main_streets(network, route) for route in routes]
    for number, (route, label) in enumerate(zip(routes, mains, strict=True)):
        alike = [other for other, main in zip(routes[:number], mains, strict=False) if main == label]
        if alike:
            shared, named = {edge for other in alike for edge in other.edges}, label.split(", ")
            own = (name for name, _ in _lengths(network, route, shared).most_common() if name not in named)
            label = ", ".join(filter(None, [label, next(own, None)]))
        seen[label] += 1
        labels.append(label if seen[label] == 1 else f"{label} (variant {seen[label]})")
    return labels


def longest_streets(lengths: Counter[str]) -> list[str]:
    """The few that name a route, in the order in which they were counted."""
    longest = dict(lengths.most_common(_STREETS_NAMED))
    return [name for name in lengths if name in longest]


def _main_streets(network: Network, route: Route) -> str:
    unnamed = route.edges if len(route.edges) <= 4 else [*route.edges[:2], "…", route.edges[-1]]
    return ", ".join(longest_streets(_lengths(network, route)) or unnamed) or "no road"


def _lengths(network: Network, route: Route, without: Container[str] = ()) -> Counter[str]:
    """In the order in which the streets are met."""
    edges, lengths = network.edges, Counter[str]()
    for edge in (edges.numbers[name] for name in route.edges if name not in without):
        if name := edges.names[edge]:
            lengths[name] += 1 if isnan(edges.length_m[edge]) else round(edges.length_m[edge])
    return lengths

"""Short ways to write networks in the JSON form."""

from planner import Router, read_definition


def constant(seconds):
    return {"kind": "constant", "seconds": seconds}


def pmf(chances):
    return {"kind": "pmf", "seconds": list(chances), "probabilities": list(chances.values())}


def period(start, times, **fields):
    return {"start": start, "distribution": times if isinstance(times, dict) else constant(times)} | fields


def edge(name, times=None, /, **fields):
    """The edge `ab` runs from `a` to `b`. `times` is seconds, a distribution or a list of periods."""
    if isinstance(times, list):
        fields["periods"] = times
    elif times is not None:
        fields["distribution"] = times if isinstance(times, dict) else constant(times)
    return {"id": name, "from": name[0], "to": name[1]} | fields


def chain(count, **fields):
    """Edges `0` to `count − 1` in a row, from node `0` to node `count`."""
    return [{"id": i, "from": i, "to": i + 1} | fields for i in range(count)]


def router_for(*edges, **fields):
    return Router(read_definition({"edges": list(edges)} | fields))

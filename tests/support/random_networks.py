"""Small seeded networks with every feature that can mislead a search."""

import random
from datetime import datetime, timedelta
from itertools import pairwise

DEPART_AT = "2027-03-02T08:00:00+00:00"


def at(seconds):
    """The instant this long after the departure."""
    return (datetime.fromisoformat(DEPART_AT) + timedelta(seconds=seconds)).isoformat()


def clock_at(seconds):
    return at(seconds)[11:19]


def weights(rng, count):
    raw = [rng.random() + 0.05 for _ in range(count)]
    return [value / sum(raw) for value in raw]


def distribution(rng):
    base = rng.randint(0, 40)
    match rng.choice(["zero", "constant", "pmf", "pmf", "jam", "jam", "samples", "cdf"]):
        case "zero":
            return {"kind": "pmf", "seconds": [0, rng.choice([0, 25])], "probabilities": [0.7, 0.3]}
        case "constant":
            return {"kind": "constant", "seconds": base + rng.choice([0, 0.4])}
        case "jam":
            chance = rng.choice([0.002, 0.03, 0.15])
            seconds = [base / 2, base, base + rng.randint(100, 900)]
            return {"kind": "pmf", "seconds": seconds, "probabilities": [0.5, 0.5 - chance, chance]}
        case "samples":
            return {"kind": "samples", "seconds": [rng.randint(0, 60) for _ in range(3)]}
        case "cdf":
            seconds = sorted(rng.sample(range(70), 2))
            return {"kind": "cdf", "seconds": seconds, "probabilities": [rng.random(), 1]}
    seconds = [rng.randint(0, 70) for _ in range(3)]
    return {"kind": "pmf", "seconds": seconds, "probabilities": weights(rng, 3)}


def periods(rng):
    starts = [-600, *sorted(rng.sample(range(1, 150), rng.randint(1, 3)))]
    result = []
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        times = distribution(rng)
        if end and rng.random() < 0.35:
            is_timetabled = rng.random() < 0.7
            first = (end if is_timetabled else start + 1) + rng.randint(0, 40)
            times = {
                "kind": "arrival_cdf",
                "times": [clock_at(first), clock_at(first + rng.randint(1, 90))],
                "probabilities": [rng.random(), 1],
                "timetabled": is_timetabled,
            }
        result.append({"start": clock_at(start), "distribution": times})
    return result


def random_network(seed):
    """A network in the JSON form in which some route leads from `n0` to `end`."""
    rng = random.Random(seed)
    nodes = [f"n{number}" for number in range(rng.randint(2, 6))] + ["end"]
    pairs = list(pairwise(nodes))
    pairs += [(rng.choice(nodes), rng.choice(nodes)) for _ in range(rng.randint(3, 10))]
    pairs += rng.sample(pairs, 2)
    document = {"step_s": rng.choice([1, 1, 3, 5]), "edges": []}
    has_regimes, varying = rng.random() < 0.4, rng.choice([0, 0.4, 0.9])
    if has_regimes:
        names = zip(["dry", "wet", "ice"], weights(rng, rng.randint(2, 3)), strict=False)
        document["regimes"] = [{"name": name, "probability": share} for name, share in names]
    for number, (tail, head) in enumerate(pairs):
        edge = {"id": f"e{number}", "from": tail, "to": head}
        if rng.random() < varying:
            edge["periods"] = periods(rng)
        else:
            edge["periods"] = [{"start": "00:00", "distribution": distribution(rng)}]
        if has_regimes and rng.random() < 0.6:
            edge["periods"] += [period | {"regime": "wet"} for period in periods(rng)]
        document["edges"].append(edge)
    if rng.random() < 0.3:
        document["turn_restrictions"] = restrictions(rng, document["edges"], len(nodes) - 1)
    return document


def restrictions(rng, edges, spine_length):
    """Each ban begins off the first `spine_length` edges, so that they remain a route."""
    bans = []
    for first in rng.sample(edges[spine_length:], 3):
        ban = [first]
        for _ in range(rng.randint(1, 2)):
            if onward := [edge for edge in edges if edge["from"] == ban[-1]["to"]]:
                ban.append(rng.choice(onward))
        if len(ban) > 1:
            bans.append({"edges": [edge["id"] for edge in ban]})
    return bans

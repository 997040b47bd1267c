"""Seeded street grids that are too large to enumerate, with assumed and stated times and dead ends."""

import random
from itertools import product


def random_town(seed, side):
    """In the JSON form. Corners are called `x,y`, and the nodes of dead ends `x,y+1` and so on."""
    rng, edges = random.Random(seed), []
    points = {f"{x},{y}": (x / 500, y / 500) for x, y in product(range(side), repeat=2)}

    def join(one, other, is_two_way):
        times = _random_times(rng)
        edges.append({"id": f"{one}>{other}", "from": one, "to": other} | times)
        if is_two_way:
            edges.append({"id": f"{other}>{one}", "from": other, "to": one} | times)

    for x, y in product(range(side), repeat=2):
        for next_x, next_y in ((x + 1, y), (x, y + 1)):
            if max(next_x, next_y) < side:
                is_rim = {x, y} & {0, side - 1}
                join(f"{x},{y}", f"{next_x},{next_y}", is_rim or rng.random() < 0.85)
        stem = f"{x},{y}"
        for depth in range(1, rng.choice([1, 1, 1, 2, 4])):
            points[leaf := f"{x},{y}+{depth}"] = (x / 500 + depth / 5000, y / 500 + depth / 5000)
            join(stem, leaf, True)
            stem = leaf
    nodes = [{"id": node, "lon": lon, "lat": lat} for node, (lon, lat) in points.items()]
    return {"step_s": 5, "correlation": rng.choice([0.1, 0.25, 0.5]), "nodes": nodes, "edges": edges}


def _random_times(rng):
    if rng.random() < 0.6:
        road_class, speed_kph = rng.choice([("arterial", 50), ("collector", 40), ("local", 30)])
        road = {"length_m": rng.randint(150, 350), "speed_kph": speed_kph, "road_class": road_class}
        return road | {"signals": int(rng.random() < 0.2)}
    starts = ["00:00", *sorted(f"07:{minute}" for minute in rng.sample(range(10, 40), rng.randint(0, 2)))]
    return {"periods": [{"start": start, "distribution": _quick_but_risky(rng)} for start in starts]}


def _quick_but_risky(rng):
    usual_s, jam = rng.uniform(8, 25), rng.choice([0.005, 0.02, 0.06])
    seconds = [usual_s, usual_s * rng.uniform(1.1, 1.8), rng.uniform(120, 500)]
    return {"kind": "pmf", "seconds": seconds, "probabilities": [0.7, 0.3 - jam, jam]}

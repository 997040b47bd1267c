"""Where do bounds by abstraction pay? Their gap against time, beside exact inference and pyAgrum's sampling.

    python -m benchmarks.abstraction ../shared/data/bif [--plot docs/images/abstraction.png]

All run on one thread, and are timed in CPU time on a model that has answered nothing yet.
"""

import argparse
import tempfile
from itertools import product
from pathlib import Path
from time import process_time

import numpy as np
import pyagrum
from matplotlib.figure import Figure
from scipy.stats import gamma
from threadpoolctl import threadpool_limits

from planner.errors import TooLargeError
from planner.inference.models import ModelDefinition, build_model, export_model, read_model

TOLERANCES = [0.5, 0.2, 0.05, 0.01]
SAMPLING_S = [0.1, 1.0]
REPEATS = 2
LATE = {"train0_station0": "10"}


def shifted(starts, mean, states, shape=2):
    """A row for each start: that many states plus a gamma delay, kept within the states."""
    ends = np.arange(states - 1) + 0.5
    return np.diff(gamma.cdf(ends - starts[..., None], shape, scale=mean / shape), prepend=0, append=1)


def variable(name, table, parents):
    rows = table.reshape(-1, table.shape[-1]).tolist()
    return {"name": name, "states": list(range(table.shape[-1])), "parents": parents, "table": rows}


def railway(trains, stations, states, mishap=1.0, seed=0):
    """Knock-on delay on a line, in minutes.

    A train leaves a station as late as it left the last, less the slack in its running time, or as late as
    the train ahead, less the buffer between them. It then loses a further `mishap` minutes on average.
    """
    rng, minutes, variables = np.random.default_rng(seed), np.arange(states), []
    for station, train in product(range(stations), range(trains)):
        parents, start = [], np.zeros(())
        for before, margin in (
            ((train, station - 1), rng.uniform(1, 2)),
            ((train - 1, station), rng.uniform(1, 4)),
        ):
            if min(before) >= 0:
                parents.append("train{}_station{}".format(*before))
                start = np.maximum.outer(start, minutes - margin)
        table = shifted(start, mishap * rng.uniform(0.7, 1.3), states, shape=1)
        variables.append(variable(f"train{train}_station{station}", table, parents))
    return ModelDefinition({"kind": "bayesian_network", "variables": variables}).root


def route(junctions, states):
    """The paper's own case: the arrival time at each junction follows from that at the one before."""
    mean = 0.6 * states / junctions
    variables = [variable("t0", shifted(np.zeros(()), mean, states), [])]
    table = shifted(np.arange(states), mean, states)
    variables += [variable(f"t{number + 1}", table, [f"t{number}"]) for number in range(junctions - 1)]
    return ModelDefinition({"kind": "bayesian_network", "variables": variables}).root


def timed(definition, query):
    """The least of a few first calls, in milliseconds, and the reply."""
    times = []
    while len(times) < REPEATS and sum(times) < 4000:
        model, start = build_model(definition), process_time()
        reply = model.infer(query)
        times.append(1000 * (process_time() - start))
    return min(times), reply


def sampled(definition, target, evidence, seconds):
    """The CDF by likelihood weighting, and the milliseconds that it took."""
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "model.bifxml")).write_bytes(export_model(build_model(definition), "xmlbif"))
        network = pyagrum.loadBN(str(path))
    for limit in seconds:
        start, engine = process_time(), pyagrum.WeightedSampling(network)
        engine.setEvidence(evidence)
        engine.setEpsilon(1e-12)
        engine.setMinEpsilonRate(1e-12)
        engine.setMaxTime(limit)
        engine.makeInference()
        yield 1000 * (process_time() - start), engine.posterior(target).toarray().cumsum()


def compare(title, definition, evidence, axes, target=None):
    target = target or definition.variables[-1].name
    query = {"query": [target], "evidence": evidence, "time_limit_s": 60}

    def bounded(**fields):
        milliseconds, reply = timed(definition, query | {"method": "bounds"} | fields)
        lower, upper = np.array([reply.bounds[target].cdf_lower, reply.bounds[target].cdf_upper])
        return milliseconds, (upper - lower).max(), lower, upper

    tolerances = TOLERANCES if axes else [0.05]
    curve, last = [bounded(tolerance=tolerance) for tolerance in tolerances], bounded()
    try:
        exact_ms, reply = timed(definition, query)
        truth = np.cumsum(list(reply.posteriors[target].values()))
        assert all((low <= truth + 1e-9).all() and (truth <= high + 1e-9).all() for *_, low, high in curve)
    except TooLargeError:
        exact_ms, truth = None, (last[2] + last[3]) / 2
    samples = [(ms, abs(cdf - truth).max()) for ms, cdf in sampled(definition, target, evidence, SAMPLING_S)]
    shown = [curve[tolerances.index(0.05)], bounded(tolerance=0.05, split="most_probable"), last]
    cells = [f"{exact_ms:,.0f}" if exact_ms else "refused"]
    cells += [f"{ms:,.0f} ({figure:.3f})" for ms, figure, *_ in [*shown, *samples]]
    print(f"| {title} | {' | '.join(cells)} |", flush=True)
    if axes:
        [line] = axes.loglog([c[0] for c in curve], [max(c[1], 1e-3) for c in curve], "o-", label=title)
        axes.loglog(*zip(*samples, strict=True), "x:", color=line.get_color())
        if exact_ms:
            axes.axvline(exact_ms, color=line.get_color(), linestyle="--")


def compare_splits(folder):
    print("\n| Network | `max_states` | `narrowing` | `most_probable` |\n|---|---|---|---|")
    for title, definition, target, evidence, count in (
        ("4 trains, 8 stations, 60 states", railway(4, 8, 60), "train3_station7", LATE, 16),
        ("Route of 30 junctions, 200 states", route(30, 200), "t29", {}, 16),
        ("barley", read_model(folder / "barley.bif"), "udb", {}, 8),
    ):
        query, cells = {"query": [target], "evidence": evidence, "method": "bounds", "max_states": count}, []
        for split in ("narrowing", "most_probable"):
            milliseconds, reply = timed(definition, query | {"split": split})
            gap = np.subtract(reply.bounds[target].cdf_upper, reply.bounds[target].cdf_lower).max()
            cells.append(f"{milliseconds:,.0f} ({gap:.3f})")
        print(f"| {title} | {count} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of BIF files")
    parser.add_argument("--plot", type=Path)
    arguments, figure = parser.parse_args(), Figure(figsize=(6.5, 4.2), layout="constrained")
    pyagrum.setNumberOfThreads(1)
    axes = figure.subplots()
    titles = ["Network", "Exact", "Bounds to 0.05", "The same by `most_probable`", "Bounds to the end"]
    print(f"| {' | '.join(titles)} | Sampled | Longer |\n{'|---' * 7}|")
    for shape in ((3, 8, 60), (4, 6, 40), (4, 8, 60), (4, 8, 70), (5, 8, 30), (5, 8, 60)):
        title = "{} trains, {} stations, {} states".format(*shape)
        compare(title, railway(*shape), LATE, axes if shape in ((4, 8, 60), (5, 8, 30), (5, 8, 60)) else None)
    compare("4, 8, 60, with delays that outgrow the slack", railway(4, 8, 60, mishap=2.2), LATE, None)
    compare("4, 8, 60, with a late train seen midway", railway(4, 8, 60), {"train2_station5": "15"}, None)
    compare("Route of 30 junctions, 200 states", route(30, 200), {}, None)
    barley = read_model(arguments.folder / "barley.bif")
    compare("barley", barley, {}, None, target="udb")
    compare_splits(arguments.folder)
    axes.set(xlabel="CPU time, ms", ylabel="Gap of the bounds (o), error of sampling (x)")
    axes.set_title("Knock-on delay; dashed lines are exact inference")
    axes.legend(frameon=False)
    if arguments.plot:
        figure.savefig(arguments.plot, dpi=80)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

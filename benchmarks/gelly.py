"""Rerun the two experiments of Gelly, Bredeche and Sebag (2005), and draw their three plots.

    python -m benchmarks.gelly FOLDER [--runs 20]

Every structure over four binary variables learns from the same examples: 543 Bayesian networks and
64 flattened ones. The source is a flattened ring in the first experiment, and a Bayesian diamond in
the second. Each run draws new tables for it. So that averages compare like with like, a flattened
network counts once for each Bayesian network that joins the same pairs. Flattened networks are fitted
twice: by proportional fitting, and by the paper's own Algorithms 1 and 2.
"""

import argparse
from itertools import combinations, product
from pathlib import Path

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from planner.inference.learning.parameters import learn_tables
from planner.inference.models import ModelDefinition, build_model
from planner.inference.options import LearningOptions

NAMES = "abcd"
PAIRS = list(combinations(NAMES, 2))
SIZES = [10, 25, 50, 100, 250, 1000]
HISTOGRAM_SIZE = 50
METHODS = {"flattened": "proportional", "flattened, paper's fit": "paper"}
COLOURS = dict(zip(["Bayesian", *METHODS], ["#c0603a", "#2a6f97", "#7a9e3b"], strict=True))


def subsets(items):
    return [chosen for count in range(len(items) + 1) for chosen in combinations(items, count)]


FAMILIES = {name: subsets([other for other in NAMES if other != name]) for name in NAMES}
# Each gives the parents of a, b, c and d.
ACYCLIC = [
    parents
    for parents in product(*FAMILIES.values())
    if nx.is_directed_acyclic_graph(nx.DiGraph(dict(zip(NAMES, parents, strict=True))))
]


def links_of(parents):
    of = dict(zip(NAMES, parents, strict=True))
    return tuple((a, b) for a, b in PAIRS if a in of[b] or b in of[a])


def ring(rng):
    return np.einsum("ab,bc,cd,da->abcd", *rng.uniform(size=(4, 2, 2)))


def diamond(rng):
    return np.einsum("a,ab,ac,bcd->abcd", *(rng.dirichlet([1, 1], [2] * count) for count in (0, 1, 1, 2)))


def learned(kind, examples, parents=None, **fields):
    variables = [
        {"name": n, "states": ["0", "1"], "parents": list((parents or {}).get(n, ()))} for n in NAMES
    ]
    structure = ModelDefinition({"kind": kind, "variables": variables} | fields).root
    return build_model(learn_tables(structure, examples, LearningOptions())[0]).network


def log_factor(network, number):
    """A variable's table at each of the 16 joint states. A link's own variable is true."""
    states = [*np.indices((2,) * len(NAMES)), *[1] * len(PAIRS)]
    return np.log(network.variables[number].table[tuple(states[each] for each in network.families[number])])


def divergence(source, log_model):
    return float((source * (np.log(source) - log_model + np.log(np.exp(log_model).sum()))).sum())


def score_structures(source, examples):
    """The divergence from the source of every Bayesian network, and of its flattened counterparts."""
    # A table is learned from its family alone, so 32 of them make all 543 networks.
    tables = {
        (name, parents): log_factor(learned("bayesian_network", examples, {name: parents}), number)
        for number, name in enumerate(NAMES)
        for parents in FAMILIES[name]
    }
    bayesian = [sum(tables[family] for family in zip(NAMES, each, strict=True)) for each in ACYCLIC]
    kinds = [bayesian]
    for method in METHODS.values():
        by_links = {}
        for pairs in subsets(PAIRS):
            links = [{"from": a, "to": b} for a, b in pairs]
            network = learned("flattened", examples, links=links, fit={"method": method})
            by_links[pairs] = sum(log_factor(network, number) for number in range(len(network.variables)))
        kinds.append([by_links[links_of(each)] for each in ACYCLIC])
    return [[divergence(source, each) for each in models] for models in kinds]


def experiment(generator, runs):
    """For each kind of network, divergences by run, sample size and structure."""
    rng, scores = np.random.default_rng(0), {kind: [] for kind in COLOURS}
    for _ in range(runs):
        source = generator(rng)
        source /= source.sum()
        drawn = rng.choice(source.size, SIZES[-1], p=source.ravel())
        examples = [dict(zip(NAMES, f"{state:04b}", strict=True)) for state in drawn]
        for size in SIZES:
            for kind, found in zip(scores, score_structures(source, examples[:size]), strict=True):
                scores[kind].append(found)
    return {kind: np.reshape(found, (runs, len(SIZES), -1)) for kind, found in scores.items()}


def best_and_average(scores):
    """By run and sample size. The best structure is that with the least mean divergence at that size."""
    best = scores.mean(axis=0).argmin(axis=1)
    return {"best": scores[:, range(len(SIZES)), best], "average": scores.mean(axis=2)}


def print_table(title, scores):
    print(f"\n| {title} | {' | '.join(map(str, SIZES))} |\n|{'---|' * (len(SIZES) + 1)}")
    lines = {kind: best_and_average(found) for kind, found in scores.items()}
    for line, bayesian in lines["Bayesian"].items():
        for kind, found in lines.items():
            print(f"| {line} {kind} | {' | '.join(f'{each:.4f}' for each in found[line].mean(axis=0))} |")
        for kind in METHODS:
            gaps = lines[kind][line] - bayesian
            errors = gaps.std(axis=0, ddof=1) / np.sqrt(len(gaps))
            cells = (f"{gap:+.4f} ± {2 * e:.4f}" for gap, e in zip(gaps.mean(axis=0), errors, strict=True))
            print(f"| {kind}, less Bayesian | {' | '.join(cells)} |")


def draw_curves(title, scores, path):
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    for kind, found in scores.items():
        for (line, values), style in zip(best_and_average(found).items(), ("-", "--"), strict=True):
            axes.loglog(SIZES, values.mean(axis=0), style, color=COLOURS[kind], label=f"{line} {kind}")
    axes.set(title=title, xlabel="Examples", ylabel="KL divergence from the source, nats")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=80)


def draw_histogram(scores, path):
    figure = Figure(figsize=(6, 4), layout="constrained")
    axes = figure.subplots()
    means = [found[:, SIZES.index(HISTOGRAM_SIZE)].mean(axis=0) for found in scores.values()]
    shares = [np.full(len(each), 1 / len(each)) for each in means]
    axes.hist(means, 14, weights=shares, color=list(COLOURS.values()), label=list(scores))
    axes.set(title=f"Bayesian source, {HISTOGRAM_SIZE} examples", xlabel="KL divergence, nats")
    axes.set_ylabel("Share of structures")
    axes.legend(frameon=False)
    figure.savefig(path, dpi=80)
    for kind, each in zip(scores, means, strict=True):
        print(f"{kind}, {HISTOGRAM_SIZE} examples: mean {each.mean():.4f}, deviation {each.std():.4f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="for the plots")
    parser.add_argument("--runs", type=int, default=20)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    for title, generator in (("Flattened source", ring), ("Bayesian source", diamond)):
        scores = experiment(generator, arguments.runs)
        print_table(title, scores)
        for kind, found in scores.items():
            best = found[:, SIZES.index(HISTOGRAM_SIZE)].mean(axis=0).argmin()
            structure = ACYCLIC[best] if kind == "Bayesian" else links_of(ACYCLIC[best])
            print(f"best {kind} at {HISTOGRAM_SIZE} examples: {structure}")
        draw_curves(title, scores, arguments.folder / f"gelly-{generator.__name__}.png")
    draw_histogram(scores, arguments.folder / "gelly-structures.png")


if __name__ == "__main__":
    main()

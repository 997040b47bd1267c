"""Time exact inference beside pyAgrum, and forward-backward beside hmmlearn.

    python -m benchmarks.inference ../shared/data/bif

All run on one thread, and are timed in CPU time. Answers are compared as they are timed.
"""

import argparse
import multiprocessing
import signal
from functools import reduce
from pathlib import Path
from statistics import geometric_mean, median
from time import process_time

import numpy as np
import pyagrum
from hmmlearn.hmm import CategoricalHMM
from threadpoolctl import threadpool_limits

from planner.inference.models import build_model, read_model

OBSERVED = 5
CHOICES = 5  # of observed variables, for each network
REUSES = 3
# A whole junction tree of munin1 needs gigabytes, so there pyAgrum prunes for one target at a time.
ONE_AT_A_TIME = {"munin1"}
# Even so, some choices take it minutes. They are left out, which favours it.
PEER_LIMIT_S = 1.5


def timed(work, *arguments):
    start = process_time()
    result = work(*arguments)
    return 1000 * (process_time() - start), result


def sample(network, rng):
    """One state of every variable, so that any part of it is possible evidence."""
    states = {}
    for number in network.order:
        variable = network.variables[number]
        row = variable.table[tuple(states[parent] for parent in variable.parents)]
        states[number] = rng.choice(len(row), p=row)
    return {v.name: list(v.states)[states[number]] for number, v in enumerate(network.variables)}


class Agrum:
    def __init__(self, network, is_one_at_a_time):
        self.network, self.is_one_at_a_time, self.engine = network, is_one_at_a_time, None

    def posteriors(self, evidence):
        targets = [name for name in self.network.names() if name not in evidence]
        if self.engine is None:
            self.engine = pyagrum.LazyPropagation(self.network)
            self.engine.setEvidence(evidence)
        else:
            self.engine.updateEvidence(evidence)  # keeps its junction tree
        found = {}
        for target in targets:
            if self.is_one_at_a_time:
                self.engine.setTargets({target})
            found[target] = self.engine.posterior(target).toarray()
        return found


def peer_finishes(network, evidence):
    """Tried in a child process, since nothing else interrupts it."""

    def attempt():
        signal.setitimer(signal.ITIMER_PROF, PEER_LIMIT_S)
        Agrum(network, is_one_at_a_time=True).posteriors(evidence)

    child = multiprocessing.get_context("fork").Process(target=attempt)
    child.start()
    child.join()
    return child.exitcode == 0


def compare_posteriors(path, rng):
    """Milliseconds, ours and theirs: for a first call, and with a reused plan. Medians over the choices."""
    definition, theirs, rows = read_model(path), pyagrum.loadBN(str(path)), []
    while len(rows) < CHOICES:
        model, peer = build_model(definition), Agrum(theirs, path.stem in ONE_AT_A_TIME)
        observed, calls, last = rng.permutation(list(model.states))[:OBSERVED].tolist(), [], None
        if peer.is_one_at_a_time:
            states = sample(model.network, rng)
            if not peer_finishes(theirs, {name: states[name] for name in observed}):
                print(f"({path.stem}: a choice took pyAgrum over {PEER_LIMIT_S} s, and is left out)")
                continue
        while len(calls) <= REUSES:
            states = sample(model.network, rng)
            if (evidence := {name: states[name] for name in observed}) == last:
                continue  # pyAgrum would answer from its cache of results
            our_ms, reply = timed(model.infer, {"evidence": evidence})
            their_ms, expected = timed(peer.posteriors, evidence)
            for name, posterior in expected.items():
                assert np.allclose(list(reply.posteriors[name].values()), posterior, atol=1e-5), name
            calls.append((our_ms, their_ms))
            last = evidence
        rows.append([*calls[0], *np.median(calls[1:], axis=0)])
    return np.median(rows, axis=0)


def compare_forward_backward(rng, factors=4, states=6, symbols=8, steps=1000):
    moves = rng.dirichlet(np.ones(states), (factors, states))
    potentials = rng.random((factors, states, symbols)) + 0.1
    names, readings = [f"f{number}" for number in range(factors)], rng.integers(symbols, size=(steps, 1))
    model = build_model(
        {
            "kind": "fhhmm",
            "factors": [{"name": name, "states": list(range(states))} for name in names],
            "links": [
                {"from": name, "to": name, "dynamic": True, "table": table.tolist()}
                for name, table in zip(names, moves, strict=True)
            ],
            "channels": [
                {
                    "name": "y",
                    "states": list(range(symbols)),
                    "links": [
                        {"from": n, "potential": p.tolist()} for n, p in zip(names, potentials, strict=True)
                    ],
                }
            ],
        }
    )
    query = {"readings": [{"y": str(symbol)} for symbol in readings[:, 0]], "task": "smooth"}
    runs = [timed(model.track, query) for _ in range(5)]
    ours, found = median(ms for ms, _ in runs), [list(step.values()) for step in runs[0][1].posteriors["f0"]]

    peer = CategoricalHMM(states**factors, implementation="scaling")  # the faster of its two
    peer.startprob_, peer.transmat_ = model.chain.initial.ravel(), reduce(np.kron, moves)
    peer.emissionprob_ = model.chain.emissions[0].reshape(symbols, -1).T
    theirs, expected = min((timed(peer.predict_proba, readings) for _ in range(2)), key=lambda run: run[0])
    assert np.allclose(found, expected.reshape(steps, states, -1).sum(axis=2), atol=1e-10)
    return ours, theirs


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of BIF files")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng, speedups = np.random.default_rng(arguments.seed), []
    pyagrum.setNumberOfThreads(1)
    print("| Network | First call, ms | pyAgrum | Ratio | Reused plan, ms | pyAgrum | Ratio |")
    print("|---|---|---|---|---|---|---|")
    for path in sorted(arguments.folder.glob("*.bif"), key=lambda path: path.stat().st_size):
        first, their_first, reused, their_reused = compare_posteriors(path, rng)
        speedups.append((their_first / first, their_reused / reused))
        print(
            f"| {path.stem} | {first:.3g} | {their_first:.3g} | {speedups[-1][0]:.1f} "
            f"| {reused:.3g} | {their_reused:.3g} | {speedups[-1][1]:.1f} |",
            flush=True,
        )
    first, reused = map(geometric_mean, zip(*speedups, strict=True))
    print(f"| Geometric mean | | | {first:.1f} | | | {reused:.1f} |")
    ours, theirs = compare_forward_backward(rng)
    print(f"\nForward-backward: {ours:.1f} ms, hmmlearn {theirs:,.0f} ms, ratio {theirs / ours:.0f}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()

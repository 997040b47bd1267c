"""Are planted hierarchies recovered from their samples alone, and do they pay when samples are few?

    python -m benchmarks.learning [--runs 10]

Each run plants two factors, of 2 groups of 3 and of 2 groups of 2, which six channels read. Scores are the
log-likelihood of each of 5,000 unseen steps, less that under the planted model.
"""

import argparse
from time import process_time

import numpy as np

from planner.inference.from_table import learn_model
from tests.support.chains import as_steps, matched_states, planted, sample

FORMS = {"hierarchies": ["2x3", "2x2"], "flat factors": ["6", "4"], "one flat chain": ["24"]}
FEW, MANY, UNSEEN = [200, 400, 1000], 5000, 5000


def learned(readings, steps, factors):
    table = {name: column[:steps] for name, column in readings.items()}
    return learn_model(table, kind="fhhmm", factors=factors, time_limit_s=600).model


def is_recovered(model, source, readings, hidden):
    """Each learned state stands for a planted one at nine steps in ten, and the groups are the same."""
    if model.chain.space.shape != source.chain.space.shape:
        return False
    for factor, (ours, theirs) in enumerate(
        zip(model.chain.trees.values(), source.chain.trees.values(), strict=True)
    ):
        order, agreement = matched_states(model, readings, factor, hidden[factor])
        groups = theirs.tiers[-1].are_siblings[np.ix_(order, order)]
        if agreement < 0.9 or (ours.tiers[-1].are_siblings != groups).any():
            return False
    return True


def score(model, steps):
    return model.track({"readings": steps, "task": "likelihood"}).log_likelihood / len(steps)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    scores, recovered, seconds = np.zeros((runs, len(FEW), len(FORMS))), 0, []
    for run in range(runs):
        source = planted(rng := np.random.default_rng(100 + run))
        (readings, hidden), unseen = sample(source, MANY, rng), as_steps(sample(source, UNSEEN, rng)[0])
        start = process_time()
        model = learned(readings, MANY, FORMS["hierarchies"])
        seconds.append(process_time() - start)
        recovered += is_recovered(model, source, readings, hidden)
        for row, steps in enumerate(FEW):
            models = [learned(readings, steps, factors) for factors in FORMS.values()]
            # A reading that the samples never showed is no state of a learned model.
            known = models[0].states
            kept = [{name: s for name, s in step.items() if s in known.get(name, ())} for step in unseen]
            scores[run, row] = [score(each, kept) - score(source, kept) for each in models]
    print(
        f"Recovered from {MANY:,} steps: {recovered} of {runs}, in a median of {np.median(seconds):.1f} s\n"
    )
    print(f"| Steps | {' | '.join(FORMS)} | Hierarchies beat flat factors |\n|---|---|---|---|---|")
    for steps, found in zip(FEW, scores.transpose(1, 0, 2), strict=True):
        gains = found[:, 0] - found[:, 1]
        error = 2 * gains.std(ddof=1) / np.sqrt(runs)
        means = " | ".join(f"{each:.3f}" for each in found.mean(axis=0))
        print(f"| {steps:,} | {means} | {(gains > 0).sum()} of {runs}, by {gains.mean():.3f} ± {error:.3f} |")


if __name__ == "__main__":
    main()

"""Travel times on `random_town`s, from docs/model.md and SciPy. It shares no code with the planner.

Unlike `tests.support.oracle`, it knows the assumed model and the copula, and works on arrays.
"""

import math
from functools import cache, partial
from itertools import pairwise

import numpy as np
from scipy import integrate, special, stats

STEPS = 1500  # later arrivals, which are very rare, are counted at the last step
CLASSES = ["motorway", "arterial", "collector", "local"]


def split(seconds, masses, step_s):
    """Put masses on the grid, keeping their mean."""
    below, upper_share = np.divmod(np.divide(seconds, step_s), 1)
    return np.bincount(
        np.r_[below, below + 1].astype(int), np.r_[masses * (1 - upper_share), masses * upper_share]
    )


class TownOracle:
    """For weekday trips in UTC. `figures` are the assumed model's, and `regimes` are probabilities."""

    def __init__(self, document, figures, regimes, depart_s):
        self.edges = {edge["id"]: edge for edge in document["edges"]}
        self.step_s, self.rho, self.figures = document["step_s"], document["correlation"], figures
        self.regimes, self.clock_s = np.array(regimes), depart_s + self.step_s * np.arange(STEPS)
        self.borders = stats.norm.ppf(np.r_[0, np.cumsum(regimes)[:-1], 1])
        self.arrivals, self.periods = cache(self.arrivals), cache(self.periods)
        self.stated, self.assumed = cache(self.stated), cache(self.assumed)

    def travel_time(self, path):
        """The chance of each travel time in seconds."""
        masses = self.regimes @ self.arrivals(tuple(path))
        return {int(step) * self.step_s: masses[step] for step in np.flatnonzero(masses)}

    def arrivals(self, path):
        """By regime and step."""
        arrivals = np.zeros((len(self.regimes), STEPS))
        if not path:
            arrivals[:, 0] = 1
            return arrivals
        entries, (period_by_step, times_in) = self.arrivals(path[:-1]), self.periods(path[-1])
        for period in np.unique(period_by_step[entries.sum(axis=0) > 1e-13]).tolist():
            for regime, times in enumerate(times_in(period)):
                later = np.convolve(entries[regime] * (period_by_step == period), times)
                arrivals[regime] += later[:STEPS]
                arrivals[regime, -1] += later[STEPS:].sum()
        return arrivals

    def periods(self, edge_id):
        """The period at each step, and a function from a period to its masses by regime and step."""
        edge = self.edges[edge_id]
        if "periods" in edge:
            starts_s = [3600 * int(p["start"][:2]) + 60 * int(p["start"][3:]) for p in edge["periods"]]
            return np.searchsorted(starts_s, self.clock_s, "right") - 1, partial(self.stated, edge_id)
        middle_of_quarter_h = (self.clock_s // 900 + 0.5) / 4
        tenths = np.rint(10 * np.interp(middle_of_quarter_h, *np.transpose(self.figures["weekday"])))
        rung = round(math.log(3.6 * edge["length_m"] / edge["speed_kph"] / 0.05, 1.03))
        return tenths, partial(
            self.assumed, 0.05 * 1.03**rung, CLASSES.index(edge["road_class"]), edge["signals"]
        )

    def stated(self, edge_id, period):
        distribution = self.edges[edge_id]["periods"][period]["distribution"]
        scores = stats.norm.ppf(np.cumsum(distribution["probabilities"])[:-1])
        by_regime = []
        for probability, ends in zip(self.regimes, pairwise(self.borders), strict=True):
            cdf = [
                integrate.quad(self.joint_density, *ends, args=(score,))[0] / probability for score in scores
            ]
            by_regime.append(split(distribution["seconds"], np.diff([0, *cdf, 1]).clip(0), self.step_s))
        return by_regime

    def joint_density(self, z, score):
        """Of the shared factor being `z`, and the edge's own normal score being at most `score`."""
        given_z = math.erfc((math.sqrt(self.rho) * z - score) / math.sqrt(2 - 2 * self.rho)) / 2
        return given_z * math.exp(-z * z / 2) / math.sqrt(2 * math.pi)

    def assumed(self, free_s, road_class, signals, tenths):
        f, peak = self.figures, tenths / 10
        sigma = math.sqrt(math.log1p(f["block_variation"] ** 2 * self.rho))
        delay_s = free_s * (f["quiet_delay"][road_class] + peak * f["peak_delay"][road_class])
        delay_s += signals * (f["signal_quiet_s"] + peak * f["signal_peak_s"])
        jams = (
            free_s / 3600 * f["peak_jams_per_hour"][road_class] * (peak + (1 - peak) * f["quiet_jam_share"])
        )
        floor_s, scale_s = (
            f["floor"] * free_s,
            (1 - self.rho) * f["block_variation"] ** 2 * f["block_delay_s"],
        )
        by_regime = []
        for factor in np.diff(stats.norm.cdf(self.borders - sigma)) / self.regimes:
            # The gamma's pieces between grid points, each at its mean. Its last thousandth is one piece.
            shape, cuts = (
                factor * delay_s / scale_s,
                (self.step_s * np.arange(200) - floor_s).clip(0) / scale_s,
            )
            cuts = cuts[
                np.count_nonzero(cuts == 0) - 1 : np.argmax(special.gammaincc(shape, cuts) <= 1e-3) + 1
            ]
            masses, moments = (-np.diff(special.gammaincc(a, cuts), append=0) for a in (shape, shape + 1))
            means_s = floor_s + factor * delay_s * moments / masses.clip(1e-300)
            jam_s = 5 * np.rint((floor_s + factor * delay_s + np.array(f["jam_seconds"])) / 5)
            chances = np.r_[masses * (1 - factor * jams), factor * jams * np.array(f["jam_shares"])]
            by_regime.append(split(np.r_[means_s, jam_s], chances, self.step_s))
        return by_regime

"""Fit how strongly readings count, and for how long, by foretelling a feed's own history."""

import numpy as np
from scipy.optimize import approx_fprime, least_squares, minimize
from scipy.special import ndtri

from planner.arrays import Floats, Records
from planner.fitting.live.examples import Examples, examples_in
from planner.fitting.live.network_state import learn_network_state
from planner.live.correction import CONFIDENCES
from planner.live.layer import Forecasting
from planner.live.readings import COMPARED
from planner.network.core import Network
from planner.network.dynamics import (
    DAYS,
    FACTOR_RANGE,
    LEAST_PRIOR,
    LEAST_SPREAD,
    MOST_PRIOR,
    MOST_SPREAD,
    Dynamics,
)
from planner.traffic.model import build_model

# How far the figures are expected to lie from those that the network had: a weight, and logarithms.
_WEIGHT_DEVIATION, _PRIOR_DEVIATION, _EFFECT_DEVIATION = 0.1, 1.0, 1.0
_TRIP_LEVEL_PRIOR = 1000  # in readings
_INDEPENDENT_LEGS = 5  # in a journey, for all that it may have more
_DENSITIES = np.exp(-(ndtri(CONFIDENCES) ** 2) / 2)  # the pinball loss at each confidence goes with this


def with_dynamics(network: Network, feed: list[Records], is_of_pings: bool) -> Network:
    """A network keeps what it had where the feed is too short to tell."""
    model = build_model(network)
    if is_of_pings and feed:
        network = network.with_settings(dynamics=_with_trip_level(Forecasting(network, model), feed))
    forecasting = Forecasting(network, model)
    readings = np.concatenate([np.empty(0, COMPARED), *map(forecasting.compared, feed)], dtype=COMPARED)
    readings = readings[np.argsort(readings["time_s"], kind="stable")]
    if not (examples := examples_in(forecasting, readings)):
        return network
    dynamics = _with_level(forecasting.dynamics, examples)
    dynamics = _with_spread(dynamics, examples, network.correlation or 0.0, is_of_pings)
    state = None
    if network.correlation:
        factors = _shared_factors(dynamics, examples, network.correlation)
        state = learn_network_state(network, readings, examples.known_slot, examples.start_s, factors)
    return network.with_settings(dynamics=dynamics, network_state=state or network.settings.network_state)


def _with_trip_level(forecasting: Forecasting, feed: list[Records]) -> Dynamics:
    """A fit to pings holds from door to door, on the routes that it recommends.

    The roads that were driven have a level of their own, which must not be taken for news.
    """
    before = forecasting.dynamics
    ratios = 1.0 + np.concatenate(
        [forecasting.usual.compared(part)["excess"] for part in feed], dtype=np.float64
    )
    level = (ratios.sum() + _TRIP_LEVEL_PRIOR * before.trip_level) / (len(ratios) + _TRIP_LEVEL_PRIOR)
    return before.model_copy(update={"trip_level": round(float(np.clip(level, *FACTOR_RANGE)), 3)})


def _shared_factors(dynamics: Dynamics, examples: Examples, correlation: float) -> Floats:
    """By journey, how far it was from its live mean, in deviations of the part that all its legs share."""
    outlook = dynamics.outlook(examples.evidence, examples.age_s)
    live_s, spread = examples.usual_s * outlook.level, dynamics.spread(outlook.features(examples.variation))
    missed_s = examples.seconds - examples.mean_s - np.bincount(examples.journey, live_s - examples.usual_s)
    together_s = np.bincount(examples.journey, live_s * examples.variation * np.exp(spread))
    return np.asarray(missed_s / (np.sqrt(correlation) * together_s + 1))


def _with_level(before: Dynamics, examples: Examples) -> Dynamics:
    """By least squares on the legs' excesses."""
    start = np.r_[before.weights, np.log(before.priors).ravel()]
    is_weight = np.arange(len(start)) < DAYS
    deviations = np.where(is_weight, _WEIGHT_DEVIATION, _PRIOR_DEVIATION)
    share = min(_INDEPENDENT_LEGS * len(examples.seconds) / len(examples.excess), 1)
    weights = np.sqrt(share * examples.usual_s / examples.usual_s.mean()) / max(examples.excess.std(), 0.01)

    def with_figures(figures: Floats, decimals: int = 12) -> Dynamics:
        priors = np.exp(figures[DAYS:]).round(decimals).clip(LEAST_PRIOR, MOST_PRIOR).reshape(-1, DAYS)
        return before.model_copy(
            update={"weights": figures[:DAYS].round(decimals).tolist(), "priors": priors.tolist()}
        )

    def misses(figures: Floats) -> Floats:
        level = with_figures(figures).outlook(examples.evidence, examples.age_s).level
        return np.r_[weights * (level - 1 - examples.excess), (figures - start) / deviations]

    bounds = (np.where(is_weight, 0, np.log(LEAST_PRIOR)), np.where(is_weight, 1, np.log(MOST_PRIOR)))
    # Single precision hides the effect of the usual, tiny step.
    found = least_squares(
        misses,
        start.clip(*bounds),
        lambda figures: approx_fprime(figures, misses, 0.02 * deviations),
        bounds,
        x_scale=deviations,
        ftol=1e-4,
        max_nfev=20,
    )
    return with_figures(found.x, decimals=3)


def _with_spread(dynamics: Dynamics, examples: Examples, correlation: float, is_of_pings: bool) -> Dynamics:
    """By the pinball loss of whole journeys, whose quantiles are moved and stretched as their legs are."""
    outlook, journey = dynamics.outlook(examples.evidence, examples.age_s), examples.journey
    features = outlook.features(examples.variation).astype(np.float64)
    deviations_s = examples.usual_s * examples.variation + 1e-3

    def deviation_s(by_leg: Floats) -> Floats:
        apart, together = np.bincount(journey, by_leg**2), np.bincount(journey, by_leg) ** 2
        return np.sqrt((1 - correlation) * apart + correlation * together)

    mean_s = examples.mean_s + np.bincount(journey, examples.usual_s * (outlook.level - 1))
    scores = (examples.quantiles_s - examples.mean_s[:, None]) / deviation_s(deviations_s)[:, None]
    unit_s = np.sqrt(examples.mean_s + 1)[:, None] * _DENSITIES
    start = np.r_[0.0, dynamics.spread_effects]

    def loss(figures: Floats) -> float:
        """The first figure is the logarithm of `trip_spread`."""
        spread = np.exp(figures[0] + (figures[1:] @ features).clip(np.log(LEAST_SPREAD), np.log(MOST_SPREAD)))
        promised_s = mean_s[:, None] + scores * deviation_s(deviations_s * outlook.level * spread)[:, None]
        late_s = examples.seconds[:, None] - promised_s
        pinball = np.mean(np.maximum(CONFIDENCES * late_s, (CONFIDENCES - 1) * late_s) / unit_s)
        surprise = ((figures - start)[1:] ** 2).sum() / (2 * _EFFECT_DEVIATION**2)
        return float(np.log(pinball + 1e-9) + surprise / len(mean_s))

    bounds = [np.log(FACTOR_RANGE) * is_of_pings] + [(-10, 10)] * len(dynamics.spread_effects)
    found = minimize(loss, start, bounds=bounds, options={"eps": 1e-3, "maxiter": 30})
    trip_spread = round(float(np.exp(found.x[0])), 3) if is_of_pings else dynamics.trip_spread
    return dynamics.model_copy(
        update={"spread_effects": found.x[1:].round(3).tolist(), "trip_spread": trip_spread}
    )

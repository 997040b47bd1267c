"""Fit named regimes, such as dry and wet, to readings that say in which one they were made."""

from dataclasses import replace

import numpy as np

from planner.arrays import Longs
from planner.fitting.learning.earlier import with_spread
from planner.fitting.learning.means import WeeklyMeans
from planner.fitting.readings.fit import fit_readings
from planner.fitting.regime_shares import named_regimes
from planner.fitting.reports import FitReport
from planner.network.core import ASSUMED, UNTAGGED, Network
from planner.network.learned import NO_PATTERN
from planner.network.stated import StatedTimes, in_force, timings_of
from planner.readers.observations.readings import Readings
from planner.readers.observations.sources import Progress, no_progress


def fit_regimes(parent: Network, readings: Readings, report: FitReport, progress: Progress) -> Network:
    """Each regime is fitted to its own readings. Where it has none, those of all regimes stand in."""
    rows = {name: len(own) for name, own in sorted(readings.by_regime.items())}
    regimes, is_observed = named_regimes(parent, rows, report), readings.by_edge > 0
    by_name = {name: own.by_edge > 0 for name, own in readings.by_regime.items()}
    pooled = fit_readings(_within(parent, UNTAGGED), readings, report, progress)
    fits, levels, pooled_s = {}, np.ones(len(regimes)), WeeklyMeans.of(pooled).typical_s
    for number, regime in enumerate(regimes):
        within, seen = _within(parent, number), parent.edges.sample_size > 0
        if own := readings.by_regime.get(regime.name):
            fits[number] = within = fit_readings(within, own, FitReport(), no_progress, is_one_regime=True)
            seen = within.edges.sample_size > 0
        if parent.settings.learned and parent.settings.learned.regime_levels:
            seen = seen | (parent.edges.pattern != NO_PATTERN)  # they hold what the earlier fit found
        if seen.any():
            levels[number] = WeeklyMeans.of(within).typical_s[seen].sum() / pooled_s[seen].sum()

    times, profile = StatedTimes([regime.name for regime in regimes]), pooled.edges.profile.copy()
    for edge in np.flatnonzero(profile != ASSUMED).tolist():
        if not is_observed[edge]:
            profile[edge] = times.add_copy(parent, parent.edges.profile[edge])
            continue
        timings = times.copies(pooled, timings_of(pooled.profiles, profile[edge]))
        for number, regime in enumerate(regimes):
            is_own = number in fits and by_name[regime.name][edge]
            source, factor = (fits[number], 1.0) if is_own else (pooled, float(levels[number]))
            own_timings = timings_of(source.profiles, source.edges.profile[edge])
            # What the network knew of a regime stands, unless these files tell of this edge in it.
            if not is_own and parent.settings.regimes and parent.edges.profile[edge] != ASSUMED:
                source, factor = parent, 1.0
                own_timings = in_force(timings_of(parent.profiles, parent.edges.profile[edge]), number)
            timings += [
                timing._replace(regime=number) for timing in times.copies(source, own_timings, factor)
            ]
        profile[edge] = times.add_profile(tuple(timings))

    if learned := pooled.settings.learned:
        # What a regime's edges share must be in their own waits, as each regime's fit has set them.
        owns = [own.settings.learned or learned for own in fits.values()]
        wait_s = np.average(
            [own.spread.wait_s for own in owns], weights=[rows[regimes[n].name] for n in fits]
        )
        spread = learned.spread.model_copy(update={"wait_s": float(wait_s)})
        learned = learned.model_copy(
            update={"regime_levels": levels.clip(0.1, 10).round(3).tolist(), "spread": spread}
        )
    settings = pooled.settings.model_copy(
        update={"regimes": regimes, "correlation": None, "learned": learned}
    )
    profiles, distributions = times.tables()
    edges = replace(pooled.edges, profile=profile)
    return replace(pooled, settings=settings, edges=edges, profiles=profiles, distributions=distributions)


def _within(network: Network, regime: int) -> Network:
    """The network as it is in one regime. For `UNTAGGED`, the first stands in where it must."""
    if not (regimes := network.settings.regimes):
        return network
    times, edges = StatedTimes(), network.edges
    numbers: Longs = np.full(len(network.profiles.first_period), ASSUMED)  # the last serves assumed edges
    for profile in range(len(numbers) - 1):
        timings = timings_of(network.profiles, profile)
        copies = times.copies(network, in_force(timings, regime) or in_force(timings, 0))
        numbers[profile] = times.add_profile(tuple(timing._replace(regime=UNTAGGED) for timing in copies))
    share = 1.0 if regime == UNTAGGED else regimes[regime].probability
    sample_size = np.ceil(share * edges.sample_size).astype(np.int32)
    profiles, distributions = times.tables()
    if (learned := network.settings.learned) and (levels := learned.regime_levels):
        chances = [own.probability for own in regimes]
        level = learned.spread.level * (np.dot(levels, chances) if regime == UNTAGGED else levels[regime])
        spread = learned.spread.model_copy(update={"level": float(np.clip(level, 0.1, 10))})
        network = with_spread(network, spread)
    return replace(
        network,
        settings=network.settings.model_copy(update={"regimes": None}),
        edges=replace(edges, profile=numbers[edges.profile].astype(np.int32), sample_size=sample_size),
        profiles=profiles,
        distributions=distributions,
    )

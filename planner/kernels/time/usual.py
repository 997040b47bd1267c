"""What the weekly model expects of an edge, for a reading to be compared with."""

from planner.arrays import Floats, Ints, Longs
from planner.kernels.runtime.jit import kernel
from planner.kernels.time.crossing import period_at
from planner.kernels.time.tables import Traffic


@kernel
def add_mixtures(
    traffic: Traffic, profiles: Ints, elapsed_s: Longs, probabilities: Floats, moments: Floats, out: Floats
) -> None:
    """Add to `out[i]` the `moments` of what an entry at that time meets, over all regimes."""
    for i, profile in enumerate(profiles):
        for regime, probability in enumerate(probabilities):
            distribution = period_at(traffic, profile, regime, elapsed_s[i]).distribution
            for power in range(moments.shape[1]):
                out[i, power] += probability * moments[distribution, power]

"""How far edges are from stochastic consistency: entering later never helps."""

from planner.arrays import Floats, Records
from planner.kernels.runtime.jit import kernel
from planner.kernels.time.convolution import Scratch
from planner.kernels.time.crossing import counted_from, crossing_at
from planner.kernels.time.tables import Traffic
from planner.units import WEEK_S

_ROUNDING = 1e-9


@kernel
def measure_overtaking(traffic: Traffic, traversals: Records, scratch: Scratch, worst: Floats) -> None:
    """Fill `worst[profile]` with the most that entering one step later gains, at any period's start.

    `traversals` has one for each profile. The columns are the rise in the chance of having left by some
    time, and the steps saved on average where the later entry overtakes.
    The traffic's clock is overwritten.
    """
    schedules, pmfs = traffic.schedules, traffic.pmfs
    for profile, traversal in enumerate(traversals):
        for regime in range(schedules.track.shape[1]):
            schedule = schedules.track_schedule[schedules.track[profile, regime]]
            first, last = schedules.first_period[schedule], schedules.first_period[schedule + 1]
            for start_s in schedules.period_start_s[first + 1 : last - 1]:
                traffic.clock.week_s[0] = (start_s - traffic.step_s) % WEEK_S
                early = crossing_at(traffic, traversal, regime, 0)
                count = early.end - early.begin
                steps, masses = scratch.steps[0], scratch.masses[0]
                for i in range(count):
                    steps[i], masses[i] = pmfs.steps[early.begin + i], pmfs.masses[early.begin + i]
                late = crossing_at(traffic, traversal, regime, 1)
                delay = counted_from(late, 1)

                cdf_gap, saved, now, i, atom = 0.0, 0.0, 0, 0, late.begin
                while i < count:
                    is_late_next = atom < late.end and pmfs.steps[atom] + delay < steps[i]
                    step = pmfs.steps[atom] + delay if is_late_next else steps[i]
                    if cdf_gap > _ROUNDING and step > now:
                        saved += cdf_gap * (step - now)
                        worst[profile, 0] = max(worst[profile, 0], cdf_gap)
                    now = step
                    if is_late_next:
                        cdf_gap, atom = cdf_gap + pmfs.masses[atom], atom + 1
                    else:
                        cdf_gap, i = cdf_gap - masses[i], i + 1
                worst[profile, 1] = max(worst[profile, 1], saved)

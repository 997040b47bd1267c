"""How far edges are from stochastic consistency: entering later never helps."""

from planner.arrays import Floats
from planner.kernels.runtime.jit import kernel
from planner.kernels.time.convolution import Scratch
from planner.kernels.time.crossing import crossing_at
from planner.kernels.time.tables import Traffic
from planner.units import WEEK_S

_ROUNDING = 1e-9


@kernel
def measure_overtaking(traffic: Traffic, scratch: Scratch, worst: Floats) -> None:
    """Fill `worst[profile]` with the most that entering one step later gains, at any period's start.

    Its columns are the rise in the chance of having left by some time, and the steps saved on
    average where the later entry overtakes. The traffic's clock is overwritten.
    """
    schedules, taps = traffic.schedules, traffic.taps
    for profile in range(len(worst)):
        for regime in range(schedules.track.shape[1]):
            schedule = schedules.track_schedule[schedules.track[profile, regime]]
            first, last = schedules.first_period[schedule], schedules.first_period[schedule + 1]
            for start_s in schedules.period_start_s[first + 1 : last - 1]:
                traffic.clock.week_s[0] = (start_s - traffic.step_s) % WEEK_S
                early = crossing_at(traffic, profile, regime, 1.0, 0)
                count = early.end - early.begin
                steps, masses = scratch.steps[0], scratch.masses[0]
                for i in range(count):
                    steps[i], masses[i] = taps.steps[early.begin + i], taps.masses[early.begin + i]
                late = crossing_at(traffic, profile, regime, 1.0, 1)
                delay = 0 if late.is_fixed else 1

                lead, saved, now, i, tap = 0.0, 0.0, 0, 0, late.begin
                while i < count:
                    is_late_next = tap < late.end and taps.steps[tap] + delay < steps[i]
                    step = taps.steps[tap] + delay if is_late_next else steps[i]
                    if lead > _ROUNDING and step > now:
                        saved += lead * (step - now)
                        worst[profile, 0] = max(worst[profile, 0], lead)
                    now = step
                    if is_late_next:
                        lead, tap = lead + taps.masses[tap], tap + 1
                    else:
                        lead, i = lead - masses[i], i + 1
                worst[profile, 1] = max(worst[profile, 1], saved)

"""What a user may say of observations, to fit them or to feed them."""

from pydantic import Field

from planner.fields import Instant
from planner.matching.options import MatchOptions
from planner.network.definition import Holidays
from planner.readers.observations.sources import ReadOptions


class ObservationOptions(ReadOptions, MatchOptions):
    """The fields of `MatchOptions` apply to pings."""

    @property
    def of_matching(self) -> MatchOptions:
        return MatchOptions(**{name: getattr(self, name) for name in MatchOptions.model_fields})


class FitOptions(ObservationOptions):
    holidays: Holidays | None = Field(
        None,
        description="Dates, or a country or region as in PT or DE-BW. Default: the network's own, or else "
        "those of its time zone's country.",
    )


class IntakeOptions(ObservationOptions):
    time: Instant | None = Field(None, description="When the speeds of an OSRM file held. Default: now.")

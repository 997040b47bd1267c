"""Files of observations, and what a user says of them."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

from pydantic import Field

from planner.fields import Document, Text
from planner.interop.values import Frame

LinkColumn = Literal["edge_id", "time", "travel_time_s", "speed_kph", "speed_mph", "trip_id", "regime"]
PlainColumn = Literal[
    LinkColumn, "lon", "lat", "vehicle_id", "origin_lon", "origin_lat", "destination_lon", "destination_lat"
]
Source = Path | str | tuple[Path, str] | Frame  # a file, a file and the name to call it by, or a DataFrame
Progress = Callable[
    [str, float], None
]  # reading, matching, fitting or testing, and the share of it that is done


def no_progress(stage: str, share: float) -> None:
    pass


class ReadOptions(Document):
    """Needed only where a file leaves them open."""

    columns: dict[PlainColumn, Text] = Field({}, description="The file's own name for any plain column.")
    date_order: Literal["day_first", "month_first"] | None = None
    decimal_mark: Literal["point", "comma"] | None = None

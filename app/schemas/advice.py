"""A route reply put into words."""

from pydantic import BaseModel, Field

from planner.routing.results import Risk, RouteReply


class StepWords(BaseModel):
    instruction: str
    distance: str | None = Field(description="Until the next step.")
    duration: str | None


class RouteWords(BaseModel):
    headline: str = Field(description="The advice, for a driver who takes this route.")
    via: str = Field(description="Its main streets, or those that set it apart. No two routes have the same.")
    leave: str
    usual: str = Field(description="The median travel time.")
    at_worst: str = Field(description="The travel time that is kept with the query's confidence.")
    on_time: str | None
    distance: str | None
    basis: str = Field(description="Whether its times were observed, given or assumed.")
    risky_stretches: list[Risk] = Field(
        description="The risks worth marking, cut to the part that is driven."
    )
    steps: list[StepWords] = Field(description="Empty unless the query asks for `steps`.")


class StopWords(BaseModel):
    name: str
    window: str | None
    usual: str = Field(description="The median arrival.")
    eta: str
    on_time: str | None


class TimetableWords(BaseModel):
    summary: str
    certainty: str = Field(description="Of each stop's `eta`.")
    stops: list[StopWords] = Field(description="In the order in which they are made.")


class Advice(BaseModel):
    headline: str = Field(examples=["Leave by 08:12 to arrive by 09:00 with 95% certainty"])
    day: str = Field(description="The day of the departure, and the time zone.")
    proof: str = Field(description="What the certificate says.")
    notes: list[str] = Field(description="What else the driver must know, such as a place that was moved.")
    certainty: str = Field(examples=["95%"])
    routes: list[RouteWords]
    timetable: TimetableWords | None = Field(None, description="Of the best route, if it has stops.")
    result: RouteReply

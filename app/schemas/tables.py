"""How a table of queries, places or stops is written, and the stops that one holds."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, Json

from planner.fields import Document, Text


class TableLayout(Document):
    """Needed only where a table leaves them open."""

    columns: Json[Annotated[dict[Text, Text], Field(max_length=100)]] | None = Field(
        None, description='JSON that gives the table\'s own name for any column: {"arrive_by": "Due"}.'
    )
    date_order: Literal["day_first", "month_first"] | None = Field(None, description="For 02/03/2027.")
    decimal_mark: Literal["point", "comma"] | None = Field(None, description="For 1,234.")


class StopList(BaseModel):
    stops: list[dict[str, Any]] = Field(description="As `via` takes them.")
    notes: list[str]

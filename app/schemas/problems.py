"""The form of every error reply."""

from pydantic import BaseModel, Field


class Problem(BaseModel):
    """An RFC 9457 problem document."""

    type: str = "about:blank"
    title: str
    status: int
    code: str = Field(description="Stable across releases.", examples=["invalid_request"])
    detail: str = Field(description="Names the field, edge or row, and the remedy.")

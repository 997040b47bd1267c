"""What users of NumPy, pandas and Shapely have at hand, as the plain values that documents are made of."""

from collections.abc import Mapping
from datetime import datetime
from typing import Any, Protocol, runtime_checkable

import numpy as np

_PLAIN = (str, int, float, bool, type(None), datetime)


@runtime_checkable
class Frame(Protocol):
    """A table in memory, such as a DataFrame."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any: ...


def plain(value: Any) -> Any:
    """Arrays become lists, a DataFrame a list of its rows, and a Shapely point `{"lon", "lat"}`."""
    if type(value) in _PLAIN:
        return value
    if isinstance(value, Mapping):
        return {name: plain(part) for name, part in value.items()}
    if isinstance(value, np.datetime64):
        return value.astype("datetime64[us]").item()
    if isinstance(value, np.floating):
        return float(str(value))  # a float32's 0.95 would otherwise become 0.949999988
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, datetime) and hasattr(value, "to_pydatetime"):
        return value.to_pydatetime(warn=False)
    if getattr(value, "ndim", None) == 0:
        return plain(value[()])
    if hasattr(value, "iterrows"):
        return [given_fields(row) for row in value.to_dict("records")]
    if isinstance(value, list | tuple) or hasattr(value, "tolist"):
        return [plain(part) for part in value]
    if getattr(value, "geom_type", None) == "Point" and not value.is_empty:
        return {"lon": value.x, "lat": value.y}
    return value


def given_fields(row: Any) -> dict[str, Any]:
    """A row of a DataFrame without its blank cells."""
    import pandas as pd

    return {
        name: plain(cell)
        for name, cell in row.items()
        if not (pd.api.types.is_scalar(cell) and pd.isna(cell))
    }

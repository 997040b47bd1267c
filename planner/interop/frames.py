"""Replies as DataFrames, and with a short `repr`."""

from collections.abc import Iterable, Mapping
from dataclasses import fields, is_dataclass
from datetime import date
from typing import TYPE_CHECKING, Any

from planner.errors import InvalidInputError

if TYPE_CHECKING:
    import geopandas
    import pandas

_LONGEST_VALUE = 200


class Tabular:
    """For a dataclass that is declared with `repr=False`."""

    def tables(self) -> Mapping[str, Iterable[Any]]:
        """The rows of each table that the reply can become, the usual one first."""
        raise NotImplementedError

    def to_frame(self, table: str | None = None) -> "pandas.DataFrame":
        """One of `tables`, by default the first."""
        import pandas  # slow to import

        return pandas.DataFrame(self._records(table)).drop(columns="geometry", errors="ignore")

    def to_geoframe(self, table: str | None = None) -> "geopandas.GeoDataFrame":
        """The same with each row's shape, in degrees."""
        records = self._records(table)
        if records and "geometry" not in records[0]:
            raise InvalidInputError("table: its rows have no shapes; use to_frame, or name another table")
        return geoframe(records)

    def _records(self, table: str | None) -> list[dict[str, Any]]:
        tables = self.tables()
        if table is not None and table not in tables:
            raise InvalidInputError(f"table: choose one of {', '.join(tables)}")
        return [record(row) for row in tables[table or next(iter(tables))]]

    def __repr__(self) -> str:
        shown = (f"{field.name}={_brief(getattr(self, field.name))}" for field in fields(self))  # type: ignore[arg-type]
        return f"{type(self).__name__}({', '.join(shown)})"


def record(row: Any) -> dict[str, Any]:
    """A dataclass or a mapping as one row. A nested one gives a column for each of its fields."""
    cells: dict[str, Any] = {}
    for name, value in (row if isinstance(row, dict) else vars(row)).items():
        if name == "quantiles_s":
            cells |= {f"p{100 * float(level):g}_s": seconds for level, seconds in value.items()}
        elif name == "geometry":
            cells[name] = vars(value) if is_dataclass(value) else value
        elif is_dataclass(value):
            cells |= {f"{name}_{part.rstrip('_')}": cell for part, cell in record(value).items()}
        else:
            cells[name] = value
    return cells


def without(row: Any, *names: str) -> dict[str, Any]:
    return {name: value for name, value in vars(row).items() if name not in names}


def point_shape(lon: float | None = None, lat: float | None = None) -> dict[str, Any] | None:
    return None if lon is None else {"type": "Point", "coordinates": [lon, lat]}


def geoframe(records: list[dict[str, Any]]) -> "geopandas.GeoDataFrame":
    """Each record's `geometry` is GeoJSON, or None."""
    import geopandas  # slow to import
    from shapely.geometry import shape

    shapes = [shape(row["geometry"]) if row["geometry"] else None for row in records]
    return geopandas.GeoDataFrame(records, geometry=shapes, crs=4326)


def _brief(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list) and len(value) > 3:
        return f"[{len(value):,} items]"
    text = repr(value)
    if len(text) <= _LONGEST_VALUE:
        return text
    return f"[{len(value):,} items]" if isinstance(value, list) else f"{type(value).__name__}(...)"

"""Read a table's times, whether they are instants, dates, times of day or plain numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from planner.arrays import Floats, Ints, Longs
from planner.errors import InvalidInputError
from planner.inference.options import Layout
from planner.readers.tables.instants import (
    Instants,
    as_datetime,
    iso_instants,
    read_instants,
    settle_date_order,
)
from planner.readers.tables.numbers import read_numbers
from planner.readers.tables.table import Rows
from planner.units import DAY_S


@dataclass(frozen=True)
class Times:
    """One for each row; NaN if it is unreadable."""

    values: Floats
    are_seconds: bool = True  # or else plain numbers, in some unit of their own
    offset_s: float | None = None  # from UTC, of the first: NaN if local, and None if they have no date

    def usual_gap(self, series: Longs) -> float | None:
        """From one reading to the next of the same series, leaving out gaps of several steps."""
        order = np.lexsort([self.values, series])
        gaps = np.diff(self.values[order])[np.diff(series[order]) == 0]
        if not len(gaps := gaps[gaps > 0]):
            return None
        return float(np.median(gaps[gaps < 1.5 * np.quantile(gaps, 0.1, method="lower")]))

    def written(self, value: float) -> str:
        if self.offset_s is not None:
            return as_datetime(value + np.nan_to_num(self.offset_s), self.offset_s).isoformat(" ")
        return as_datetime(value).time().isoformat() if self.are_seconds else f"{value:g}"


def read_times(rows: Rows, column: str, date_column: str | None, layout: Layout) -> Times | None:
    """Nothing, if most of the column's cells are no times."""
    if pa.types.is_timestamp(rows.values[column].type):
        return _dated(rows.instants(column))
    positions, texts = rows.distinct(column)

    def reads_most(values: Floats) -> bool:
        return 2 * np.isfinite(values).sum() > len(texts) - texts.null_count

    if reads_most((instants := _instants(positions, texts, column, layout)).clock_s):
        return _dated(instants, positions)
    if reads_most((instants := _instants(positions, _joined(texts, "00:00"), column, layout)).clock_s):
        return _dated(instants, positions)
    if reads_most(clock_s := _instants(positions, _joined("1970-01-01", texts), column, layout).clock_s):
        if date_column:
            date_positions, dates = rows.distinct(date_column)
            dates = pc.replace_substring_regex(dates, r"[ T]00:00(:00[.0]*)?$", "")
            midnights = _instants(date_positions, _joined(dates, "00:00"), date_column, layout).clock_s
            return Times(midnights[date_positions] + clock_s[positions], offset_s=np.nan)
        return Times(_across_midnight(clock_s[positions]))
    if reads_most(numbers := read_numbers(texts, layout.decimal_mark or "point")):
        return Times(numbers[positions], are_seconds=False)
    return None


def _joined(date: pa.Array | str, clock: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(date, clock, " ")


def _instants(positions: Ints, texts: pa.Array, column: str, layout: Layout) -> Instants:
    order = layout.date_order or settle_date_order([(positions, texts)], f"file: in the column {column}")
    return iso_instants(texts) or read_instants(texts, order)


def _dated(instants: Instants, positions: np.ndarray | slice = slice(None)) -> Times:
    clock_s, offset_s = instants.clock_s[positions], instants.offset_s[positions]
    offsets = offset_s[np.isfinite(clock_s)]
    if 0 < np.isnan(offsets).sum() < len(offsets):
        raise InvalidInputError("file: only some of its times have a UTC offset; give it for all or none")
    return Times(clock_s - np.nan_to_num(offset_s), offset_s=float(offsets[0]) if len(offsets) else np.nan)


def _across_midnight(clock_s: Floats) -> Floats:
    """Times of day that run one way may pass midnight. In any other order they are of one day."""
    is_read, unwrapped = np.isfinite(clock_s), clock_s.copy()
    unwrapped[is_read] = np.unwrap(clock_s[is_read], period=DAY_S)
    gaps = np.diff(unwrapped[is_read])
    return unwrapped if (gaps >= 0).all() or (gaps <= 0).all() else clock_s

"""Arrange a table's readings as examples, or as sequences with a row for every step."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from planner.arrays import Floats, Ints, Longs, offsets
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.examples import MAX_CELLS, MISSING, Example
from planner.inference.core.names import States
from planner.inference.fhhmm.model import MAX_STEPS, Fhhmm
from planner.inference.options import Layout
from planner.inference.tabular.columns import Column
from planner.inference.tabular.sheet import Sheet

# Local clocks repeat an hour each autumn. More repeats than this mean that several series are mixed.
_MAX_REPEATED_SHARE = 0.02


@dataclass(frozen=True)
class Readings:
    """One sequence, oldest first. `times` are those of its steps, if the table has any."""

    steps: list[Example]
    times: list[str] | None
    notes: list[str]


def read_readings(path: Path | str, model: Fhhmm, layout: Layout | None = None) -> Readings:
    """The readings in a table, for `model.track`. A time without a row is a step without readings."""
    known = model.chain.readable
    sheet = Sheet(Path(path), layout or Layout(), True, known, [each.name for each in model.chain.channels])
    codes, *others = as_sequences(sheet, known, model.definition.step_s)
    if others:
        raise InvalidInputError(f"file: it has {len(others) + 1} sequences, and only one can be tracked")
    names = {name: list(states) for name, states in known.items()}
    steps: list[Example] = [
        {name: names[name][code] for name, code in zip(names, row, strict=True) if code != MISSING}
        for row in codes.tolist()
    ]
    if not (times := sheet.times):
        return Readings(steps, None, sheet.notes)
    instants = times.values.min() + _step(sheet, model.definition.step_s) * np.arange(len(steps))
    return Readings(steps, list(map(times.written, instants.tolist())), sheet.notes)


def as_examples(sheet: Sheet, variables: Mapping[str, States]) -> Ints:
    """A row for each of a wide table's, or for each time of a long one."""
    if not sheet.is_long:
        return _placed(sheet, variables, np.arange(len(sheet.rows)), len(sheet.rows))
    steps = _steps(sheet, usual_gap(sheet) or 1)
    distinct, records = np.unique(np.c_[sheet.sequences, steps], axis=0, return_inverse=True)
    return _placed(sheet, variables, records, len(distinct))


def as_sequences(
    sheet: Sheet, variables: Mapping[str, States], step_s: int, longest_gap: int | None = None
) -> list[Ints]:
    """Rows are put in order of time. A gap of over `longest_gap` steps begins another sequence."""
    steps = _steps(sheet, _step(sheet, step_s)) if sheet.times else _line_numbers(sheet)
    order = np.lexsort([steps, sheet.sequences])
    gaps, begins = np.diff(steps[order], prepend=0), np.diff(sheet.sequences[order], prepend=-1) > 0
    if longest_gap:
        begins |= gaps > longest_gap
    gaps[begins] = 1
    records = np.empty_like(steps)
    records[order] = gaps.cumsum() - 1
    if (count := int(gaps.sum(dtype=float))) * len(variables) > MAX_CELLS or count > max(
        MAX_STEPS, len(steps)
    ):
        raise TooLargeError(
            f"file: its times span {count:,} steps, which are too many; the longest gap, of {gaps.max():,}, "
            f"is before line {sheet.rows.lines[order[gaps.argmax()]]}"
        )
    if blanks := int((gaps - 1).clip(0).sum()):
        sheet.notes.append(f"{blanks:,} of the {count:,} steps have no row, and count as not read.")
    return np.split(_placed(sheet, variables, records, count), records[order][begins][1:])


def usual_gap(sheet: Sheet) -> float | None:
    """Between one channel's readings, in the unit of the table's times."""
    channels = np.zeros(len(sheet.rows), np.int64)
    for number, column in enumerate(sheet.columns.values() if sheet.is_long else ()):
        channels[column.positions] = number
    return sheet.times.usual_gap(sheet.sequences * len(sheet.columns) + channels) if sheet.times else None


def _step(sheet: Sheet, step_s: int) -> float:
    """Plain numbers count steps, or else seconds if they suit `step_s`, or else their usual gap is a step."""
    assert sheet.times
    if sheet.counts_steps:
        return 1
    if sheet.times.are_seconds or not ((sheet.times.values - sheet.times.values[0]) % step_s).any():
        return step_s
    return usual_gap(sheet) or 1


def _steps(sheet: Sheet, step: float) -> Longs:
    """The nearest, from the first time of each row's sequence."""
    assert sheet.times
    firsts = np.full(sheet.sequences.max() + 1, np.inf)
    np.minimum.at(firsts, sheet.sequences, sheet.times.values)
    return ((sheet.times.values - firsts[sheet.sequences]) / step + 0.5).clip(0, 1e12).astype(np.int64)


def _line_numbers(sheet: Sheet) -> Longs:
    """Without times, each row is the next step of its sequence."""
    lines, sequences = sheet.rows.lines, sheet.sequences
    if (follows_blank := (np.diff(lines) > 1) & (np.diff(sequences) == 0)).any():
        raise InvalidInputError(
            f"file: line {lines[follows_blank.argmax()] + 1} is blank, and could be a step with no readings "
            "or nothing; remove it, or add a column of times"
        )
    return np.argsort(np.argsort(sequences, kind="stable")) - offsets(np.bincount(sequences))[sequences]


def _placed(sheet: Sheet, variables: Mapping[str, States], records: Longs, count: int) -> Ints:
    """Each row's readings in its record. Of several there, numbers give their mean and states the latest."""
    if count * len(variables) > MAX_CELLS:
        raise TooLargeError(
            f"file: its rows times the variables are past {MAX_CELLS:,}; choose fewer columns"
        )
    placed, merged = np.full((count, len(variables)), MISSING, np.int32), 0
    for number, (name, states) in enumerate(variables.items()):
        if not (column := sheet.columns.get(name)):
            continue
        codes = column.codes(states)
        cells = np.flatnonzero(codes != MISSING)
        if repeats := len(cells) - len(np.unique(records[column.positions[cells]])):
            assert sheet.times
            cells = cells[
                np.lexsort([sheet.times.values[column.positions[cells]], records[column.positions[cells]]])
            ]
            _check_repeats(column, cells, sheet.times.values, records)
        places = records[column.positions[cells]]
        placed[places, number], merged = codes[cells], merged + repeats
        if repeats and states.borders and np.isfinite(numbers := column.numbers[cells]).all():
            means = np.bincount(places, numbers)[places] / np.bincount(places)[places]
            placed[places, number] = states.of_numbers(means)
    if merged:
        sheet.notes.append(
            f"{merged:,} readings share a step with another. The mean or the latest state counts."
        )
    return placed


def _check_repeats(column: Column, cells: Longs, times: Floats, records: Longs) -> None:
    rows = column.positions[cells]
    clashes = (
        (np.diff(times[rows]) == 0) & (np.diff(records[rows]) == 0) & (np.diff(column.texts[0][cells]) != 0)
    )
    if clashes.sum() > _MAX_REPEATED_SHARE * len(cells):
        first, second = column.rows.lines[cells[clashes.argmax() :][:2]]
        raise InvalidInputError(
            f"file: lines {first} and {second} give {column.name!r} two values at one time; if a column "
            "tells them apart, name it as channel_column or sequence_column"
        )

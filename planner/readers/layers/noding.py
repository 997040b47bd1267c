"""Find where a table's lines meet, or where its named nodes lie."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from planner.arrays import Floats, Ragged, offsets
from planner.geometry import lengths_m
from planner.readers.layers.rows import Row

DIGITS = 7  # about a centimetre, within which two points are one

Point = tuple[float, float]


class Piece(NamedTuple):
    """A row, or its part between two junctions."""

    row: Row
    id: str
    tail: str
    head: str
    line: Floats | None
    drawn_m: float  # NaN without a line
    share: float = 1.0  # of the row's length


def between_named_nodes(rows: list[Row]) -> tuple[list[Piece], dict[str, Point]]:
    """A line may be drawn either way. A node lies at the point that most of its lines end on."""
    lines = [np.concatenate(row.lines) if row.lines else None for row in rows]
    named = [row.ends or ("", "") for row in rows]
    tips = [None if line is None else (_point(line[0]), _point(line[-1])) for line in lines]
    votes = Counter(
        (node, tip) for nodes, own in zip(named, tips, strict=True) for node in nodes for tip in own or ()
    )
    pieces, points = [], dict[str, Point]()
    for row, (tail, head), line, own, drawn_m in zip(
        rows, named, lines, tips, _lengths_m(lines), strict=True
    ):
        if line is not None and own:
            first, last = own
            if tail in points or head in points:
                is_backward = (points.get(tail) == last != first) or (points.get(head) == first != last)
            else:
                is_backward = votes[tail, last] + votes[head, first] > votes[tail, first] + votes[head, last]
            if is_backward:
                line, first, last = line[::-1], last, first
            points.setdefault(tail, first)
            points.setdefault(head, last)
        pieces.append(Piece(row, row.id, tail, head, line, drawn_m))
    return pieces, points


def cut_at_junctions(rows: list[Row]) -> tuple[list[Piece], dict[str, Point]]:
    """Lines meet only where they share a point, so a bridge does not meet the road below it."""
    parts = [line for row in rows for line in row.lines]
    first = offsets(list(map(len, parts)))
    places, vertex = np.unique(np.concatenate(parts).round(DIGITS) @ [1, 1j], return_inverse=True)
    steps = np.delete(np.sort([vertex[:-1], vertex[1:]], axis=0), first[1:-1] - 1, axis=1)
    steps = np.unique(steps[0] * len(places) + steps[1])
    steps = np.array(np.divmod(steps, len(places)))
    # Two lines along one road, one for each way, share all their points without meeting at them.
    is_junction = np.bincount(steps[:, steps[0] != steps[1]].ravel(), minlength=len(places)) > 2
    is_junction[vertex[np.r_[first[:-1], first[1:] - 1]]] = True
    points = {
        at: (float(places[at].real), float(places[at].imag)) for at in np.flatnonzero(is_junction).tolist()
    }
    names = {at: f"{lon:.7f},{lat:.7f}" for at, (lon, lat) in points.items()}

    def cut(line: Floats, begin: int) -> Iterator[tuple[str, str, Floats]]:
        own = vertex[begin : begin + len(line)]
        for start, end in pairwise(np.flatnonzero(is_junction[own]).tolist()):
            if own[start] != own[end] or end > start + 1:  # or a point was only repeated
                yield names[own[start]], names[own[end]], line[start : end + 1]

    begins = iter(first.tolist())
    by_row = [[stretch for line in row.lines for stretch in cut(line, next(begins))] for row in rows]
    lengths, pieces = iter(_lengths_m([line for own in by_row for *_, line in own])), []
    for row, own in zip(rows, by_row, strict=True):
        drawn_m = [next(lengths) for _ in own]
        total_m = sum(drawn_m)
        for number, (stretch, own_m) in enumerate(zip(own, drawn_m, strict=True), 1):
            own_id = f"{row.id}:{number}" if len(own) > 1 else row.id
            pieces.append(Piece(row, own_id, *stretch, own_m, own_m / total_m if total_m else 1.0))
    return pieces, {names[at]: point for at, point in points.items()}


def _point(point: Floats) -> Point:
    return round(float(point[0]), DIGITS), round(float(point[1]), DIGITS)


def _lengths_m(lines: list[Floats | None] | list[Floats]) -> list[float]:
    drawn = [np.empty((0, 2)) if line is None else line for line in lines]
    return lengths_m(
        Ragged(offsets(list(map(len, drawn))), np.concatenate([np.empty((0, 2)), *drawn]))
    ).tolist()

"""Read the examples that a model is learned from, out of a table with a column for each variable."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from planner.errors import InvalidInputError, TooLargeError
from planner.inference.learning import Example
from planner.inference.names import listed
from planner.readers.tables.batches import column_key
from planner.readers.tables.table import Rows, Table

SEQUENCE_COLUMN = "sequence"
_MAX_CELLS = 10_000_000
_NOT_OBSERVED = ("na", "nan")  # as R and NumPy write it
_WHOLE_NUMBER = re.compile(r"\A(-?\d+)[.,]0+\Z")

States = Mapping[str, Sequence[str]]


def read_unordered(path: Path, states: States) -> list[Example]:
    """For a network, to which the order of rows means nothing. A blank cell was not observed."""
    return [example for _, _, example in _read(Table(path, states), states)]


def read_examples(path: Path, states: States) -> list[list[Example]]:
    """For an FHHMM: each row is a step, and the column `sequence`, if any, keeps runs apart."""
    known = [*states, SEQUENCE_COLUMN]
    # Another column, such as the time, keeps a step with no readings from being taken for a blank row.
    table = Table(path, [*known, *Table(path, known).unknown_columns[:1]])
    sequences: dict[str | None, list[Example]] = {}
    last_line, last_key = 0, None
    for line, key, example in _read(table, states):
        if sequences and key == last_key and line > last_line + 1:
            raise InvalidInputError(
                f"file: line {last_line + 1} is blank, and could be a step with no readings or nothing; "
                "remove it, or fill in a column such as the time"
            )
        sequences.setdefault(key, []).append(example)
        last_line, last_key = line, key
    return list(sequences.values())


def _read(table: Table, states: States) -> Iterator[tuple[int, str | None, Example]]:
    """Each row's line, sequence and states."""
    if len({column_key(name) for name in states}) < len(states):
        raise InvalidInputError("file: some variables' names differ only in case or punctuation; rename them")
    names, cells = [name for name in table.columns if name in states], 0
    if not names:
        raise table.lacks(f"a column for any of the variables {listed(states)}")
    for rows in table.batches():
        if (cells := cells + len(rows) * len(names)) > _MAX_CELLS:
            raise TooLargeError(f"file: it may have {_MAX_CELLS:,} cells of examples")
        if rows.is_overlong.any():
            line = rows.lines[rows.is_overlong.argmax()]
            raise InvalidInputError(f"file: line {line} has more cells than the header")
        keys = [None] * len(rows) if SEQUENCE_COLUMN in states else rows.text(SEQUENCE_COLUMN)
        columns = [_read_states(rows, name, states[name]) for name in names]
        for line, key, *row in zip(rows.lines.tolist(), keys, *columns, strict=True):
            yield line, key, dict(zip(names, row, strict=True))
    if not cells:
        raise InvalidInputError("file: it has a header but no rows")


def _read_states(rows: Rows, name: str, states: Sequence[str]) -> list[str | None]:
    """A state's exact name always serves. So does another spelling, unless two states share it."""
    by_key = {_key(state): state for state in states}
    gaps = {key: None for key in _NOT_OBSERVED if key not in by_key}
    spellings = gaps | (by_key if len(by_key) == len(states) else {})
    read: dict[str | None, str | None] = {None: None} | {state: state for state in states}
    texts = rows.text(name)
    for text in dict.fromkeys(texts):
        if text and text not in read:
            if _key(text) not in spellings:
                raise InvalidInputError(
                    f"file: line {rows.lines[texts.index(text)]}: {text!r:.80} is no state of {name!r}; "
                    f"choose from {listed(states)}, or leave the cell blank"
                )
            read[text] = spellings[_key(text)]
    return [read[text or None] for text in texts]


def _key(text: str) -> str:
    """Spreadsheets change the case of `true`, and pandas writes 1 as 1.0 in a column with gaps."""
    return _WHOLE_NUMBER.sub(r"\1", text.casefold())

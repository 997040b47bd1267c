"""Read the examples that a model is learned from, out of a table with a column for each variable."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from planner.errors import InvalidInputError, TooLargeError
from planner.inference.definition import listed
from planner.inference.learning import Example
from planner.readers.table import Table

SEQUENCE_COLUMN = "sequence"
_MAX_CELLS = 10_000_000


def read_examples(path: Path, states: Mapping[str, Sequence[str]]) -> list[list[Example]]:
    """Rows in order, apart for each value of the column `sequence`. A blank cell was not observed."""
    table = Table(path, [*states, SEQUENCE_COLUMN])
    names = [name for name in table.columns if name in states]
    if not names:
        raise table.lacks(f"a column for any of the variables {listed(states)}")
    spellings = {name: _spellings(states[name]) for name in names}
    has_sequences = SEQUENCE_COLUMN in table.columns and SEQUENCE_COLUMN not in states
    sequences: dict[str | None, list[Example]] = {}
    cells = 0
    for rows in table.batches():
        if (cells := cells + len(rows.lines) * len(names)) > _MAX_CELLS:
            raise TooLargeError(f"file: it may have {_MAX_CELLS:,} cells of examples")
        if rows.is_overlong.any():
            line = rows.lines[rows.is_overlong.argmax()]
            raise InvalidInputError(f"file: line {line} has more cells than the header")
        columns = []
        for name in names:
            texts = rows.text(name)
            read = {
                text: spellings[name].get(text, spellings[name].get(text.casefold()))
                for text in set(texts)
                if text
            }
            if faulty := [texts.index(text) for text, state in read.items() if state is None]:
                raise InvalidInputError(
                    f"file: line {rows.lines[min(faulty)]}: {texts[min(faulty)]!r:.80} is no state of "
                    f"{name!r}; choose from {listed(states[name])}, or leave the cell blank"
                )
            columns.append([read[text] if text else None for text in texts])
        keys = rows.text(SEQUENCE_COLUMN) if has_sequences else [None] * len(rows.lines)
        for key, *row in zip(keys, *columns, strict=True):
            sequences.setdefault(key, []).append(dict(zip(names, row, strict=True)))
    if not sequences:
        raise InvalidInputError("file: it has a header but no rows")
    return list(sequences.values())


def _spellings(states: Sequence[str]) -> dict[str, str]:
    """Spreadsheets change the case of `true`, so case counts only where it tells states apart."""
    folded = {state.casefold(): state for state in states}
    return (folded if len(folded) == len(states) else {}) | {state: state for state in states}

"""Find a table's variables, times and sequences.

A *wide* table has a column for each variable. A *long* one has a row for each reading, and a column that
says which channel was read.
"""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from pathlib import Path

import numpy as np
import pyarrow as pa

from planner.arrays import Longs, group_by
from planner.cancel import stop_if_cancelled
from planner.errors import InvalidInputError, TooLargeError
from planner.inference.core.names import States, listed
from planner.inference.options import Layout
from planner.inference.tabular.columns import Column
from planner.inference.tabular.times import Times, read_times
from planner.readers.tables.batches import MAX_COLUMNS
from planner.readers.tables.table import Rows, Table
from planner.readers.tables.titles import column_key

_MAX_CELLS = 10_000_000
_TIME_TITLES = ("time", "timestamp", "datetime", "measurement_tstamp", "date", "step")
_CHANNEL_TITLES = (
    *("channel", "variable", "sensor", "sensor_id", "detector", "detector_id", "station", "station_id"),
    *("edge_id", "link_id", "tmc_code"),
)
_SAMPLE_ROWS = 1000
_SIMILAR = 0.75


@dataclass(frozen=True)
class _Roles:
    """The titles of the columns that are no variables."""

    time: str | None
    date: str | None
    sequence: str | None
    channel: str | None


class Sheet:
    """`known` are a model's variables, of which those in `expected` should have a column. Without them, every
    column is a variable. `is_ordered` says whether rows are steps in time, if that is known yet.
    """

    def __init__(
        self,
        path: Path,
        layout: Layout,
        is_ordered: bool | None,
        known: Mapping[str, States] | None = None,
        expected: Iterable[str] = (),
    ) -> None:
        self._layout, self._known, self.notes = layout, known or {}, list[str]()
        self._by_key = {column_key(name): name for name in self._known}
        if len(self._by_key) < len(self._known):
            raise InvalidInputError(
                "file: some variables' names differ only in case or punctuation; rename them"
            )
        self._channels: list[str] = []  # of a long table
        self._table = self._open(path)
        sample = next(self._table.batches(), None)
        if sample is None:
            raise InvalidInputError("file: it has a header but no rows")
        self._sample = sample.take(np.arange(min(len(sample), _SAMPLE_ROWS)))
        self._roles = roles = self._find_roles(is_ordered)
        self.is_long, self.has_times = bool(roles.channel), bool(roles.time)
        self.is_ordered = bool(roles.time or roles.sequence) if is_ordered is None else is_ordered
        others = [title for title in self._table.columns if title not in vars(roles).values()]
        if self.is_long:
            value = self._title(layout.value_column, ["value", "reading"])
            self.rows = self._read(titles := [value] if value else others)
            found = self._long_columns(titles)
        else:
            self.rows = self._read(titles := [title for title in others if self._is_wanted(title)])
            everything = np.arange(len(self.rows))
            found = [Column(title, self.rows, title, everything) for title in titles]
            sampled = np.arange(len(self._sample))
            found += [Column(title, self._sample, title, sampled) for title in others if title not in titles]
        self.columns = {column.name: column for column in found if self._is_wanted(column.name)}
        self._check_columns([column for column in found if column.name not in self.columns], expected)

    @cached_property
    def times(self) -> Times | None:
        if not (title := self._roles.time):
            return None
        if not (times := read_times(self.rows, title, self._roles.date, self._layout)):
            raise InvalidInputError(f"file: most of the column {title} is no times; write 2027-03-02 08:00")
        if (is_unread := np.isnan(times.values)).any():
            row = is_unread.argmax()
            raise InvalidInputError(
                f"file: line {self.rows.lines[row]}: {self.rows.text(title)[row] or ''!r:.80} is no time; "
                "correct it, or remove the line"
            )
        return times

    @property
    def counts_steps(self) -> bool:
        return column_key(self._roles.time or "") == "step"

    @cached_property
    def sequences(self) -> Longs:
        """Each row's, numbered as they first appear."""
        if not self._roles.sequence:
            return np.zeros(len(self.rows), np.int64)
        cells, texts = self.rows.distinct(self._roles.sequence)
        return texts.fill_null("").take(cells).dictionary_encode().indices.to_numpy().astype(np.int64)

    def _open(self, path: Path) -> Table:
        """Once to find the header, and again to know all its columns."""
        layout = self._layout
        given = [layout.time_column, layout.sequence_column, layout.channel_column, layout.value_column]
        usual = [*_TIME_TITLES, "sequence", *self._known, *filter(None, given), *(layout.columns or ())]
        header = Table(path, usual).header
        counts = Counter(map(column_key, header))
        titles = [
            self._by_key.get(key, title)
            for title in header
            # pandas writes its row numbers with no title, and reads that back as `Unnamed: 0`.
            if (key := column_key(title)) and key != "unnamed0"
            if counts[key] == 1 or key in self._by_key or not self._known
        ]
        if not titles:
            raise InvalidInputError("file: its columns have no names; add a header")
        return Table(path, titles, date_order=layout.date_order, decimal_mark=layout.decimal_mark)

    def _title(self, given: str | None, usual: Iterable[str]) -> str | None:
        """Of the column that is given or else has a usual title, unless that is one of the variables."""
        titles = {column_key(title): title for title in self._table.columns}
        if given and column_key(given) not in titles:
            raise self._table.lacks(f"the column {given!r:.80}")
        chosen = {*self._by_key, *map(column_key, self._layout.columns or ())}
        keys = [column_key(given)] if given else [k for k in map(column_key, usual) if k not in chosen]
        return next((titles[key] for key in keys if key in titles), None)

    def _find_roles(self, is_ordered: bool | None) -> _Roles:
        layout = self._layout
        has_value = layout.value_column or self._title(None, ["value", "reading"])
        may_be_long = layout.value_column or (
            self._known.keys().isdisjoint(self._table.columns) and (has_value or is_ordered is not False)
        )
        channel = self._title(layout.channel_column, _CHANNEL_TITLES if may_be_long else ())
        sequence = self._title(layout.sequence_column, ["sequence"])
        time = self._title(layout.time_column, _TIME_TITLES)
        date = self._title(None, ["date"])
        if not (channel or is_ordered is not False or not self._known):
            return _Roles(time, date, sequence, None)  # the times will not be read
        if time and not layout.time_column and not read_times(self._sample, time, None, layout):
            if is_ordered and self._known:
                self.notes.append(
                    f"The column {time!r} has no times that can be read, so each row is a step."
                )
            time = date = None
        if not time:
            others = (t for t in self._table.columns if t not in (channel, sequence) and t not in self._known)
            time = next((title for title in others if self._has_instants(title)), None)
        if channel and not time and (layout.channel_column or layout.value_column or has_value):
            raise self._table.lacks("a column of times, to match a long table's rows; name it as time_column")
        if layout.value_column and not channel:
            raise self._table.lacks("a column that says what each row reads; name it as channel_column")
        return _Roles(time, None if date == time else date, sequence, channel if time else None)

    def _has_instants(self, title: str) -> bool:
        texts = self._sample.distinct(title)[1].drop_null()
        if not len(texts) or not re.search(r"\d:\d\d", texts[0].as_py()):
            return False
        times = read_times(self._sample, title, None, self._layout)
        return bool(times and times.offset_s is not None)

    def _is_wanted(self, name: str) -> bool:
        return (not self._known or name in self._known) and (
            not self._chosen or column_key(name) in self._chosen
        )

    @cached_property
    def _chosen(self) -> set[str]:
        return set(map(column_key, self._layout.columns or ()))

    def _read(self, titles: list[str]) -> Rows:
        roles, first = self._roles, self._table.columns[0]
        # Any filled cell keeps a step with no readings from being taken for a blank line.
        spare = [first, *[t for t in self._table.columns if t not in titles][:1]] if self.is_ordered else []
        wanted = list(dict.fromkeys([*titles, *filter(None, vars(roles).values()), *spare]))
        batches, count = [], 0
        for rows in self._table.batches(wanted):
            stop_if_cancelled()
            if roles.channel and self._chosen:
                cells, channels = rows.distinct(roles.channel)
                names = ([c or "", *(f"{c}_{title}" for title in titles)] for c in channels.to_pylist())
                is_chosen = np.array([not self._chosen.isdisjoint(map(column_key, each)) for each in names])
                rows = rows.take(np.flatnonzero(is_chosen[cells]))
            if (count := count + len(rows) * len(titles)) > _MAX_CELLS:
                raise TooLargeError(
                    f"file: it may have {_MAX_CELLS:,} cells of readings; choose fewer columns"
                )
            batches.append(rows)
        if not sum(map(len, batches)):
            raise self._table.lacks(f"readings of {listed(self._layout.columns or self._known or titles)}")
        rows = Rows(
            self._table,
            np.concatenate([each.lines for each in batches]),
            np.concatenate([each.is_overlong for each in batches]),
            {title: pa.concat_arrays([each.values[title] for each in batches]) for title in wanted},
        )
        rows.refuse_overlong()
        return self._without_footer(rows, first) if first in wanted else rows

    def _without_footer(self, rows: Rows, first: str) -> Rows:
        """Leave out last lines that have only a first cell, of words unlike those in the cells above."""
        tail = rows.take(np.arange(max(0, len(rows) - _SAMPLE_ROWS), len(rows)))
        texts, end = [text or "" for text in tail.text(first)], len(tail)
        others = [tail.text(title) for title in rows.values if title != first]
        shapes = [re.sub(r"[^\W\d]+", "a", re.sub(r"[-+.,\d]+", "0", text)) for text in texts]
        counts = Counter(shapes)
        while end > 1 and not any(column[end - 1] for column in others):
            text, shape = texts[end - 1], shapes[end - 1]
            is_reading = (
                text in self._known.get(first, ()) or shape in shapes[: end // 2] or counts[shape] > 2
            )
            if is_reading or not re.search(r"[^\W\d]{4}", text):
                break
            end -= 1
        if end < len(tail):
            self.notes.append(f"The text from line {tail.lines[end]} on was left out: {texts[end]!r:.80}.")
        return rows.take(np.arange(len(rows) - len(tail) + end))

    def _long_columns(self, titles: list[str]) -> list[Column]:
        assert self._roles.channel
        cells, texts = self.rows.distinct(self._roles.channel)
        channels = texts.take(cells).dictionary_encode(null_encoding="encode")
        if len(channels.dictionary) * len(titles) > MAX_COLUMNS:
            raise TooLargeError(f"file: it has over {MAX_COLUMNS:,} channels; choose some as columns")
        members, columns = group_by(channels.indices.to_numpy(), len(channels.dictionary)), []
        for number, channel in enumerate(channels.dictionary.to_pylist()):
            rows = self.rows.take(members[number])
            if not channel:
                raise InvalidInputError(f"file: line {rows.lines[0]} has no {self._roles.channel}")
            self._channels.append(channel)
            for title in titles:
                name = channel if len(titles) == 1 else f"{channel}_{title}"
                if column_key(channel) in self._chosen:  # and so are all its values
                    self._chosen.add(column_key(name))
                columns.append(Column(self._by_key.get(column_key(name), name), rows, title, members[number]))
        if twice := [name for name, count in Counter(column.name for column in columns).items() if count > 1]:
            raise InvalidInputError(f"file: the channel {twice[0]!r:.80} is spelled in two ways; keep one")
        return sorted(columns, key=lambda column: column.name)

    def _check_columns(self, unused: list[Column], expected: Iterable[str]) -> None:
        """A column that is no variable may be a misnamed one, whose readings must not be lost."""
        found = set(map(column_key, [*self.columns, *self._channels]))
        if absent := [name for name in self._layout.columns or () if column_key(name) not in found]:
            raise self._table.lacks(f"readings of {absent[0]!r:.80}, or the model has no such variable")
        unread = [name for name in expected if name not in self.columns]
        unused = [] if self._chosen else unused
        for column in unused:
            for name in [name for name in self._known if name not in self.columns][:_SAMPLE_ROWS]:
                if _are_alike(column.name, name) or (name in unread and _could_be(column, self._known[name])):
                    raise InvalidInputError(
                        f"file: {column.name!r:.80} is no variable of the model, and {name!r} has no "
                        "readings; rename it or, if it is something else, list those to read as columns"
                    )
        if not self.columns:
            raise self._table.lacks(f"a column for any of {listed(self._known) or 'the readings'}")
        if unused:
            self.notes.append(f"These are no variables, and were left out: {listed(c.name for c in unused)}.")
        if unread and not self._chosen:
            self.notes.append(f"The table has no readings of {listed(unread)}.")


def _are_alike(title: str, name: str) -> bool:
    theirs, ours = column_key(title), column_key(name)
    matcher = SequenceMatcher(None, theirs, ours)
    return (len(ours) > 2 and ours in theirs) or min(matcher.quick_ratio(), matcher.ratio()) >= _SIMILAR


def _could_be(column: Column, states: States) -> bool:
    with suppress(InvalidInputError):
        return bool((column.codes(states) >= 0).any())
    return False

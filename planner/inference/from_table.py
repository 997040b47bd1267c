"""Learn a model from a table in one call."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet

from planner.errors import InvalidInputError
from planner.fields import parse
from planner.inference.core.examples import MISSING
from planner.inference.core.names import States, listed
from planner.inference.definition import MAX_STEP_S
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.fhhmm.selection import discover_fhhmm
from planner.inference.fhhmm.starts import with_flat_tables
from planner.inference.learning.parameters import learn_encoded, states_of
from planner.inference.learning.selection import discover_network
from planner.inference.models import Definition, Model, ModelDefinition, build_model
from planner.inference.options import StructureOptions, TableOptions
from planner.inference.results import LearningReport
from planner.inference.tabular.records import as_examples, as_sequences, usual_gap
from planner.inference.tabular.sheet import Sheet

_CHANNEL_BANDS, _NETWORK_BANDS = 8, 4
# Over more steps than this without a row, little is remembered, and to bridge them would only take time.
_LONGEST_GAP = 200


class Learned(NamedTuple):
    model: Model
    report: LearningReport


def learn_model(
    table: Any, structure: Definition | Mapping[str, Any] | None = None, **options: Any
) -> Learned:
    """A model of a table's readings, and a report of how it was found.

    Args:
        table: A CSV or Parquet file, a data frame, or a mapping of columns. It is wide, with a column for
            each variable, or long, with `time`, `channel` and `value`.
        structure: A model's JSON form, with or without tables. Without one, the variables, their states
            and the structure all come from the table.
        options: The fields of `TableOptions`, such as `kind`, `factors`, `columns`, `name` and `seed`.

    Raises:
        InvalidInputError: The table or an option is faulty. The message names the line or the option.
        TooLargeError: The table or the model is past a limit.
    """
    if not isinstance(table, str | PathLike):
        with TemporaryDirectory() as folder:
            try:
                pyarrow.parquet.write_table(_as_arrow(table), path := Path(folder, "table"))
            except (TypeError, ValueError) as error:
                raise InvalidInputError(f"table: give a file, or columns of one type each: {error}") from None
            return learn_model(path, structure, **options)
    checked = parse(TableOptions, options)
    if structure is None:
        sheet = Sheet(Path(table), checked, None if checked.kind is None else checked.kind == "fhhmm")
        definition, report = _discover(sheet, checked)
    else:
        sheet, definition, report = _fill_in(Path(table), parse(ModelDefinition, structure).root, checked)
    if checked.name:
        definition = definition.model_copy(update={"name": checked.name})
    return Learned(build_model(definition), replace(report, notes=sheet.notes + report.notes))


def _as_arrow(table: Any) -> pa.Table:
    """A data frame's index comes along, since it may hold the times, but not if it only numbers the rows."""
    columns = pa.table(table)
    indexes = (field for field in columns.schema if field.name.startswith("__index_level_"))
    return columns.drop_columns([field.name for field in indexes if pa.types.is_integer(field.type)])


def _fill_in(
    path: Path, structure: Definition, options: TableOptions
) -> tuple[Sheet, Definition, LearningReport]:
    for name, field in StructureOptions.model_fields.items():
        if getattr(options, name) != field.default:
            raise InvalidInputError(f"{name}: the given structure settles this; leave out one of the two")
    if isinstance(structure, FhhmmDefinition):
        start = Fhhmm(with_flat_tables(structure))
        sheet = Sheet(path, options, True, start.chain.readable, [each.name for each in structure.channels])
        return sheet, *start.learn_encoded(
            as_sequences(sheet, start.chain.readable, structure.step_s), options
        )
    variables = states_of(structure)
    sheet = Sheet(path, options, False, variables, variables)
    return sheet, *learn_encoded(structure, as_examples(sheet, variables), options)


def _discover(sheet: Sheet, options: TableOptions) -> tuple[Definition, LearningReport]:
    factors = options.factors or (["auto"] if sheet.is_ordered else [])
    if "auto" in factors and len(factors) > 1:
        raise InvalidInputError("factors: auto chooses them all, and so stands alone")
    shapes = None if "auto" in factors else [tuple(map(int, factor.split("x"))) for factor in factors]
    variables = _variables(sheet, options.bands or (_CHANNEL_BANDS if sheet.is_ordered else _NETWORK_BANDS))
    if not sheet.is_ordered:
        if options.step_s:
            raise InvalidInputError("step_s: only an FHHMM has steps; set kind to fhhmm")
        if sheet.has_times and not sheet.is_long:
            sheet.notes.append("A network has no steps, so the times were left out.")
        codes = as_examples(sheet, variables)
        return discover_network(variables, codes[(codes != MISSING).any(axis=1)], shapes, options)
    step_s = options.step_s or _usual_step(sheet)
    return discover_fhhmm(
        variables, as_sequences(sheet, variables, step_s, _LONGEST_GAP), shapes, step_s, options
    )


def _variables(sheet: Sheet, bands: int) -> dict[str, States]:
    variables, constant, naming = {}, [], []
    for name, column in sheet.columns.items():
        if (states := column.states(bands)) is None:
            naming.append(name)
        elif len(states) < 2:
            constant.append(name)
        else:
            variables[name] = states
    if constant:
        sheet.notes.append(f"These never vary, and were left out: {listed(constant)}.")
    if naming:
        sheet.notes.append(
            f"These hold names, row numbers or free text, and were left out: {listed(naming)}."
        )
    if not variables:
        raise InvalidInputError(f"file: it has nothing to learn from. {' '.join(sheet.notes)}")
    return variables


def _usual_step(sheet: Sheet) -> int:
    if not (sheet.times and sheet.times.are_seconds and (gap := usual_gap(sheet))):
        default = FhhmmDefinition.model_fields["step_s"].default
        sheet.notes.append(f"The table does not say how long a step is, so step_s is {default}.")
        return default
    if gap >= MAX_STEP_S + 1:
        raise InvalidInputError(
            "file: its readings are over a week apart; number them in a column called step"
        )
    return max(1, round(gap))

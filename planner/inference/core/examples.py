"""Examples by the names of their states, and as arrays of the states' numbers."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator

from planner.arrays import Ints
from planner.errors import TooLargeError
from planner.fields import Text
from planner.inference.core.names import States, look_up

MISSING = -1
MAX_CELLS = 50_000_000


def _number_as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float) and not isinstance(value, bool) else value


# The name of a state or, for a variable with borders, any number.
Reading = Annotated[Text, BeforeValidator(_number_as_text, json_schema_input_type=str | float)]
Example = dict[str, Reading | None]


def encode(examples: Sequence[Example], states: Mapping[str, States], field: str) -> Ints:
    """A row for each example, and a column for each variable of `states`."""
    if len(examples) * len(states) > MAX_CELLS:
        raise TooLargeError(f"{field}: their number times that of the variables is past {MAX_CELLS:,}")
    columns = {name: column for column, name in enumerate(states)}
    codes = np.full((len(examples), len(states)), MISSING, np.int32)
    for row, example in enumerate(examples):
        for name, state in example.items():
            try:
                codes[row, columns[name]] = MISSING if state is None else states[name][state]
            except KeyError:
                known = look_up(states, name, f"{field}[{row}]")
                look_up(known, state or "", f"{field}[{row}].{name}", "state")
    return codes

"""Any kind of model, from its JSON form or a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, RootModel

from planner.errors import TooLargeError
from planner.fields import parse
from planner.inference.bif import read_bif, read_xmlbif
from planner.inference.definition import BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.static import StaticModel
from planner.readers.text import as_utf8, check_values, decode_json

MAX_FILE_BYTES = 128 << 20
_MAX_FILE_VALUES = 20_000_000

Definition = Annotated[
    BayesianNetworkDefinition | FlattenedDefinition | FhhmmDefinition, Field(discriminator="kind")
]
Model = StaticModel | Fhhmm


class ModelDefinition(RootModel[Definition]):
    """A Bayesian network, a flattened network, or a factorial hierarchical HMM."""


def build_model(definition: Definition | Mapping[str, Any]) -> Model:
    """Check a model, and fit its potentials if it states links by their tables."""
    checked = parse(ModelDefinition, definition).root
    return Fhhmm(checked) if isinstance(checked, FhhmmDefinition) else StaticModel(checked)


def read_model(path: Path | str) -> Definition:
    """Read BIF, XMLBIF or the JSON form. The last two are known by their first character."""
    if Path(path).stat().st_size > MAX_FILE_BYTES:
        raise TooLargeError(f"file: a model may have {MAX_FILE_BYTES >> 20} MB")
    data = Path(path).read_bytes()
    text = as_utf8(data, "the file").lstrip()
    check_values(text, _MAX_FILE_VALUES, "the file", "use fewer states or parents")
    if text.startswith(b"{"):
        return read_model_json(text)
    return read_xmlbif(data) if text.startswith(b"<") else read_bif(text)


def read_model_json(data: bytes | str) -> Definition:
    return parse(ModelDefinition, decode_json(data, Any, "the model")).root

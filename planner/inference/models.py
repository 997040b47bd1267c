"""Any kind of model, from its JSON form or a file."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, RootModel

from planner.fields import parse
from planner.inference.definition import BayesianNetworkDefinition, FlattenedDefinition
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.formats.bif import read_bif, read_xmlbif
from planner.inference.formats.bif_export import write_bif, write_xmlbif
from planner.inference.formats.files import read_text
from planner.inference.static.model import StaticModel
from planner.readers.text import check_values, decode_json

_MAX_FILE_VALUES = 20_000_000

Definition = Annotated[
    BayesianNetworkDefinition | FlattenedDefinition | FhhmmDefinition, Field(discriminator="kind")
]
Model = StaticModel | Fhhmm
Form = Literal["original", "unrolled", "bayesian_network"]
Format = Literal["json", "bif", "xmlbif"]


class ModelDefinition(RootModel[Definition]):
    """A Bayesian network, a flattened network, or a factorial hierarchical HMM."""


def build_model(definition: Definition | Mapping[str, Any]) -> Model:
    """Check a model, and fit its potentials if it states links by their tables."""
    checked = parse(ModelDefinition, definition).root
    return Fhhmm(checked) if isinstance(checked, FhhmmDefinition) else StaticModel(checked)


def read_model(path: Path | str) -> Definition:
    """Read BIF, XMLBIF or the JSON form, plain or compressed. The content tells which it is."""
    text = read_text(Path(path))
    check_values(text, _MAX_FILE_VALUES, "the file", "use fewer states or parents")
    if text.startswith(b"{"):
        return read_model_json(text)
    return read_xmlbif(text) if text.startswith(b"<") else read_bif(text)


def export_model(
    model: Model, file_format: Format = "json", form: Form = "original", steps: int = 2
) -> bytes:
    """The content of a file that `read_model` reads.

    Args:
        model: Of any kind.
        file_format: BIF and XMLBIF hold only the form `bayesian_network`, and so imply it.
        form: As it was given, `unrolled` into a flattened network, or as a `bayesian_network` in which
            each link is an observed variable.
        steps: Over which an FHHMM is unrolled, in any form but the original.
    """
    if file_format == "json" and form == "original":
        return as_json(model.definition)
    network = StaticModel(model.unrolled(steps)) if isinstance(model, Fhhmm) else model
    if file_format == "json" and form == "unrolled":
        return as_json(network.definition)
    return {"json": as_json, "bif": write_bif, "xmlbif": write_xmlbif}[file_format](
        network.as_bayesian_network()
    )


def as_json(definition: Definition) -> bytes:
    return definition.model_dump_json(exclude_none=True, exclude_unset=True).encode()


def read_model_json(data: bytes | str) -> Definition:
    return parse(ModelDefinition, decode_json(data, Any, "the model")).root

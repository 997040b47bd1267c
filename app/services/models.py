"""Make, keep and load probabilistic models."""

import secrets
from datetime import UTC, datetime
from pathlib import Path

from app.schemas.models import LearningRequest, ModelSummary, TableLearningOptions
from app.services.loaded import Loaded
from app.services.names import name_from_file
from app.storage.models import ModelStore
from planner.errors import InvalidInputError
from planner.inference.fhhmm.definition import FhhmmDefinition
from planner.inference.fhhmm.model import Fhhmm
from planner.inference.fhhmm.starts import with_flat_tables
from planner.inference.learning.parameters import learn_tables
from planner.inference.models import (
    Definition,
    Form,
    Format,
    Model,
    as_json,
    build_model,
    export_model,
    read_model,
    read_model_json,
)
from planner.inference.results import LearningReport
from planner.inference.static.model import StaticModel

_LOADED_MODELS = 16


class ModelService:
    """A `reference` is a model's id, or a name, which means its newest version."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._models = Loaded(
            lambda model_id: build_model(read_model_json(store.read(model_id))), _LOADED_MODELS
        )

    def add(self, definition: Definition, learning: LearningReport | None = None) -> ModelSummary:
        return self._keep(build_model(definition), learning)

    def _keep(self, model: Model, learning: LearningReport | None) -> ModelSummary:
        definition = model.definition
        summary = ModelSummary(
            id=f"model_{secrets.token_hex(8)}",
            name=definition.name,
            kind=definition.kind,
            created_at=datetime.now(UTC).replace(microsecond=0),
            variables=model.states,
            fit=model.fit,
            learning=learning,
        )
        self._store.add(summary.model_dump(mode="json"), as_json(definition))
        self._models.keep(summary.id, model)
        return summary

    def import_file(self, path: Path, file_name: str, name: str | None = None) -> ModelSummary:
        definition = read_model(path)
        name = name or definition.name or name_from_file(file_name)
        return self.add(definition.model_copy(update={"name": name}))

    def learn(self, request: LearningRequest) -> ModelSummary:
        if isinstance(request.model, FhhmmDefinition):
            if request.examples or not request.sequences:
                raise InvalidInputError("sequences: an FHHMM is learned from these, and not from examples")
            return self.add(*Fhhmm(with_flat_tables(request.model)).learn(request.sequences, request))
        if request.sequences or not request.examples:
            raise InvalidInputError("examples: a network is learned from these, and not from sequences")
        return self.add(*learn_tables(request.model, request.examples, request))

    def learn_from_file(self, path: Path, file_name: str, options: TableLearningOptions) -> ModelSummary:
        from planner.inference.from_table import learn_model  # slow to import

        structure = read_model_json(options.model) if options.model else None
        name = options.name or (structure.name if structure else name_from_file(file_name))
        return self._keep(
            *learn_model(path, structure, **options.model_dump(exclude={"model"}) | {"name": name})
        )

    def summaries(self) -> list[ModelSummary]:
        return [ModelSummary.model_validate(summary) for summary in self._store.summaries()]

    def summary(self, reference: str) -> ModelSummary:
        return ModelSummary.model_validate(self._store.summary(reference))

    def remove(self, reference: str) -> None:
        model_id = self.resolve(reference)
        self._store.remove(model_id)
        self._models.drop(model_id)

    def resolve(self, reference: str) -> str:
        return self._store.resolve(reference)

    def model(self, reference: str) -> Model:
        return self._models.get(self.resolve(reference))

    def network(self, reference: str) -> StaticModel:
        if not isinstance(model := self.model(reference), StaticModel):
            raise InvalidInputError(
                f"{reference!r} is an FHHMM: track its readings, or unroll it into a network"
            )
        return model

    def fhhmm(self, reference: str) -> Fhhmm:
        if not isinstance(model := self.model(reference), Fhhmm):
            raise InvalidInputError(f"{reference!r} is no FHHMM and has no steps: ask it to infer")
        return model

    def export(self, reference: str, form: Form, steps: int, file_format: Format = "json") -> bytes:
        return export_model(self.model(reference), file_format, form, steps)

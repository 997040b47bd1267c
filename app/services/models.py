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
from planner.inference.learning import LearningReport, learn_tables
from planner.inference.models import Definition, Model, build_model, read_model, read_model_json
from planner.inference.static import StaticModel

_LOADED_MODELS = 16


class ModelService:
    """A `reference` is a model's id, or a name, which means its newest version."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._models = Loaded(
            lambda model_id: build_model(read_model_json(store.read(model_id))), _LOADED_MODELS
        )

    def add(self, definition: Definition, learning: LearningReport | None = None) -> ModelSummary:
        model = build_model(definition)
        summary = ModelSummary(
            id=f"model_{secrets.token_hex(8)}",
            name=definition.name,
            kind=definition.kind,
            created_at=datetime.now(UTC).replace(microsecond=0),
            variables=model.states,
            fit=model.fit,
            learning=learning,
        )
        self._store.add(summary.model_dump(mode="json"), _as_json(definition))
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
            return self.add(*Fhhmm(request.model).learn(request.sequences, request))
        if request.sequences or not request.examples:
            raise InvalidInputError("examples: a network is learned from these, and not from sequences")
        return self.add(*learn_tables(request.model, request.examples, request))

    def learn_from_file(self, path: Path, options: TableLearningOptions) -> ModelSummary:
        from planner.inference.examples import read_examples, read_unordered  # slow to import

        structure = read_model_json(options.model)
        if isinstance(structure, FhhmmDefinition):
            start = Fhhmm(structure)
            return self.add(*start.learn(read_examples(path, start.states), options))
        examples = read_unordered(path, {variable.name: variable.states for variable in structure.variables})
        return self.add(*learn_tables(structure, examples, options))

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

    def export(self, reference: str, form: str, steps: int) -> bytes:
        """As it was given, or in a plainer `form`. An FHHMM is then unrolled over `steps`."""
        model = self.model(reference)
        if form == "original":
            return _as_json(model.definition)
        network = StaticModel(model.unrolled(steps)) if isinstance(model, Fhhmm) else model
        return _as_json(network.as_bayesian_network() if form == "bayesian_network" else network.definition)


def _as_json(definition: Definition) -> bytes:
    return definition.model_dump_json(exclude_none=True, exclude_unset=True).encode()

"""Store probabilistic models, and ask questions of them."""

from typing import Annotated, Any

from fastapi import APIRouter, File, Path, Query, Response, UploadFile

from app.api.context import MAX_UPLOAD_BYTES, App, saved
from app.api.openapi import json_content
from app.schemas.models import (
    ArcList,
    LearningRequest,
    ModelImportOptions,
    ModelList,
    ModelSummary,
    TableLearningOptions,
)
from planner.inference.fhhmm.model import SequenceQuery, SequenceReply
from planner.inference.models import Form, Format, ModelDefinition
from planner.inference.results import InferenceReply, Influence
from planner.inference.static.query import InferenceQuery, InfluenceQuery

router = APIRouter(prefix="/v1/models", tags=["models"])

ModelReference = Annotated[str, Path(description="An id, or a name for its newest version.")]
_DEFINITION: dict[int | str, dict[str, Any]] = {
    200: {
        "content": {
            **json_content("ModelDefinition"),
            "text/plain": {"schema": {"type": "string"}},
            "application/xml": {"schema": {"type": "string"}},
        }
    }
}
_MEDIA_TYPES = {"json": "application/json", "bif": "text/plain", "xmlbif": "application/xml"}


class ModelImportForm(ModelImportOptions):
    file: UploadFile


class LearningForm(TableLearningOptions):
    file: UploadFile


@router.post("", status_code=201)
async def create_model(definition: ModelDefinition, app: App) -> ModelSummary:
    """Store a model. It never changes; a name used again gets a new version."""
    return await app.compute(lambda: app.services.models.add(definition.root))


@router.post("/import", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
async def import_model(form: Annotated[ModelImportForm, File()], app: App) -> ModelSummary:
    """Store a model read from a BIF, XMLBIF or JSON file."""

    def read() -> ModelSummary:
        with saved(form.file) as path:
            return app.services.models.import_file(path, form.file.filename or "", form.name)

    return await app.compute(read)


@router.post("/learn", status_code=201)
async def learn_model(request: LearningRequest, app: App) -> ModelSummary:
    """Store a model whose tables are learned from examples, or from sequences of readings."""
    return await app.compute(lambda: app.services.models.learn(request))


@router.post("/learn-from-file", status_code=201, max_body_size=MAX_UPLOAD_BYTES)
async def learn_model_from_file(form: Annotated[LearningForm, File()], app: App) -> ModelSummary:
    """Learn from CSV, XLSX or Parquet, wide or long. Without `model`, its structure is found too."""

    options = TableLearningOptions(**form.model_dump(exclude={"file"}))

    def learn() -> ModelSummary:
        with saved(form.file) as path:
            return app.services.models.learn_from_file(path, form.file.filename or "", options)

    return await app.compute(learn)


@router.get("")
def list_models(app: App) -> ModelList:
    """All stored models, the newest first."""
    return ModelList(models=app.services.models.summaries())


@router.get("/{model}")
def get_model(model: ModelReference, app: App) -> ModelSummary:
    return app.services.models.summary(model)


@router.delete("/{model}", status_code=204)
def delete_model(model: ModelReference, app: App) -> None:
    app.services.models.remove(model)


@router.get("/{model}/export", response_class=Response, responses=_DEFINITION)
async def export_model(
    model: ModelReference,
    app: App,
    form: Form = "original",
    file_format: Annotated[
        Format, Query(alias="format", description="BIF and XMLBIF imply the last form.")
    ] = "json",
    steps: Annotated[int, Query(ge=1, le=10_000, description="Over which an FHHMM is unrolled.")] = 2,
) -> Response:
    """A file that can be stored again. As a Bayesian network, each link is an observed variable."""
    content = await app.compute(lambda: app.services.models.export(model, form, steps, file_format))
    return Response(content, media_type=_MEDIA_TYPES[file_format])


@router.post("/{model}/infer", response_model_exclude_none=True)
async def infer(model: ModelReference, query: InferenceQuery, app: App) -> InferenceReply:
    """Posteriors, exact or estimated by abstraction, or guaranteed bounds on their CDFs."""
    return await app.compute(lambda: app.services.models.network(model).infer(query))


@router.get("/{model}/arcs")
async def list_arcs(model: ModelReference, app: App) -> ArcList:
    """The sign of each arc, read from its child's table."""
    return ArcList(arcs=await app.compute(lambda: app.services.models.network(model).arcs()))


@router.post("/{model}/influence")
async def settle_influence(model: ModelReference, query: InfluenceQuery, app: App) -> Influence:
    """The sign of one variable's overall influence on another, settled by refining bounds."""
    return await app.compute(lambda: app.services.models.network(model).influence(query))


@router.post("/{model}/track", response_model_exclude_none=True)
async def track_readings(model: ModelReference, query: SequenceQuery, app: App) -> SequenceReply:
    """Filter, smooth or predict with an FHHMM, or find the likeliest path or the readings' likelihood."""
    return await app.compute(lambda: app.services.models.fhhmm(model).track(query))

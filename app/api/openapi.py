"""Add to the OpenAPI document the schemas that endpoints only refer to, examples and the key."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from app.api.examples import FIELD_EXAMPLES, REQUEST_EXAMPLES
from app.schemas.jobs import JobRequest, JobResult
from app.schemas.problems import Problem
from planner.feeding.documents import ReadingList
from planner.network.definition import NetworkDefinition

_REFERRED_TO = (NetworkDefinition, Problem, JobRequest, JobResult, ReadingList)
_API_KEY = {"type": "http", "scheme": "bearer", "description": "Needed where BETIMES_API_KEY is set."}


def json_content(schema: str) -> dict[str, Any]:
    return {"application/json": {"schema": {"$ref": f"#/components/schemas/{schema}"}}}


def own_body(schema: str) -> dict[str, Any]:
    """For a handler that reads a large body itself, on a thread. FastAPI would hold up all other requests."""
    return {"requestBody": {"required": True, "content": json_content(schema)}}


class DocumentedApi(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        _, extra = models_json_schema(
            [(model, "validation") for model in _REFERRED_TO],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"] = extra["$defs"] | document["components"]["schemas"]
        document["components"]["securitySchemes"] = {"api_key": _API_KEY}
        document["security"] = [{}, {"api_key": []}]
        for operations in document["paths"].values():
            for operation in operations.values():
                if example := REQUEST_EXAMPLES.get(operation["operationId"]):
                    operation["requestBody"]["content"]["application/json"]["example"] = example
                _offer_what_works(operation, document["components"]["schemas"])
        return document


def _offer_what_works(operation: dict[str, Any], schemas: dict[str, Any]) -> None:
    """Swagger UI fills each field of a form that has no example with made-up text, and sends it."""
    for parameter in operation.get("parameters", ()):
        if parameter["required"] and parameter["name"] in FIELD_EXAMPLES:
            parameter["example"] = FIELD_EXAMPLES[parameter["name"]]
    if form := operation.get("requestBody", {}).get("content", {}).get("multipart/form-data"):
        schema = schemas[form["schema"]["$ref"].rpartition("/")[2]]
        for name, field in schema["properties"].items():
            if name in schema.get("required", ()):
                field |= {"example": FIELD_EXAMPLES[name]} if name in FIELD_EXAMPLES else {}
            elif field.get("default") is None or "examples" in field:
                field.pop("examples", None)
                for kind in field.get("anyOf", ()):
                    if kind.pop("contentSchema", None):  # JSON in a text, for which it would ask for a file
                        del kind["contentMediaType"]
                field["example"] = field.get("default") or ""

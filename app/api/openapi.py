"""Add to the OpenAPI document the schemas that endpoints only refer to, examples and the key."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from app.api.examples import REQUEST_EXAMPLES
from app.schemas.jobs import JobRequest, JobResult
from app.schemas.problems import Problem
from planner.network.definition import NetworkDefinition

_API_KEY = {"type": "http", "scheme": "bearer", "description": "Needed where BETIMES_API_KEY is set."}


class DocumentedApi(FastAPI):
    def openapi(self) -> dict[str, Any]:
        if self.openapi_schema:
            return self.openapi_schema
        document = super().openapi()
        _, extra = models_json_schema(
            [(model, "validation") for model in (NetworkDefinition, Problem, JobRequest, JobResult)],
            ref_template="#/components/schemas/{model}",
        )
        document["components"]["schemas"] = extra["$defs"] | document["components"]["schemas"]
        document["components"]["securitySchemes"] = {"api_key": _API_KEY}
        document["security"] = [{}, {"api_key": []}]
        for operations in document["paths"].values():
            for operation in operations.values():
                if example := REQUEST_EXAMPLES.get(operation["operationId"]):
                    operation["requestBody"]["content"]["application/json"]["example"] = example
        return document

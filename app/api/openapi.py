"""Add to the OpenAPI document the schemas that endpoints only refer to."""

from typing import Any

from fastapi import FastAPI
from pydantic.json_schema import models_json_schema

from app.schemas.jobs import JobRequest, JobResult
from app.schemas.problems import Problem
from planner.definition import NetworkDefinition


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
        return document

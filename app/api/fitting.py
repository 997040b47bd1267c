"""Fit and back-test."""

from fastapi import APIRouter

router = APIRouter(prefix="/v1/networks/{network}", tags=["fitting"])

"""Imported once by the process that workers are forked from, so that each starts ready to search."""

import gc

import app.jobs.local  # noqa: F401
from planner.routing.warming import load_kernels

load_kernels()
gc.freeze()  # or each worker's collector would copy the shared pages

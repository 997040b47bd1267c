"""Timings beside peers. See docs/benchmarks.md."""

"""Fit and back-test."""

import typer

commands = typer.Typer()

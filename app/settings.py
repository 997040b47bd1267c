"""Settings, read from `BETIMES_*` environment variables."""

import os
from pathlib import Path

import platformdirs
from pydantic import Field
from pydantic_settings import BaseSettings, SettingsConfigDict


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BETIMES_", env_ignore_empty=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("betimes"))
    database_url: str | None = Field(None, repr=False)  # by default, SQLite in the data folder
    loaded_networks: int = Field(8, ge=1)
    # More than the cores, so that a few long searches leave room for short ones.
    search_threads: int = Field(default_factory=lambda: max(8, 2 * _usable_cores()), ge=1)
    scheduler: str | None = None  # a Dask address; without one, jobs run in local processes
    workers: int = Field(default_factory=_usable_cores, ge=1)
    jobs_at_once: int = Field(4, ge=0)
    overpass_url: str | None = None
    nominatim_url: str | None = None
    download_time_limit_s: float | None = Field(None, gt=0)

"""Settings, read from `BETIMES_*` environment variables."""

import re
from importlib.util import find_spec
from ipaddress import ip_address
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, cast

import platformdirs
from pydantic import Field, SecretStr, ValidationInfo, field_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from planner.cores import usable_cores

_ORIGIN = re.compile(r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?:[a-z0-9._-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")
_NAMED_KEY = re.compile(r"(?P<name>[\w.-]{1,64}):(?P<scope>query|feed|all):(?P<secret>.+)")
KeyScope = Literal["query", "feed", "all"]
_USUAL_PORTS = {"http": ":80", "https": ":443"}


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def _as_browsers_send(origin: str) -> str:
    if not (match := _ORIGIN.fullmatch(origin.lower().removesuffix("/"))):
        raise ValueError(f"{origin!r:.80} is not an origin; write https://maps.example.org, with no path")
    return match[0].removesuffix(_USUAL_PORTS.get(match["scheme"], ""))


class NamedKey(NamedTuple):
    name: str
    scope: KeyScope
    secret: SecretStr


def _read_key(text: str, number: int) -> NamedKey:
    if not (match := _NAMED_KEY.fullmatch(text)):
        raise ValueError(f"write entry {number} as NAME:SCOPE:KEY, where SCOPE is query, feed or all")
    return NamedKey(match["name"], cast(KeyScope, match["scope"]), SecretStr(match["secret"]))


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="BETIMES_", env_ignore_empty=True, hide_input_in_errors=True)

    data_dir: Path = Field(default_factory=lambda: platformdirs.user_data_path("betimes"))
    database_url: str | None = Field(None, repr=False)  # by default, SQLite in the data folder
    api_key: SecretStr | None = None
    api_keys: Annotated[list[NamedKey], NoDecode] = []
    cors_origins: Annotated[list[str], NoDecode] = []  # the sites whose pages may call the service
    retention_days: float = Field(30, gt=0, le=36_500)  # of readings and incidents
    loaded_networks: int = Field(8, ge=1)
    # More than the cores, so that a few long searches leave room for short ones.
    search_threads: int = Field(default_factory=lambda: max(8, 2 * usable_cores()), ge=1)
    search_wait_s: float = Field(15, gt=0)  # for a free thread, before a search is refused
    search_memory_mb: int = Field(2048, ge=1)  # for all the searches of a process together
    # Large bodies that are being read, each of which can take gigabytes.
    uploads_at_once: int = Field(2, ge=1)
    upload_wait_s: float = Field(120, gt=0)  # for a turn, before an upload is refused
    max_requests: int = Field(512, ge=1)  # under way at once
    log_format: Literal["json", "text"] | None = None  # by default, text only in a terminal
    log_level: Literal["debug", "info", "warning", "error"] = "info"
    scheduler: str | None = None  # a Dask address; without one, jobs run in local processes
    workers: int = Field(default_factory=usable_cores, ge=1)
    jobs_at_once: int = Field(4, ge=0)
    overpass_url: str | None = None
    nominatim_url: str | None = None
    download_time_limit_s: float | None = Field(None, gt=0)

    @property
    def keys(self) -> list[NamedKey]:
        return [*self.api_keys, *([NamedKey("default", "all", self.api_key)] if self.api_key else [])]

    @field_validator("api_keys", mode="before")
    @classmethod
    def _read_keys(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        keys = [_read_key(text, number) for number, text in enumerate(given.replace(",", " ").split(), 1)]
        if len({info.data.get("api_key"), *(key.secret for key in keys)}) <= len(keys):
            raise ValueError("two names have the same key; give each its own")
        return keys

    @field_validator("data_dir")
    @classmethod
    def _expand_home(cls, path: Path) -> Path:
        """No shell has done so in a unit file or a .env file."""
        return path.expanduser()

    @field_validator("cors_origins", mode="before")
    @classmethod
    def _read_origins(cls, given: Any, info: ValidationInfo) -> list[str]:
        origins = given.replace(",", " ").split() if isinstance(given, str) else given
        if "*" in origins and not (info.data.get("api_key") or info.data.get("api_keys")):
            raise ValueError("with * any site could use the service; name the sites, or set BETIMES_API_KEY")
        return [origin if origin == "*" else _as_browsers_send(origin) for origin in origins]

    @field_validator("scheduler")
    @classmethod
    def _require_dask(cls, address: str | None) -> str | None:
        if address and not find_spec("distributed"):
            raise ValueError("it needs the extra `dask`: pip install '.[dask]'")
        return address

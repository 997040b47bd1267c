"""Open the database, and bring its tables up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, Engine, create_engine, event, exc, func, make_url, select

from app.errors import DatabaseUnavailableError, StorageFullError
from app.metrics import DATABASE_FAULTS
from app.settings import Settings
from planner.errors import InvalidInputError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the migrations inside the package, and a checkout beside it.
_MIGRATIONS = next(p for p in (_PACKAGE / "migrations", _PACKAGE.parent / "migrations") if p.is_dir())
_SQLITE_PRAGMAS = ("busy_timeout = 60000", "journal_mode = WAL", "foreign_keys = ON")
_SQLITE_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_POSTGRES_FULL = "53100"
_MIGRATION_LOCK = 0xBE71_3E5
_log = logging.getLogger(__name__)


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        default = URL.create("sqlite", database=str(settings.data_dir / "betimes.sqlite"))
        self.engine = _open(settings.database_url or default)
        self._is_sqlite = self.engine.dialect.name == "sqlite"

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            if not self._is_sqlite:  # services that start together take turns
                connection.execute(select(func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise InvalidInputError(
                    f"a later release made this database; upgrade Betimes ({error})"
                ) from None

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """A connection for single statements, each of which sees whole transactions only."""
        with _outages_explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with _outages_explained(), self.engine.begin() as connection:
            if self._is_sqlite:
                # Without the lock up front, two writers can read the same rows and lose an update.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _open(address: str | URL) -> Engine:
    try:
        url = make_url(address)
        if url.get_backend_name() == "sqlite":
            engine = create_engine(url, hide_parameters=True)
            event.listen(engine, "connect", _configure_sqlite)
            return engine
        if url.get_backend_name() in ("postgres", "postgresql"):
            url = url.set(drivername="postgresql+psycopg", query={"connect_timeout": "5", **url.query})
            return create_engine(url, hide_parameters=True, pool_pre_ping=True)
    except ImportError:
        raise InvalidInputError("PostgreSQL needs the extra `postgres`: pip install '.[postgres]'") from None
    except (exc.ArgumentError, ValueError):
        pass  # its message may hold the password
    raise InvalidInputError(
        "BETIMES_DATABASE_URL: give postgresql://user:password@host/name or sqlite:///path"
    )


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


@contextmanager
def _outages_explained() -> Iterator[None]:
    try:
        yield
    except (exc.OperationalError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        DATABASE_FAULTS.inc()
        _log.error("the database failed: %s", cause)
        if getattr(cause, "sqlite_errorname", "") in _SQLITE_FULL or (
            getattr(cause, "sqlstate", "") == _POSTGRES_FULL
        ):
            raise StorageFullError(
                "the database's disk is full, so nothing was changed; free some space and try again"
            ) from error
        raise DatabaseUnavailableError("the database is not answering; try again shortly") from error

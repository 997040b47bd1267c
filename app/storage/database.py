"""Open the database, and bring its tables up to date."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from sqlalchemy import (
    URL,
    Connection,
    Engine,
    Table,
    create_engine,
    event,
    exc,
    func,
    inspect,
    make_url,
    select,
    text,
)
from sqlalchemy.dialects import postgresql, sqlite

from app.errors import DatabaseUnavailableError, StorageFullError
from app.metrics import DATABASE_FAULTS
from app.settings import Settings
from planner.errors import InvalidInputError, PlannerError

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the migrations inside the package, and a checkout beside it.
_MIGRATIONS = next(p for p in (_PACKAGE / "migrations", _PACKAGE.parent / "migrations") if p.is_dir())
_SQLITE_PRAGMAS = ("busy_timeout = 60000", "journal_mode = WAL", "foreign_keys = ON")
_FULL = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE", "53100")  # the last is PostgreSQL's
_UNUSABLE = ("SQLITE_CANTOPEN", "SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_READONLY")
_MIGRATION_LOCK = 0xBE71_3E5
_log = logging.getLogger(__name__)


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        default = URL.create("sqlite", database=str(settings.data_dir / "betimes.sqlite"))
        self.engine = _open(settings.database_url or default)
        self._is_sqlite = self.engine.dialect.name == "sqlite"

    def migrate(self) -> None:
        if self._is_current():  # so a command waits neither for Alembic to load nor for another's write
            return
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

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

    def upsert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        """An insert that can say what to do on a conflict."""
        return (sqlite if self._is_sqlite else postgresql).insert(table)

    def close(self) -> None:
        self.engine.dispose()

    def _is_current(self) -> bool:
        """A migration's file is named for its revision, and those are numbered in order."""
        newest = max(path.name for path in _MIGRATIONS.glob("versions/[0-9]*.py")).partition("_")[0]
        with self.reading() as connection:
            is_made = inspect(connection).has_table("alembic_version")
            return is_made and connection.scalar(text("SELECT version_num FROM alembic_version")) == newest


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
    except (exc.DatabaseError, exc.TimeoutError) as error:
        cause = getattr(error, "orig", error)
        code = getattr(cause, "sqlite_errorname", None) or getattr(cause, "sqlstate", None) or ""
        fault: PlannerError
        if code in _FULL:
            fault = StorageFullError()
        elif code.startswith(_UNUSABLE):
            fault = DatabaseUnavailableError(
                f"the database's file cannot be used ({cause}); check BETIMES_DATA_DIR, or restore a backup"
            )
        elif isinstance(error, exc.OperationalError | exc.TimeoutError):
            fault = DatabaseUnavailableError("the database is not answering; try again shortly")
        else:
            raise
        DATABASE_FAULTS.inc()
        _log.error("the database failed: %s", cause)
        raise fault from error

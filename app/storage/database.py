"""Open the database, and bring its tables up to date."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from sqlalchemy import URL, Connection, create_engine, event

from app.settings import Settings

_PACKAGE = Path(__file__).parents[1]
# A wheel holds the migrations inside the package, and a checkout beside it.
_MIGRATIONS = next(p for p in (_PACKAGE / "migrations", _PACKAGE.parent / "migrations") if p.is_dir())
_SQLITE_PRAGMAS = ("busy_timeout = 60000", "journal_mode = WAL", "foreign_keys = ON")


class Database:
    def __init__(self, settings: Settings) -> None:
        settings.data_dir.mkdir(parents=True, exist_ok=True)
        default = URL.create("sqlite", database=str(settings.data_dir / "betimes.sqlite"))
        self.engine = create_engine(settings.database_url or default)
        self._is_sqlite = self.engine.dialect.name == "sqlite"
        if self._is_sqlite:
            event.listen(self.engine, "connect", _configure_sqlite)

    def migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", str(_MIGRATIONS).replace("%", "%%"))
        with self.writing() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    def reading(self) -> AbstractContextManager[Connection]:
        """A connection for single statements, each of which sees whole transactions only."""
        return self.engine.connect()

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        with self.engine.begin() as connection:
            if self._is_sqlite:
                # Without the lock up front, two writers can read the same rows and lose an update.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def close(self) -> None:
        self.engine.dispose()


def _configure_sqlite(connection: Any, _: object) -> None:
    connection.isolation_level = None  # transactions are begun explicitly
    for pragma in _SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")

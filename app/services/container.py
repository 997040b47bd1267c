"""Wire the services together, for the API and the command line alike."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from app.services.jobs import JobService
from app.services.models import ModelService
from app.services.networks import NetworkService
from app.settings import Settings
from app.storage.database import Database
from app.storage.jobs import JobStore
from app.storage.networks import NetworkStore


@dataclass(frozen=True)
class Services:
    settings: Settings
    database: Database
    networks: NetworkService
    jobs: JobService


@contextmanager
def open_services(settings: Settings) -> Iterator[Services]:
    with closing(Database(settings)) as database:
        database.migrate()
        networks = NetworkService(NetworkStore(database), settings)
        jobs = JobService(JobStore(database), networks, ModelService(database))
        yield Services(settings, database, networks, jobs)

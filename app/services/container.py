"""Wire the services together, for the API and the command line alike."""

from dataclasses import dataclass
from typing import Self

from app.services.jobs.service import JobService
from app.services.models import ModelService
from app.services.networks import NetworkService
from app.services.traffic.incidents import IncidentService
from app.services.traffic.service import TrafficService
from app.settings import Settings
from app.storage.database import Database
from app.storage.feeds import FeedStore
from app.storage.jobs import JobStore
from app.storage.models import ModelStore
from app.storage.networks import NetworkStore
from planner.traffic.memory import SEARCH_MEMORY


@dataclass(frozen=True)
class Services:
    """Leaving its `with` block closes the database's connections."""

    settings: Settings
    database: Database
    networks: NetworkService
    models: ModelService
    jobs: JobService
    traffic: TrafficService
    incidents: IncidentService

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for follower in self.networks.loaded():
            follower.finish_saving()
        self.database.close()


def open_services(settings: Settings) -> Services:
    SEARCH_MEMORY.limit_bytes = settings.search_memory_mb << 20
    database = Database(settings)
    database.migrate()
    feeds, models = FeedStore(database), ModelService(ModelStore(database))
    networks = NetworkService(NetworkStore(database), feeds, settings)
    jobs = JobService(JobStore(database), networks, models)
    incidents = IncidentService(feeds, networks)
    traffic = TrafficService(feeds, networks, incidents, settings)
    return Services(settings, database, networks, models, jobs, traffic, incidents)

"""Make, keep and load networks."""

import secrets
from dataclasses import replace
from datetime import UTC, datetime
from io import BytesIO
from pathlib import Path
from typing import Any

from app.memory import return_freed_memory
from app.schemas.networks import DownloadRequest, ImportOptions, NetworkSummary
from app.services.loaded import Loaded
from app.services.names import name_from_file
from app.settings import Settings
from app.storage.networks import NetworkStore
from planner import Network, Router, read_network
from planner.demo import DEMO_NAME, demo_city
from planner.fitting.fit import fit
from planner.fitting.reports import FitReport
from planner.network.archive import load_network, save_network
from planner.network.definition import Regime
from planner.readers.observations.sources import Source


class NetworkService:
    """A `reference` is a network's id, or a name, which means its newest version."""

    def __init__(self, store: NetworkStore, settings: Settings) -> None:
        self._store, self._settings = store, settings
        self._routers = Loaded(self._load, settings.loaded_networks)

    def add(
        self, network: Network, parent_id: str | None = None, fit: FitReport | None = None
    ) -> NetworkSummary:
        router, file = Router(network), BytesIO()
        summary = _summarise(router).model_copy(update={"parent_id": parent_id, "fit": fit})
        save_network(network, file)
        self._store.add(summary.model_dump(mode="json"), file)
        self._routers.keep(summary.id, router)
        return_freed_memory()
        return summary

    def import_file(self, path: Path, file_name: str, options: ImportOptions) -> NetworkSummary:
        network = read_network(path, file_name, **options.overrides())
        return self.add(_named(network, name_from_file(file_name)))

    def download(self, request: DownloadRequest) -> NetworkSummary:
        from planner.readers.osm.download import MapService, download_map  # slow to import

        settings, default = self._settings, MapService()
        service = MapService(
            settings.overpass_url or default.overpass_url,
            settings.nominatim_url or default.nominatim_url,
            settings.download_time_limit_s or default.time_limit_s,
        )
        network = download_map(request.place or request.bbox or "", service, **request.overrides())
        return self.add(_named(network, request.place))

    def fit(self, reference: str, files: list[Source], **options: Any) -> NetworkSummary:
        parent_id = self.resolve(reference)
        network, report = fit(self.router(parent_id).network, files, **options)
        return self.add(network, parent_id, report)

    def ensure_demo(self) -> None:
        if not self._store.find(DEMO_NAME):
            self.add(demo_city())

    def summaries(self) -> list[NetworkSummary]:
        return [NetworkSummary.model_validate(summary) for summary in self._store.summaries()]

    def summary(self, reference: str) -> NetworkSummary:
        return NetworkSummary.model_validate(self._store.summary(reference))

    def remove(self, reference: str) -> None:
        """Queries that are under way finish on the copy in memory."""
        network_id = self.resolve(reference)
        self._store.remove(network_id)
        self._routers.drop(network_id)
        return_freed_memory()

    def resolve(self, reference: str) -> str:
        return self._store.resolve(reference)

    def router(self, reference: str) -> Router:
        return self._routers.get(self.resolve(reference))

    def file(self, network_id: str) -> bytes:
        """As `planner.network.archive` reads it."""
        return self._store.read(network_id)

    def _load(self, network_id: str) -> Router:
        router = Router(load_network(BytesIO(self.file(network_id))))
        return_freed_memory()
        return router


def _named(network: Network, default_name: str | None) -> Network:
    name = network.settings.name or default_name
    return replace(network, settings=network.settings.model_copy(update={"name": name}))


def _summarise(router: Router) -> NetworkSummary:
    network, settings = router.network, router.network.settings
    return NetworkSummary(
        id=f"net_{secrets.token_hex(8)}",
        name=settings.name,
        created_at=datetime.now(UTC).replace(microsecond=0).astimezone(router.model.zone),
        timezone=settings.timezone,
        step_s=settings.step_s,
        node_count=len(network.nodes.ids),
        edge_count=len(network.edges.ids),
        assumed_edge_count=network.assumed_edge_count,
        turn_restriction_count=len(network.turn_restrictions),
        correlation=network.correlation,
        regimes=[Regime(name=name, probability=share) for name, share in router.regimes.items()],
        consistency=router.consistency(),
        bbox=network.bounds,
        attribution=settings.attribution,
        synthetic=settings.synthetic,
    )

"""Make, keep and load networks."""

import secrets
from datetime import UTC, datetime
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from app.memory import return_freed_memory
from app.schemas.networks import DownloadRequest, ImportOptions, NetworkSummary
from app.services.loaded import Loaded
from app.services.names import name_from_file
from app.services.prepared import forget_router, keep_router, open_router
from app.services.traffic.follower import Follower
from app.settings import Settings
from app.storage.feeds import FeedStore, feed_key
from app.storage.networks import NetworkStore
from planner import Network, Router, read_network
from planner.demo import DEMO_NAME, demo_city
from planner.errors import InvalidInputError
from planner.fitting.fit import fit
from planner.graph.connectivity import measure_connectivity
from planner.network.archive import save_network
from planner.network.definition import Regime
from planner.readers.observations.sources import Source

_WELL_CONNECTED, _SKETCH_NODES = 0.7, 50


class NetworkService:
    """A `reference` is a network's id, or a name, which means its newest version."""

    def __init__(self, store: NetworkStore, feeds: FeedStore, settings: Settings) -> None:
        self._store, self._feeds, self._settings = store, feeds, settings
        self._followers = Loaded(self._load, settings.loaded_networks)

    def add(self, network: Network, parent_id: str | None = None, **reports: Any) -> NetworkSummary:
        router, file = Router(network), BytesIO()
        summary = _summarise(router).model_copy(update={"parent_id": parent_id} | reports)
        if parent_id and summary.name and (parent := self.summary(parent_id)).name == summary.name:
            summary.fitted_traffic_version = summary.fitted_traffic_version or parent.fitted_traffic_version
        else:  # it has other readings than its parent
            summary.fitted_traffic_version = 0
        summary.notes = self._notes_on_replacing(summary) + _notes_on_gaps(summary)
        save_network(network, file)
        self._store.add(summary.model_dump(mode="json"), file)
        del file
        router = keep_router(summary.id, router)
        self._followers.keep(summary.id, self._follower_of(summary.id, router))
        return_freed_memory()
        return summary

    def import_file(self, path: Path, file_name: str, options: ImportOptions) -> NetworkSummary:
        network = read_network(path, file_name, **options.overrides())
        return self._add_map(_named(network, name_from_file(file_name)), options)

    def download(self, request: DownloadRequest) -> NetworkSummary:
        from planner.readers.osm.download import MapService, download_map  # slow to import

        settings, default = self._settings, MapService()
        service = MapService(
            settings.overpass_url or default.overpass_url,
            settings.nominatim_url or default.nominatim_url,
            settings.download_time_limit_s or default.time_limit_s,
        )
        network = download_map(request.place or request.bbox or "", service, **request.overrides())
        return self._add_map(_named(network, request.place), request)

    def fit(self, reference: str, files: list[Source], **options: Any) -> NetworkSummary:
        parent_id = self.resolve(reference)
        network, report = fit(self.network(parent_id), files, **options)
        return self.add(network, parent_id, fit=report)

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
        self._followers.drop(network_id)
        forget_router(network_id)
        return_freed_memory()

    def resolve(self, reference: str) -> str:
        return self._store.resolve(reference)

    def router(self, reference: str) -> Router:
        """With today's traffic, as of the last change that any process has replied about."""
        network_id, version = self._store.resolve_with_traffic(reference)
        return self._followers.get(network_id).at(version)

    def network(self, reference: str) -> Network:
        return self.follower(reference).weekly.network

    def zone(self, reference: str) -> ZoneInfo:
        return ZoneInfo(self._store.summary(reference)["timezone"])

    def follower(self, reference: str) -> Follower:
        return self._followers.get(self.resolve(reference))

    def loaded(self) -> list[Follower]:
        return self._followers.held()

    def traffic_version(self, reference: str) -> int:
        return self._store.resolve_with_traffic(reference)[1]

    def file(self, network_id: str) -> bytes:
        """As `planner.network.archive` reads it."""
        return self._store.read(network_id)

    def _add_map(self, network: Network, options: ImportOptions) -> NetworkSummary:
        if options.carry_from is None:
            return self.add(network)
        from planner.fitting.carrying.carry import carry_fit  # slow to import

        if options.correlation is not None:
            raise InvalidInputError("correlation: a carried fit brings its own; leave out one of the two")
        parent_id = self.resolve(options.carry_from)
        network, report = carry_fit(network, self.network(parent_id))
        return self.add(network, parent_id, carried=report)

    def _notes_on_replacing(self, summary: NetworkSummary) -> list[str]:
        if summary.is_fitted or not (summary.name and self._store.find(summary.name)):
            return []
        old = self.summary(summary.name)
        if not (old.is_fitted or old.fit):
            return []
        return [
            f"The name {summary.name} meant a fitted network, and now means this one, which has no fit. "
            f"To keep the fit, import the map again with carry_from {old.id}."
        ]

    def _load(self, network_id: str) -> Follower:
        router = open_router(network_id, partial(self.file, network_id))
        return_freed_memory()
        return self._follower_of(network_id, router)

    def _follower_of(self, network_id: str, router: Router) -> Follower:
        return Follower(self._feeds, network_id, feed_key(network_id, router.network.settings.name), router)


def _notes_on_gaps(summary: NetworkSummary) -> list[str]:
    """A small network is a sketch, whose one-way edges are meant."""
    joined = summary.connectivity
    if (
        not joined
        or joined.pair_share >= _WELL_CONNECTED
        or (joined.parts == 1 and summary.node_count < _SKETCH_NODES)
    ):
        return []
    return [
        f"Only {joined.pair_share:.0%} of the pairs of nodes have a way between them, so many trips will get "
        f"no_route. The largest part has {joined.largest_part_share:.0%} of the nodes. "
        "Look for ends that do not meet, and for two-way roads that are listed one way."
    ]


def _named(network: Network, default_name: str | None) -> Network:
    name = network.settings.name or default_name
    return network.with_settings(name=name)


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
        connectivity=measure_connectivity(network),
        bbox=network.bounds,
        attribution=settings.attribution,
        synthetic=settings.synthetic,
        is_fitted=settings.fitted is not None,
    )

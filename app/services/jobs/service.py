"""Submit batch jobs, follow them and read their results."""

import hashlib
import secrets
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from threading import Event

import msgspec
from sqlalchemy import RowMapping
from sqlalchemy.exc import IntegrityError

from app.errors import ConflictError, NotFoundError
from app.schemas.jobs import Job, JobFailure, JobOptions, ResultFormat, RouteDefaults, TableOptions
from app.services.exports.jobs import EXPORTS, check_format, write_csv
from app.services.exports.spreadsheets import CsvStyle
from app.services.jobs.inputs import Batch
from app.services.jobs.model_versions import with_model_ids
from app.services.models import ModelService
from app.services.networks import NetworkService
from app.storage.catalogue import is_storable
from app.storage.jobs import JobStore, pack_blocks
from planner.fields import parse


class JobService:
    def __init__(self, store: JobStore, networks: NetworkService, models: ModelService) -> None:
        self._store, self._networks, self._models = store, networks, models
        self.changed = Event()  # spares this process's runner the wait for its next look

    def submit(self, options: JobOptions, batch: Batch, idempotency_key: str | None = None) -> Job:
        """Store a job, or return the one that was stored under this key."""
        parse(RouteDefaults, batch.defaults, "defaults")
        network_id = self._networks.resolve(options.network)
        router = self._networks.router(network_id) if self._networks.traffic_version(network_id) else None
        asked = [options.network, options.figures_only, batch.defaults]
        digest, total = hashlib.sha256(msgspec.json.encode(asked, order="sorted")), 0

        def tallied(query: bytes) -> bytes:
            nonlocal total
            total += 1
            digest.update(query)
            return query

        batch = with_model_ids(replace(batch, queries=map(tallied, batch.queries)), self._models)
        blocks = pack_blocks(batch.queries)
        fields = {
            "id": (job_id := f"job_{secrets.token_hex(8)}"),
            "name": options.name,
            "network_id": network_id,
            "defaults": batch.defaults,
            "figures_only": options.figures_only,
            "notes": batch.notes,
            "csv_style": batch.csv_style._asdict(),
            "idempotency_key": idempotency_key,
            "fingerprint": digest.hexdigest(),
            "total": total,
            "traffic_version": router.traffic_version if router else 0,
        }
        try:
            self._store.add(fields, blocks, router.live.to_bytes() if router else None)
        except IntegrityError:
            return self._submitted_before(idempotency_key, digest.hexdigest())
        job = self.get(job_id)
        self.changed.set()
        return job

    def submit_table(self, options: TableOptions, path: Path, idempotency_key: str | None = None) -> Job:
        from app.services.tables.queries import read_queries  # slow to import

        return self.submit(options, read_queries(path, options), idempotency_key)

    def submit_pairs(
        self, options: TableOptions, origins: Path, destinations: Path, idempotency_key: str | None = None
    ) -> Job:
        from app.services.tables.places import read_pairs  # slow to import

        return self.submit(options, read_pairs(origins, destinations, options), idempotency_key)

    def _submitted_before(self, idempotency_key: str | None, fingerprint: str) -> Job:
        earlier = self._store.find(idempotency_key=idempotency_key) if idempotency_key else None
        if not earlier:
            raise NotFoundError("the network was deleted while the job was being read")
        if earlier["fingerprint"] != fingerprint:
            raise ConflictError(
                f"Idempotency-Key: {earlier['id']} used it for other queries; choose a new key"
            )
        return Job.model_validate(earlier)

    def get(self, job_id: str) -> Job:
        return Job.model_validate(self._find(job_id))

    def newest(self, limit: int = 100, before: str | None = None) -> list[Job]:
        before_number = self._find(before)["number"] if before else None
        return [Job.model_validate(job) for job in self._store.newest(limit, before_number)]

    def count_unfinished(self) -> dict[str, int]:
        return {"queued": 0, "running": 0} | self._store.count_unfinished()

    def cancel(self, job_id: str) -> Job:
        """Finished rows are kept. A job that has already ended stays as it is."""
        self._store.cancel(self._find(job_id)["id"])
        self.changed.set()
        return self.get(job_id)

    def resume(self, job_id: str) -> Job:
        """Queue a cancelled or failed job for the rows that it lacks. Any other stays as it is."""
        try:
            self._store.reopen(self._find(job_id)["id"])
        except IntegrityError:
            raise ConflictError("the job's network has been deleted; submit the job again") from None
        self.changed.set()
        return self.get(job_id)

    def remove(self, job_id: str) -> None:
        self._store.remove(self._find(job_id)["id"])
        self.changed.set()

    def results(
        self, job_id: str, result_format: ResultFormat = "jsonl", plain_csv: bool = False
    ) -> Iterator[bytes]:
        """The rows finished so far, in input order, as the pieces of a file."""
        job = self._find(job_id)
        check_format(result_format, job["total"])
        if result_format == "csv" and job["csv_style"] and not plain_csv:
            return write_csv(self._store.lines(job), CsvStyle(**job["csv_style"]))
        return EXPORTS[result_format].write(self._store.lines(job))

    def failures(self, job_id: str, limit: int) -> list[JobFailure]:
        """The first rows that have failed so far."""
        job = self._find(job_id)
        lines = (line for line in self._store.lines_of_failures(job["id"]) if b'"error":' in line)
        rows = (row for row in map(msgspec.json.decode, lines) if "error" in row)
        return [JobFailure(id=row["id"], **row["error"]) for row in islice(rows, min(limit, job["failed"]))]

    def _find(self, job_id: str) -> RowMapping:
        if is_storable(job_id) and (job := self._store.find(id=job_id)):
            return job
        raise NotFoundError(f"no job has the id {job_id!r:.120}; list those that exist")

"""Stored jobs: their state, their queries and their finished rows.

A process owns a job by a lease that it keeps renewing, timed by the database's clock. Each write of
an owner checks, in its own transaction, that the job is still its own.
"""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import msgspec
import zstandard
from sqlalchemy import BigInteger, Connection, RowMapping, Update, cast, delete, func, insert, select, update

from app.errors import NotFoundError
from app.storage.database import Database
from app.storage.tables import job_blocks, job_results, job_traffic, jobs, may_have_failed
from planner.errors import InvalidInputError

FORMAT_VERSION = 1
BLOCK_ROWS = 1000
LEASE_S = 5
_NOW = cast(func.extract("epoch", func.now()), BigInteger)
_UNFINISHED = jobs.c.held_network_id.is_not(None)


class Answer(NamedTuple):
    """A finished row. `line` is its line of JSON, already passed through `compress`."""

    position: int
    is_failure: bool
    line: bytes


def compress(data: bytes) -> bytes:
    return zstandard.compress(data, level=1)


def pack_blocks(queries: Iterator[bytes]) -> list[bytes]:
    """Group queries, each in JSON, into compressed blocks."""
    blocks = iter(lambda: list(islice(queries, BLOCK_ROWS)), [])
    return [compress(msgspec.msgpack.encode(block)) for block in blocks]


class JobStore:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, fields: Mapping[str, Any], blocks: Sequence[bytes], traffic: bytes | None = None) -> None:
        fresh = {
            "status": "queued",
            "done": 0,
            "failed": 0,
            "lease_ends_at": 0,
            "created_at": int(time.time()),
        }
        with self._database.writing() as connection:
            connection.execute(
                insert(jobs).values(
                    **fields, **fresh, format_version=FORMAT_VERSION, held_network_id=fields["network_id"]
                )
            )
            if traffic:
                first = {"network_id": fields["network_id"], "version": fields["traffic_version"]}
                sharing = self._database.upsert(job_traffic).values(**first, job_count=1, data=traffic)
                one_more = {"job_count": job_traffic.c.job_count + 1}
                connection.execute(sharing.on_conflict_do_update(index_elements=list(first), set_=one_more))
            for number, data in enumerate(blocks):
                block = {"job_id": fields["id"], "first_position": number * BLOCK_ROWS, "data": data}
                connection.execute(insert(job_blocks), block)

    def find(self, **equal_to: str) -> RowMapping | None:
        with self._database.reading() as connection:
            return connection.execute(select(jobs).filter_by(**equal_to)).mappings().first()

    def traffic(self, job: RowMapping) -> bytes | None:
        with self._database.reading() as connection:
            return connection.scalar(select(job_traffic.c.data).where(*_traffic_of(job)))

    def newest(self, limit: int, before_number: int | None) -> Sequence[RowMapping]:
        query = select(jobs).order_by(jobs.c.number.desc()).limit(limit)
        if before_number is not None:
            query = query.where(jobs.c.number < before_number)
        with self._database.reading() as connection:
            return connection.execute(query).mappings().all()

    def count_unfinished(self) -> dict[str, int]:
        query = select(jobs.c.status, func.count()).where(_UNFINISHED).group_by(jobs.c.status)
        with self._database.reading() as connection:
            return dict(connection.execute(query).all())

    def cancel(self, job_id: str) -> None:
        self._end(job_id, update(jobs).where(jobs.c.id == job_id, _UNFINISHED), "cancelled")

    def reopen(self, job_id: str) -> None:
        stopped = update(jobs).where(jobs.c.id == job_id, jobs.c.status.in_(["cancelled", "failed"]))
        fresh = {"status": "queued", "detail": None, "finished_at": None, "lease_ends_at": 0}
        self._change(stopped.values(**fresh, held_network_id=jobs.c.network_id))

    def remove(self, job_id: str) -> None:
        with self._database.writing() as connection:
            job = connection.execute(delete(jobs).filter_by(id=job_id).returning(jobs)).mappings().first()
            if job and job["status"] != "succeeded":
                _release_traffic(connection, job)

    def lines(self, job: RowMapping) -> Iterator[list[bytes]]:
        """The finished rows in input order, a block at a time."""
        if job["format_version"] > FORMAT_VERSION:
            raise InvalidInputError("this job was stored by a later release; upgrade Betimes")
        return (self._block_lines(job["id"], first) for first in range(0, job["total"], BLOCK_ROWS))

    def _block_lines(self, job_id: str, first: int) -> list[bytes]:
        query = select(job_results.c.data).where(*_in_block(job_id, first)).order_by(job_results.c.position)
        with self._database.reading() as connection:
            stored = connection.scalars(query).all()
        if not self.find(id=job_id):  # or the results would seem whole
            raise NotFoundError("the job was deleted while its results were being read")
        return list(map(zstandard.ZstdDecompressor().decompress, stored))

    def lines_of_failures(self, job_id: str) -> Iterator[bytes]:
        """In input order. For a job that 0.1.0 ran, the other rows are among them."""
        position, after = job_results.c.position, -1
        query = select(position, job_results.c.data).where(job_results.c.job_id == job_id, may_have_failed)
        while True:
            with self._database.reading() as connection:
                rows = connection.execute(
                    query.where(position > after).order_by(position).limit(BLOCK_ROWS)
                ).all()
            if not rows:
                return
            yield from (zstandard.decompress(row.data) for row in rows)
            after = rows[-1].position

    def unanswered(self, job_id: str, total: int) -> Iterator[tuple[int, bytes]]:
        """The position and query of each row that has no result."""
        for first in range(0, total, BLOCK_ROWS):
            with self._database.reading() as connection:
                done = set(
                    connection.scalars(select(job_results.c.position).where(*_in_block(job_id, first)))
                )
                if len(done) == BLOCK_ROWS:
                    continue
                block = select(job_blocks.c.data).filter_by(job_id=job_id, first_position=first)
                if not (data := connection.scalar(block)):
                    return  # the job was deleted
            queries = msgspec.msgpack.decode(zstandard.decompress(data))
            yield from (row for row in enumerate(queries, first) if row[0] not in done)

    def claim(self, owner: str, excluded: Collection[str], only: str | None = None) -> RowMapping | None:
        """Take the oldest job that nobody owns."""
        free = [_UNFINISHED, jobs.c.lease_ends_at <= _NOW, jobs.c.format_version <= FORMAT_VERSION]
        oldest = select(jobs.c.id).where(*free, jobs.c.id.not_in(excluded)).order_by(jobs.c.number).limit(1)
        with self._database.reading() as connection:
            job_id = connection.scalar(oldest.where(jobs.c.id == only) if only else oldest)
        if not job_id:
            return None
        taking = update(jobs).where(jobs.c.id == job_id, *free).returning(jobs)
        with self._database.writing() as connection:
            taking = taking.values(status="running", owner=owner, lease_ends_at=_NOW + LEASE_S)
            return connection.execute(taking).mappings().first()

    def renew(self, job_id: str, owner: str) -> bool:
        return self._change(_owned(job_id, owner).values(lease_ends_at=_NOW + LEASE_S))

    def release(self, job_id: str, owner: str) -> None:
        self._change(_owned(job_id, owner).values(status="queued", owner=None, lease_ends_at=0))

    def explain(self, job_id: str, owner: str, detail: str | None) -> None:
        self._change(_owned(job_id, owner).values(detail=detail))

    def record(self, job_id: str, owner: str, answers: Sequence[Answer]) -> bool:
        """Store rows and count them, or do neither if the job is no longer the owner's."""
        counting = _owned(job_id, owner).values(
            done=jobs.c.done + len(answers),
            failed=jobs.c.failed + sum(answer.is_failure for answer in answers),
            detail=None,
        )
        rows = [
            {"job_id": job_id, "position": position, "is_failure": is_failure, "data": line}
            for position, is_failure, line in answers
        ]
        with self._database.writing() as connection:
            if not connection.execute(counting).rowcount:
                return False
            connection.execute(insert(job_results), rows)
        return True

    def succeed(self, job_id: str, owner: str) -> None:
        self._end(job_id, _owned(job_id, owner).where(jobs.c.done == jobs.c.total), "succeeded")

    def fail(self, job_id: str, owner: str, detail: str) -> None:
        self._end(job_id, _owned(job_id, owner), "failed", detail)

    def _end(self, job_id: str, statement: Update, status: str, detail: str | None = None) -> None:
        ending = statement.values(status=status, detail=detail, finished_at=int(time.time()))
        with self._database.writing() as connection:
            ending = ending.values(owner=None, held_network_id=None)
            job = connection.execute(ending.returning(jobs)).mappings().first()
            if job and status == "succeeded":  # any other may be resumed
                _release_traffic(connection, job)

    def _change(self, statement: Update) -> bool:
        with self._database.writing() as connection:
            return connection.execute(statement).rowcount > 0


def _owned(job_id: str, owner: str) -> Update:
    return update(jobs).where(jobs.c.id == job_id, jobs.c.owner == owner)


def _traffic_of(job: RowMapping) -> tuple[Any, Any]:
    return job_traffic.c.network_id == job["network_id"], job_traffic.c.version == job["traffic_version"]


def _release_traffic(connection: Connection, job: RowMapping) -> None:
    own = _traffic_of(job)
    connection.execute(update(job_traffic).where(*own).values(job_count=job_traffic.c.job_count - 1))
    connection.execute(delete(job_traffic).where(*own, job_traffic.c.job_count == 0))


def _in_block(job_id: str, first: int) -> tuple[Any, Any]:
    return job_results.c.job_id == job_id, job_results.c.position.between(first, first + BLOCK_ROWS - 1)

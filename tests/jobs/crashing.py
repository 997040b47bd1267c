"""Stand-ins for `answer_chunk`, which workers import."""

import os

from app.jobs.chunks import answer_chunk


def die_on_poison(terms, rows):
    if any(b"poison" in row.query for row in rows):
        os._exit(1)
    return answer_chunk(terms, rows)


def die_always(*_):
    os._exit(1)

"""Stand-ins for `answer_chunk`, which workers import."""

import os
import signal
from multiprocessing.connection import Connection

from app.jobs.chunks import answer_chunk


def die_on_poison(context, rows):
    if any(b"poison" in row.query for row in rows):
        os._exit(1)
    return answer_chunk(context, rows)


def die_always(*_):
    os._exit(1)


def die_while_sending():
    def send_half(pipe, data):
        os.write(pipe.fileno(), len(data).to_bytes(4) + data[: len(data) // 2])
        os.kill(os.getpid(), signal.SIGKILL)

    Connection._send_bytes = send_half
    return bytes(1000)

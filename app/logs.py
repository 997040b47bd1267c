"""The service's log: a JSON object on each line, or plain text in a terminal."""

import json
import logging
import sys
from contextvars import ContextVar
from datetime import UTC, datetime

from app.settings import Settings

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
            **getattr(record, "fields", {}),
        }
        return json.dumps({name: value for name, value in entry.items() if value is not None})


def start_logging(settings: Settings) -> None:
    handler = logging.StreamHandler()
    is_plain = settings.log_format == "text" if settings.log_format else sys.stderr.isatty()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%X") if is_plain else JsonLines())
    logging.basicConfig(handlers=[handler], force=True)
    for name in ("app", "planner", "uvicorn"):
        logging.getLogger(name).setLevel(settings.log_level.upper())

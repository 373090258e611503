"""One JSON object a line. A log line has a fixed phrase and chosen facts, never text that a caller submitted."""

import json
import logging
from datetime import UTC, datetime

from pilot.config.faults import locate


class JsonFormatter(logging.Formatter):
    """Log with `logger.info("fixed phrase", extra={"facts": {...}})`. A message's arguments are left out."""

    def format(self, record: logging.LogRecord) -> str:
        # Django's security loggers put the offending header in the message itself.
        is_fixed = isinstance(record.msg, str) and not record.name.startswith("django.security")
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": record.msg if is_fixed else "withheld",
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (fault := record.exc_info[1]):
            line |= {"exception": type(fault).__name__, "stack": locate(fault)}
        return json.dumps(line, default=str)

"""One JSON object a line. A log line has a fixed phrase and chosen facts, never text that a caller submitted."""

import json
import logging
import threading
from datetime import UTC, datetime

from pilot.config.faults import database_advice, locate

logger = logging.getLogger(__name__)


class JsonFormatter(logging.Formatter):
    """Log with `logger.info("fixed phrase", extra={"facts": {...}})`. A message's arguments are left out."""

    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            **_event(record),
            **getattr(record, "facts", {}),
        }
        if record.exc_info and (fault := record.exc_info[1]):
            advice = database_advice(fault)
            line |= {"exception": type(fault).__name__, **({"advice": advice} if advice else {"stack": locate(fault)})}
        return json.dumps(line, default=str)


def _event(record: logging.LogRecord) -> dict[str, str]:
    """Another library may have put a header, a path or an exception's text into the message itself."""
    source = record.name.partition(".")[0]
    if source == "pilot" and isinstance(record.msg, str):
        return {"event": record.msg}
    if source == "_granian":
        return {"event": str(record.msg).partition("\n")[0].partition(":")[0]}
    if record.name == "django.request":
        return {"event": "a request failed"}
    if record.name == "django.security.DisallowedHost":
        return {"event": "a request named a host that is not in PILOT_ALLOWED_HOSTS"}
    return {"event": "a library's message is withheld", "at": f"{record.filename}:{record.lineno}"}


def capture_stray_output() -> None:
    """Python prints warnings and a thread's last exception with their text. This sends both through the log."""
    logging.captureWarnings(True)
    threading.excepthook = lambda ended: logger.error("a thread failed", exc_info=ended.exc_value)

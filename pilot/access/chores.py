"""Keeps each token's last use. A thread of the web process writes it, so that a read never waits for a write."""

import logging
import threading
import time

from django.db import Error, connection

from pilot.access.models import Token
from pilot.core.times import SECOND
from pilot.storage.transactions import write_transaction

logger = logging.getLogger(__name__)

_PRECISION = 60 * SECOND
_PAUSE_SECONDS = 2
_unsaved: dict[str, int] = {}


def note_use(prefix: str, last_used_ns: int | None) -> None:
    if (now := time.time_ns()) - (last_used_ns or 0) > _PRECISION:
        _unsaved[prefix] = now


def start() -> None:
    threading.Thread(target=_keep_saving, name="token-use", daemon=True).start()


def _keep_saving() -> None:
    while True:
        time.sleep(_PAUSE_SECONDS)
        try:
            while _unsaved:
                prefix, time_ns = _unsaved.popitem()
                with write_transaction():
                    Token.objects.filter(prefix=prefix).update(last_used_ns=time_ns)
        except Error:
            logger.debug("a token's last use was not saved")  # its next use is noted again
        finally:
            connection.close()

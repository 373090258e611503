"""A worker follows each source of PILOT_SOURCES in a thread of its own, so that no engine holds up judging."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from pilot.core.errors import RefusedError
from pilot.engines.faults import SourceError
from pilot.engines.pulling.puller import Pulled, Puller
from pilot.outgoing.deadline import started
from pilot.sources.following.home import LocalHome
from pilot.sources.following.options import configured_sources

logger = logging.getLogger(__name__)


@contextmanager
def follow_sources(worker_name: str) -> Iterator[None]:
    stop = threading.Event()
    for name, source in configured_sources().items():
        if source.follow:
            started(partial(Puller(source, LocalHome()).follow, stop, partial(_log, name)))
    try:
        yield
    finally:
        stop.set()


def _log(name: str, news: Pulled | Exception) -> None:
    if isinstance(news, SourceError | RefusedError):
        logger.warning("a source could not be read", extra={"facts": {"source": name, "advice": str(news)}})
    elif isinstance(news, Exception):
        logger.error("a source could not be read", exc_info=news, extra={"facts": {"source": name}})
    else:
        for note in news.notes:
            logger.warning("a source needs a look", extra={"facts": {"source": name, "advice": note}})
        if news.observed:
            counts = {"accepted": news.accepted, "duplicates": news.duplicates, "rejected": len(news.rejections)}
            logger.info("a source was read", extra={"facts": {"source": name, **counts}})

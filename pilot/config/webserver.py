"""The web server's process: `python -m pilot.config.webserver HOST PORT [APPLICATION]`."""

import pkgutil
import sys

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.log import LogLevels

from pilot.config.gateway import Gateway
from pilot.config.options import Options, read_options
from pilot.config.supervisor import stop_with_parent


def _load(application: str) -> Gateway:
    return Gateway(pkgutil.resolve_name(application), read_options(Options).client_timeout_seconds)


def main(host: str, port: int, application: str = "pilot.config.wsgi:application") -> None:
    stop_with_parent()
    Granian(
        application,
        address=host,
        port=port,
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        websockets=False,
        workers=read_options(Options).web_processes,
        backpressure=512,
        respawn_failed_workers=True,
        workers_kill_timeout=4,
        log_level=LogLevels.error,
        log_dictconfig={
            "formatters": {name: {"()": "pilot.config.logs.JsonFormatter"} for name in ("generic", "access")},
            "handlers": {
                name: {"class": "logging.StreamHandler", "formatter": "generic"} for name in ("console", "access")
            },
        },
    ).serve(target_loader=_load)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), *sys.argv[3:])

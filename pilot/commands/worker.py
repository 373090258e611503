"""`pilot worker`: jobs, deadlines and the durable engine, with no web server."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(arguments: argparse.Namespace) -> int:
    from pilot.config.boot import boot
    from pilot.config.supervisor import stop_requested, stop_with_parent

    stop = stop_requested()
    stop_with_parent()
    boot()
    from pilot.config.options import read_options
    from pilot.config.secret_key import require_the_databases_key
    from pilot.jobs.worker import work
    from pilot.sources.following.options import SourceOptions
    from pilot.upkeep.checks import check_settings

    check_settings()
    if read_options(SourceOptions).sources:  # nothing else that a worker stores is keyed
        require_the_databases_key()
    work(stop)
    return 0

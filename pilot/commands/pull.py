"""`pilot pull`: reads runs from engines into the local home, or into a server."""

import argparse
import json
import sys
import threading
from concurrent.futures import wait
from functools import partial
from pathlib import Path

from pilot.commands.shared.pull_totals import ALL_STORED, PullTotals
from pilot.commands.shared.remote import Server, add_url_argument
from pilot.commands.shared.remote_home import RemoteHome
from pilot.config.supervisor import stop_requested
from pilot.core.errors import RefusedError
from pilot.engines.faults import SourceError
from pilot.engines.file import load_sources
from pilot.engines.pulling.puller import Pulled, Puller, dry_run
from pilot.engines.pulling.turns import Home
from pilot.engines.settings import Source
from pilot.formats.reports.keys import shown
from pilot.outgoing.deadline import started


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add, mode = parser.add_argument, parser.add_mutually_exclusive_group().add_argument
    parser.epilog = "Exits 0 if every run was stored, 1 if some were rejected, and 2 if a source could not be read."
    add("file", metavar="FILE", type=Path, help="a TOML file of sources")
    add("names", nargs="*", metavar="NAME", help="the sources to read (default: all)")
    mode("--follow", action="store_true", help="keep reading, until Ctrl-C")
    mode("--dry-run", action="store_true", help="show what a first read would store, and store nothing")
    add("--again", action="store_true", help="go back to `since`, and not on from the last read")
    add("--output", choices=("text", "json"), default="text")
    add_url_argument(parser)


def run(arguments: argparse.Namespace) -> int:
    sources = _chosen(load_sources(arguments.file, shown(arguments.file.name, "FILE")), arguments.names)
    if arguments.follow:
        return _follow(sources, _home(arguments.url), arguments)
    home = None if arguments.dry_run else _home(arguments.url)
    totals = {source.name: PullTotals(source, arguments) for source in sources}
    for source in sources:
        try:
            pages = Puller(source, home, from_start=arguments.again).once() if home else dry_run(source)
            totals[source.name].add_all(pages)
        except (SourceError, RefusedError) as fault:
            totals[source.name].fail(fault)
    if arguments.output == "json":
        print(json.dumps({name: total.as_json() for name, total in totals.items()}))
    return max(total.exit_code for total in totals.values())


def _chosen(sources: dict[str, Source], names: list[str]) -> list[Source]:
    if not sources.keys() >= set(names):
        raise RefusedError("unknown_source", f"must be one of the file's: {', '.join(sources)}", "NAME")
    return [source for name, source in sources.items() if name in names or not names]


def _home(url: str | None) -> Home:
    if url is not None:
        return RemoteHome(Server(url))
    from pilot.config.boot import boot

    boot()
    from pilot.sources.following.home import LocalHome

    return LocalHome()


def _follow(sources: list[Source], home: Home, arguments: argparse.Namespace) -> int:
    """Each in a thread, so that a slow engine holds up no other."""
    stop, telling, last_faults = stop_requested(), threading.Lock(), dict[str, str]()

    def tell(source: Source, news: Pulled | Exception) -> None:
        total = PullTotals(source, arguments)
        with telling:
            if isinstance(news, Exception):
                if last_faults.get(source.name) != (words := _words(news)):
                    total.tell(f"{words}. It is tried again.", "pilot: ")
                last_faults[source.name] = words
                return
            if last_faults.pop(source.name, None):
                total.tell("is read again.")
            total.add(news)
            if news.observed:
                print(json.dumps({source.name: total.as_json()}) if arguments.output == "json" else total, flush=True)

    pullers = [Puller(source, home, from_start=arguments.again) for source in sources]
    followers = [started(partial(one.follow, stop, partial(tell, one.source))) for one in pullers]
    print(f"Following {', '.join(source.name for source in sources)} (Ctrl-C stops it)", file=sys.stderr)
    while not stop.wait(0.5):
        pass
    wait(followers, 3)
    print("Readiness waits for a followed source. If this is for good, retire it on the Sources page.", file=sys.stderr)
    return ALL_STORED


def _words(fault: Exception) -> str:
    if isinstance(fault, SourceError | RefusedError):
        return str(fault)
    from pilot.config.faults import explain

    return explain(fault)

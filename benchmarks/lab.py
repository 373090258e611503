"""The sizes of one benchmark run, and the installations that it measures."""

import json
import secrets
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.figures import say
from benchmarks.site import CHECKOUT, Site

_FIRST_RELEASE = "6cb3ef8"
_FRESH_FOR_SECONDS = 24 * 3600  # an older history would have slid out of readiness's window


@dataclass(frozen=True)
class Sizes:
    rounds: int  # a rate is the median of these
    records: int  # in one round of batches
    requests: int  # in one round of single records
    small_history: int
    large_history: int
    samples_a_round: int  # of each page
    workflows: int
    steps: int
    long_ingest: int
    file_rows: int
    automations: int
    idle_seconds: int

    @property
    def page_samples(self) -> int:
        return self.rounds * self.samples_a_round


FULL = Sizes(5, 20_000, 800, 10_000, 1_000_000, 12, 1000, 10_000, 360_000, 1_000_000, 1000, 60)
QUICK = Sizes(1, 4000, 400, 1000, 10_000, 5, 100, 2000, 20_000, 20_000, 100, 5)


@dataclass(frozen=True)
class Lab:
    sizes: Sizes
    scratch: Path
    data: Path | None
    postgres: str

    @contextmanager
    def site(self, runs: int = 0, source: Path = CHECKOUT) -> Iterator[Site]:
        """A new installation with a seeded history of `runs`. It is not started."""
        name = f"site_{secrets.token_hex(4)}"
        site = Site(self.scratch / name, self.postgres, source)
        try:
            if self.data and runs:
                site.create(copy_of=self.kept_history(runs))
            else:
                self._seed(site, runs)
            yield site
        finally:
            site.remove()

    def first_release(self) -> Path | None:
        """The source of 1.0.0."""
        packed = subprocess.run(["git", "-C", CHECKOUT, "archive", _FIRST_RELEASE], capture_output=True)
        if packed.returncode:
            say("A comparison with 1.0.0 needs a clone with its history, so this section is skipped.")
            return None
        (source := self.scratch / "1.0.0").mkdir(exist_ok=True)
        subprocess.run(["tar", "-x", "-C", source], input=packed.stdout, check=True)
        return source

    def kept_history(self, runs: int) -> Site:
        assert self.data
        site = Site(self.data.absolute() / f"{'postgres' if self.postgres else 'sqlite'}_{runs}", self.postgres)
        if not site.keys_file.exists() or time.time() - site.keys_file.stat().st_mtime > _FRESH_FOR_SECONDS:
            site.remove()
            self._seed(site, runs)
        return site

    def _seed(self, site: Site, runs: int) -> None:
        if runs:
            say(f"Seeding {runs:,} runs…")
        site.create()
        keys = json.loads(site.python("-m", "benchmarks.programs.seed", str(runs)))
        site.keys_file.write_text(json.dumps(keys))

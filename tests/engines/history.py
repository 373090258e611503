"""`python -m tests.engines.history ENGINE NIGHTS` starts a real engine with that many runs, for the benchmark.

It prints the engine's address, and serves until its input ends.
"""

import sys
import tempfile
from pathlib import Path

from tests.engines.cases import CASES

if __name__ == "__main__":
    case, nights = CASES[sys.argv[1]], int(sys.argv[2])
    with tempfile.TemporaryDirectory() as folder, case.with_history(Path(folder), nights) as url:
        print(url, flush=True)
        sys.stdin.read()

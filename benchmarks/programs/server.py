"""`pilot serve` on PORT, with the baselines' routes."""

import sys

from pilot.config.supervisor import supervise

if __name__ == "__main__":
    web = ["-m", "pilot.config.webserver", "127.0.0.1", sys.argv[1], "benchmarks.programs.wsgi:application"]
    supervise({"web": web, "worker": ["-m", "pilot", "worker"]})

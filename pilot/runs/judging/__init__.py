"""The only writer of runs: verdicts, divergences, deadlines and removal."""

"""Tests of significance and percentiles. The bounds on a rate are public, in `pilot.core.bounds`."""

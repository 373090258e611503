"""Measures pilot against baselines from the same run. `python -m benchmarks --help` explains how."""

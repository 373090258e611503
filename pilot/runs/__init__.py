"""Automations and their runs: ingest, judging, counts, rules, divergences and step credit."""

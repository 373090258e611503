"""Implementations of the ports, and the screen that stands between any of them and a workflow."""

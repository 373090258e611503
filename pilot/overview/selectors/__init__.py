"""Reads from several apps at once."""

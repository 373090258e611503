"""Reads runs from an engine's own API, and turns them into observations. It needs no Django, and only ever reads."""

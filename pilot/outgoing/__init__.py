"""Calls to other systems over HTTP. It needs no Django."""

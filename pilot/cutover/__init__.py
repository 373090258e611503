"""Readiness, decisions and the webhook."""

"""Reads and verifies the audit log."""

"""Proposals, approvals and rollbacks, with their frozen evidence."""

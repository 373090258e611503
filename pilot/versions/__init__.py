"""Workflows, their version records, and the approval of rewrites."""

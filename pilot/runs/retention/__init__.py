"""Removes runs and counts that are past retention."""

"""Health, metrics, backup and retention."""

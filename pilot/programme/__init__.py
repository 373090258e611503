"""Many migrations at once: their status, and their settings as one file."""

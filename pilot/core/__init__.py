"""The rules of pilot: pure Python, with no Django and no I/O. What this module exports is the public surface."""

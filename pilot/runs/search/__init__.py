"""Finds runs, and shows one."""

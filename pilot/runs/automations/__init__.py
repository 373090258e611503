"""Automations: their settings, their stage and their lock."""

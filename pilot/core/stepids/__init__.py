"""Workflow definitions, the StepId check, and each step's way through the versions."""

"""The API of workflows and versions."""

"""The one reading of Temporal's event histories, for files and for a server."""

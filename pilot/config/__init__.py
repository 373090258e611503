"""Settings, routes, the entry of the command, and the process supervisor."""

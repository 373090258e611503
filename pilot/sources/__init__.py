"""Where reports come from besides a post, and where they go: imports and exports."""

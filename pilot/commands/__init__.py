"""One module for each subcommand. A module imports Django only inside `run`, and only if it needs it."""

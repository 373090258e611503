"""The counts that change with each run, so that no page has to count runs."""

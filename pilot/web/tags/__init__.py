"""Template tags. `forms` and `values` are built in; `charts` is loaded by name."""

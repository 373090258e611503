"""What joins the engine to pilot's own tables, inside a worker."""

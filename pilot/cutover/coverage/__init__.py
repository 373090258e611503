"""Which runs the shadow has covered: by segment, and the ways through where some are missing."""

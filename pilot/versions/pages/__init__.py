"""The Versions and Rewrites pages."""

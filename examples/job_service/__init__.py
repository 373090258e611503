"""A small job service, standing in for the system that pilot watches. It needs only the standard library."""

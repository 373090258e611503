"""Sample data for `pilot demo`, sent through the same services as real data."""

"""Rules and divergences: what reviewers do about mismatches."""

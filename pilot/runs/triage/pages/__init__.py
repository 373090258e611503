"""The pages of rules and divergences."""

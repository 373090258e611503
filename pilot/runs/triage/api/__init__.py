"""The API of rules and divergences."""

"""Users, roles, tokens and projects."""

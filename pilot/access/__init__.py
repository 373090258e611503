"""Users, roles, tokens, projects and the audit log."""

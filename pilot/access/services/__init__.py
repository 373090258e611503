"""Changes users, tokens and projects, and signs people in."""

"""Records each import, so that a later one can correct it and an operator can withdraw it."""

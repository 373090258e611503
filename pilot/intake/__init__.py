"""Intakes: the ticket or objective that caused a run, kept as a ref."""

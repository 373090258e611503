"""The audit log as users read it: an automation's entries include those of its whole project."""

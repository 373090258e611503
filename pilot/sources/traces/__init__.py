"""Takes runs and steps from OpenTelemetry spans."""

"""The API's routes for readiness and decisions."""

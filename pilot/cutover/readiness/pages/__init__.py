"""The readiness page and the policy form."""

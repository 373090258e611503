"""The pages for readiness, the policy and decisions."""

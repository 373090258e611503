"""The pages of runs, automations, projects, rules and divergences."""

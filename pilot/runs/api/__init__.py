"""The API of reports, runs, automations, projects, rules and divergences."""

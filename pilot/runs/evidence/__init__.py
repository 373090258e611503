"""What an automation's runs show. Readiness, decisions and retention read it through `selectors`."""

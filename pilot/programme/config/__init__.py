"""Projects and automations as one TOML file: written out, planned and applied."""

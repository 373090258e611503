"""What joins the other apps: the overview, the inbox, an automation's home, step credit, an intake's runs."""

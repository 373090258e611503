"""What joins the other apps: the overview, an automation's home, step credit, an intake's runs."""

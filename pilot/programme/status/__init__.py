"""Where each automation stands, what is to be done next, and by when."""
